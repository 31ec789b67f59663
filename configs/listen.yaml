# Plays the narrow FM signal that lies `offset` from the centre, with the hiss muted:
#     iqflow run soapy:driver=rtlsdr --rate 1.2M --freq 145.3M -c configs/listen.yaml --set ddc.offset=200k
# Without an input it plays a generated one. docs/listening.md has the chains for other modes.
input: scene:listen-scene.yaml

stages:
  - {type: ddc, offset: 50k, rate: 48k, cutoff: 6.25k}
  - {type: squelch}
  - {type: demod, mode: fm, deviation: 2.5k}
  - {type: dcblock, length: 480} # which takes out any error of tuning
  - {type: fir, cutoff: 4k}
  - {type: agc, gain: 12}

outputs:
  - {id: speaker, path: "audio:"}
