input: {path: "scene:scene.yaml", resync: 0.25s}
run: {device: cpu}
stages:
  - {type: beacon, list: beacons.csv, interval: 180s}
  - {type: doppler, from: input, freq: 143.0504M, name: N0CALL, width: 10, interval: 120s}
  - {type: echoes, from: input, freq: 143.05M}
outputs:
  - {from: beacon, path: "daily:logs"}
  - {from: doppler, path: "daily:logs"}
  - {from: doppler, path: "grape:grape", node: N0000000, grid: AA00aa}
  - {from: echoes, path: "daily:logs"}
  - {from: echoes, path: "rmob:logs"}
