rate: 2k
duration: 2h
freq: 143.05M
utc: 2026-03-01T04:00:00Z
seed: 1
signals:
  - {type: carrier, offset: 400, snr: 5}
  - {type: meteor, offset: 12, snr: 15, decay: 100ms, start: 20s, period: 600s}
