# One transmitter, as the first of two receivers hears it. It has the samples of the signal in
# tdoa-b.yaml, in other noise, 1234.5 us later and 7.5 Hz higher. docs/tdoa.md has the recipe.
rate: 12k
duration: 10s
freq: 10000007.5
utc: 2026-03-01T12:00:00.0012345Z
seed: 1
noise_seed: 2

signals:
  - {type: qpsk, offset: 1k, symbol_rate: 2.4k, level: -42}
  - {type: carrier, offset: -2k, level: -20}
