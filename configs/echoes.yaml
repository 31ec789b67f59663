# Counts the meteors that reflect a distant radar. Without an input it watches a generated scene.
# docs/echoes.md has the recipe for a radio.
input: scene:echoes-scene.yaml

stages:
  - {type: echoes, freq: 143.05M}

outputs:
  - {from: echoes, path: "daily:logs"}
  - {from: echoes, path: "rmob:logs"}
  - {from: echoes, path: clips.sigmf}
