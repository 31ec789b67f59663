# What a channel sounder transmits. It holds 1000 whole periods of the code, so a transmitter can
# repeat the file without a seam. docs/scenes.md explains every key.
rate: 2M
duration: 1.023s
freq: 1296.5M
utc: 2026-03-01T12:00:00Z
noise: none

signals:
  - {type: code, code: "mseq:10", chip_rate: 1M, rolloff: 0.35, level: -20}
