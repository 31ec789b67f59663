# Two minutes of 20 m, with stations in all three of the modes that skim decodes.
rate: 48k
freq: 14085k
utc: 2026-03-01T12:00:00Z
duration: 2m
signals:
  # FT8 is above 14.074 MHz. The second station lies under the first, and 20 dB below it.
  - {type: ft8, offset: -10200, snr: 5, start: 0.6, period: 30, message: CQ K1ABC FN42}
  - {type: ft8, offset: -10190, snr: -15, start: 0.9, period: 30, call: G4XYZ}
  - {type: ft8, offset: -9400, snr: -22, start: 15.5, period: 30, call: VK2ABC}
  - {type: ft8, offset: -8700, snr: -4, start: 0.4, period: 15}
  # FT4 is above 14.080 MHz.
  - {type: ft4, offset: -4100, snr: -6, start: 0.5, period: 15, call: DL1ABC}
  - {type: ft4, offset: -3300, snr: -17, start: 8.1, period: 15, call: JA1XYZ}
  # WSPR is 1500 Hz above 14.0956 MHz.
  - {type: wspr, offset: 12060, snr: -12, start: 1, message: W9XYZ EN37 23}
  - {type: wspr, offset: 12140, snr: -31, start: 1.4, drift: 1, message: ZL1ABC RF73 37}
