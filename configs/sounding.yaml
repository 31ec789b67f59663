# Sounds a simulated channel of four paths, through a receiver that is 432 Hz off. For a recording
# of the same code, see docs/sounding.md.
input: scene:sounding-scene.yaml

stages:
  - type: channel
    delays: [0, 2.3us, 5.7us, 11.2us]
    gains: [0, -6, -12, -18]
    shifts: [0, 12, -20, 35]
    doppler: 432
    noise: -27

  - {type: sound, id: spread, from: channel, chip_rate: 1M}
  - {type: sound, id: paths, from: channel, chip_rate: 1M, give: paths}

  - type: sound
    id: profile
    from: channel
    chip_rate: 1M
    give: profile
    span: 16us
    periods: 960 # one interval, so that the picture is a curve

  - type: sound
    id: scattering
    from: channel
    chip_rate: 1M
    give: scattering
    span: 16us
    doppler: 100

outputs:
  - {from: spread, path: spread.csv}
  - {from: spread, path: "daily:logs"}
  - {from: paths, path: paths.csv}
  - {from: profile, path: profile.png}
  - {from: profile, path: profile.npy}
  - {from: scattering, path: scattering.png}
  - {from: scattering, path: scattering.npy}
