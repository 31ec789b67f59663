# Records every amateur band up to 30 MHz from a direct-sampling receiver, such as an RX888:
#
#     iqflow run capture.rs16 --rate 64.8M -c configs/hf-bands.yaml --out-dir bands
#
# Each rate divides 64.8 MS/s, and its passband holds the band as the widest of the three IARU
# regions has it. The branches share one transform of the input. Together they write 42 MB a second.
# Without an input it listens to a generated scene.
input: scene:hf-bands-scene.yaml

stages:
  - {type: ddc, id: band2200m, from: input, freq: 136.75k, rate: 12k, atten: 100}
  - {type: ddc, id: band630m, from: input, freq: 475.5k, rate: 12k, atten: 100}
  - {type: ddc, id: band160m, from: input, freq: 1.9M, rate: 270k, atten: 100}
  - {type: ddc, id: band80m, from: input, freq: 3.75M, rate: 675k, atten: 100}
  - {type: ddc, id: band60m, from: input, freq: 5.35M, rate: 270k, atten: 100}
  - {type: ddc, id: band40m, from: input, freq: 7.15M, rate: 405k, atten: 100}
  - {type: ddc, id: band30m, from: input, freq: 10.125M, rate: 67.5k, atten: 100}
  - {type: ddc, id: band20m, from: input, freq: 14.175M, rate: 450k, atten: 100}
  - {type: ddc, id: band17m, from: input, freq: 18.118M, rate: 135k, atten: 100}
  - {type: ddc, id: band15m, from: input, freq: 21.225M, rate: 600k, atten: 100}
  - {type: ddc, id: band12m, from: input, freq: 24.94M, rate: 135k, atten: 100}
  - {type: ddc, id: band10m, from: input, freq: 28.85M, rate: 2.16M, atten: 100}

outputs:
  - {from: band2200m, path: 2200m.sigmf-meta}
  - {from: band630m, path: 630m.sigmf-meta}
  - {from: band160m, path: 160m.sigmf-meta}
  - {from: band80m, path: 80m.sigmf-meta}
  - {from: band60m, path: 60m.sigmf-meta}
  - {from: band40m, path: 40m.sigmf-meta}
  - {from: band30m, path: 30m.sigmf-meta}
  - {from: band20m, path: 20m.sigmf-meta}
  - {from: band17m, path: 17m.sigmf-meta}
  - {from: band15m, path: 15m.sigmf-meta}
  - {from: band12m, path: 12m.sigmf-meta}
  - {from: band10m, path: 10m.sigmf-meta}
