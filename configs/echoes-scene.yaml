# Two hours of echoes of a radar on 143.05 MHz. A meteor's or an aircraft's snr is its peak, in
# 2500 Hz. docs/scenes.md explains every key.
rate: 2k
duration: 2h
freq: 143.05M
utc: 2026-03-01T04:00:00Z
seed: 1

signals:
  # Underdense meteors. The last kind comes only in the second hour.
  - {type: meteor, offset: 12, snr: 15, decay: 100ms, start: 20s, period: 180s}
  - {type: meteor, offset: -35, snr: 6, decay: 150ms, start: 65s, period: 270s}
  - {type: meteor, offset: 48, snr: 22, decay: 50ms, start: 3648s, period: 360s}
  # Overdense ones
  - {type: meteor, offset: -8, snr: 25, plateau: 3s, decay: 300ms, start: 305s, period: 900s}
  - {type: meteor, offset: 20, snr: 14, plateau: 8s, decay: 500ms, start: 1070s, period: 1980s}

  - {type: aircraft, snr: 0, doppler: 120, start: 400s, duration: 90s, period: 1260s}
  - {type: aircraft, offset: 30, snr: -6, doppler: 70, start: 930s, duration: 120s, period: 1740s}

  - {type: impulse, snr: 35, start: 7.3s, period: 90s}
  - {type: impulse, snr: 42, start: 52.6s, period: 450s}
