# Adversarial and pixel losses only (Fig. 8c)
defaults: [/experiment/glasses/cgan, _self_]

model:
  weights: {identity: 0, cam: 0}
