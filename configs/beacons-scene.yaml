# Half an hour of the 2 m beacon band. The calls are made up, and snr is the key-down carrier's in
# 2500 Hz. docs/scenes.md explains every key.
rate: 8k
duration: 30m
freq: 144.45M
utc: 2026-03-01T12:00:00Z
seed: 1

signals:
  - {type: beacon, call: N0CALL, locator: JO01AA, keying: carrier, offset: -2800, snr: 10}
  - {type: beacon, call: N0CW, locator: IO91WM, keying: cw, offset: -1600, snr: 0, drift: 2}
  - {type: beacon, call: N0FSK, locator: JO22KD, keying: fsk, shift: 250, offset: -400, snr: -5}
  - {type: beacon, call: N0PI, locator: JO55WM, keying: pi4, offset: 1000, snr: -10}
  # The path opens for minutes 5 to 10, 15 to 20 and 25 to 30.
  - {type: beacon, call: N0DX, locator: JN47AB, keying: carrier, offset: 2800, snr: -30, start: 5m, duration: 5m, period: 10m}
