# A second and a half of a band to survey. docs/scenes.md explains every key.
rate: 2.4M
duration: 1.5s
freq: 434M
utc: 2026-03-01T12:00:00Z
seed: 1

signals:
  - {type: chirp, offset: -1000k, snr: 12, bandwidth: 125k, sweep: 1ms, start: 200ms, duration: 250ms, period: 700ms}
  - {type: fm, offset: -750k, snr: 20, deviation: 60k, audio_high: 15k}
  - {type: qpsk, offset: -520k, snr: 16, symbol_rate: 72k}
  - {type: ook, offset: -350k, snr: 22, symbol_rate: 4k, start: 80ms, duration: 60ms, period: 330ms}
  - {type: 2fsk, offset: -180k, snr: 15, symbol_rate: 19.2k, index: 5, start: 350ms, duration: 30ms, period: 400ms}
  - {type: am, offset: 50k, snr: 24, start: 500ms, duration: 700ms}
  - {type: carrier, offset: 170k, snr: 20}
  - {type: 4fsk, offset: 290k, snr: 20, symbol_rate: 9.6k, start: 100ms, duration: 300ms, period: 600ms}
  - {type: gmsk, offset: 420k, snr: 9, symbol_rate: 50k}
  - {type: 16qam, offset: 590k, snr: 24, symbol_rate: 80k, start: 150ms, duration: 120ms, period: 450ms}
  - {type: ofdm, offset: 900k, snr: 18, bandwidth: 330k, start: 60ms, duration: 90ms, period: 310ms}
