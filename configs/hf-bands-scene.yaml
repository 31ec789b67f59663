# A quarter of a second of the HF spectrum, with a few stations. docs/scenes.md explains every key.
rate: 64.8M
duration: 250ms
freq: 0
seed: 1

signals:
  - {type: carrier, offset: 3.573M, level: -50}
  - {type: carrier, offset: 7.074M, level: -40}
  - {type: carrier, offset: 14.074M, level: -60}
  - {type: carrier, offset: 28.074M, level: -70}
  # A broadcast station, just above the 40 m band.
  - {type: carrier, offset: 7.365M, level: -10}
