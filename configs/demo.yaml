# One upload, three branches: a waterfall of the band, the modulation of three channels, and a
# preamble in a fourth. `iqflow run RECORDING -c configs/demo.yaml` runs it on another input.
input: scene:demo-scene.yaml

stages:
  - {type: spectrum, from: input, size: 2048, average: 4ms}

  - {type: ddc, id: channels, from: input, offset: [-600k, 200k, 700k], decim: 12}
  - {type: classify}

  - {type: ddc, id: beacon, from: input, offset: -250k, decim: 12}
  - {type: correlate, template: demo-preamble.txt, threshold: 0.6}

outputs:
  - {from: spectrum, path: waterfall.png}
  - {from: classify, path: modulations.jsonl}
  - {from: correlate, path: preambles.jsonl}
