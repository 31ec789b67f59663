# The transmitter of tdoa-a.yaml, as a nearer receiver hears it. docs/tdoa.md has the recipe.
rate: 12k
duration: 10s
freq: 10M
utc: 2026-03-01T12:00:00Z
seed: 1
noise_seed: 3

signals:
  - {type: qpsk, offset: 1k, symbol_rate: 2.4k, level: -36}
  - {type: carrier, offset: -2k, level: -14}
