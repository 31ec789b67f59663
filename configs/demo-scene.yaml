# Two seconds of a busy band, for the demo. docs/scenes.md explains every key.
rate: 2.4M
duration: 2s
freq: 434M
utc: 2026-03-01T12:00:00Z
seed: 1
noise: -40

signals:
  # Three steady signals for the classifier, each alone in a channel 200 kHz wide.
  - {type: qpsk, offset: -600k, snr: 22, symbol_rate: 40k}
  - {type: gmsk, offset: 200k, snr: 24, symbol_rate: 50k}
  - {type: ofdm, offset: 700k, snr: 20, bandwidth: 120k}

  # A preamble for the correlator, at sample 240000 and every 600000 samples after it.
  - type: pattern
    file: demo-preamble.txt
    chip_rate: 200k
    offset: -250k
    snr: 25
    start: 100ms
    period: 250ms

  # Their neighbours.
  - {type: chirp, offset: -950k, snr: 10, bandwidth: 300k, sweep: 400ms}
  - {type: ook, offset: -425k, snr: 42, symbol_rate: 40}
  - {type: am, offset: -40k, snr: 24, tones: [6k, 15k]}
  - {type: carrier, offset: 40k, snr: 28}
  - {type: 2fsk, offset: 380k, snr: 14, symbol_rate: 50, index: 1000}
  - {type: 16qam, offset: 510k, snr: 28, symbol_rate: 60k, start: 150ms, duration: 120ms, period: 450ms}
  - {type: fm, offset: 930k, snr: 12, deviation: 70k, tones: [1.5, 4]}
  - {type: 4fsk, offset: 1100k, snr: 20, symbol_rate: 4.8k, index: 3, bt: 0.5, start: 300ms, duration: 400ms, period: 900ms}
