# Adversarial, identity and CAM losses only (Fig. 8b)
defaults: [/experiment/glasses/cgan, _self_]

model:
  weights: {pixel: 0, blend: 0}
