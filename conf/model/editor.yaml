# @package _global_
defaults: [method, _self_]

one_seed: true
requires: [wearers]

data:
  size: ${sized:32,64,256}

model:
  kind: glasses.editing
  networks:
    editor:
      width: ${sized:8,16,64}
      output: ${sized:residual,residual,whole}
  critics:
    critic: ${sized:${model.choices.features},${model.choices.features},${model.choices.published}}
  choices:
    published: {kind: glasses.label_critic, size: "${data.size}", width: 64, layers: 6}
    features:
      kind: glasses.feature_critic
      width: ${sized:8,64,64}
      pretrained: ${sized:null,resnet18,resnet18}
  critic_weights:  # WGAN-GP, as published, needs many more steps than a hinge loss on frozen features.
    wasserstein: ${sized:0,0,1}
    gradient_penalty: ${sized:0,0,10}
    adversarial: ${sized:1,1,0}
    label: 1
  optimizer:
    lr: ${sized:2.0e-3,7.0e-4,2.0e-4}
    critic_lr: ${sized:2.0e-3,1.0e-3,2.0e-4}
    critic_steps: ${sized:1,1,5}
    ema: ${sized:0,0.98,0}

budget:
  images: ${sized:96,12000,10000000}  # The critic's, of which the editor trains on a fifth at `paper`.
  batch: ${sized:8,8,16}
