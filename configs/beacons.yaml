# Logs the beacons of a list, a row each a minute. Without an input it listens to a generated scene.
# docs/beacons.md has the recipe for a radio.
input: scene:beacons-scene.yaml

stages:
  - {type: beacon, list: beacons.csv}

outputs:
  - {from: beacon, path: "daily:logs"}
