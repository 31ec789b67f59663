# Decodes FT8, FT4 and WSPR on every standard dial frequency that the input covers:
#     iqflow run RECORDING -c configs/skim.yaml --out-dir spots
# Without an input it listens to a generated scene. docs/skimming.md explains the results.
input: scene:skim-scene.yaml

stages:
  - {type: spectrum, from: input, size: 8192, average: 250ms}
  - {type: skim, from: input}

outputs:
  - {from: spectrum, path: waterfall.png, boxes: skim}
  - {from: skim, path: "daily:logs"}
  - {from: skim, path: ALL.TXT}
  - {from: skim, path: ALL_WSPR.TXT}
