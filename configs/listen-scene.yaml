# A station that sends a tone for a second in every two. docs/scenes.md explains every key.
rate: 240k
duration: 6s
freq: 145.45M
seed: 1

signals:
  - {type: fm, offset: 50k, snr: 30, deviation: 2.5k, tones: [600], start: 500ms, duration: 1s, period: 2s}
