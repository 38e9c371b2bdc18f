# @package _global_
defaults: [method, _self_]

exports: {generator: generator}

model:
  kind: tryon.generation
  networks:
    generator:
      kind: tryon.generator
      size: ${data.size}
      widths: ${sized:[8,16,24,32,32],[16,32,48,64,96],[64,128,256,512,512]}
      blocks: ${sized:0,1,2}
  critics:
    critic:
      kind: patchgan
      width: ${sized:4,12,64}
      scales: 2
      spectral: true
  losses:
    perceptual: {kind: perceptual, pretrained: vgg16}
  window: ${sized:[64,64],[96,64],[512,384]}  # The part of each image that VGG and the discriminator see.
  weights:  # β. Short runs need more L1 and less of the discriminator: see docs/papers.md.
    l1: ${sized:5,5,1}
    perceptual: ${sized:0,0.5,5}
    adversarial: ${sized:0.02,0.02,1}
  optimizer:
    lr: ${sized:4.0e-3,2.0e-3,5.0e-4}
    critic_lr: 5.0e-4

budget:
  images: ${sized:48,2400,1164700}
  batch: 4
