# Ten days of one beacon of beacons.csv, for the openings and the forecast of iqflow-report. Its
# paths add in power, since they are a little apart in frequency.
rate: 400
duration: 240h
freq: 144.4528M
utc: 2026-03-01T00:00:00Z
seed: 1

signals:
  - {type: beacon, keying: carrier, snr: -20}
  # Each morning the path lifts, by 6 dB at 06:00.
  - {type: beacon, keying: carrier, offset: 0.03, snr: -15.2, start: 2h, duration: 8h, ramp: 4h, period: 24h}
  # Ducts on 4 and 8 March, from 18:00 to 23:00, of 20 dB.
  - {type: beacon, keying: carrier, offset: -0.03, snr: 0, start: 90h, duration: 5h, ramp: 30m, period: 96h}
