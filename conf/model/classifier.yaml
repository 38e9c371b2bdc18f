# @package _global_
defaults: [method, _self_]

one_seed: true

model:
  kind: glasses.classification
  networks:
    classifier:
      width: ${sized:8,64,64}
  weights:
    labels: 1
  optimizer:
    lr: ${sized:3.0e-3,5.0e-4,2.0e-4}
    betas: [0.9, 0.999]
