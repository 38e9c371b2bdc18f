# Adds occlusion handling
defaults: [/experiment/tryon/loc_glob, _self_]

model:
  networks:
    warper:
      occlusion: true
  weights:
    visibility: 2  # α4
