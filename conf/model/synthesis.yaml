# @package _global_
# The image generators of VITON-HD and HR-VITON. Their budget, and below `paper` their aids, are GC-VTON's generator's.
defaults: [method, _self_]

exports: {generator: generator}

model:
  kind: tryon.synthesis
  networks:
    generator:
      size: ${data.size}
      widths: ${sized:[16,8,4],[96,96,64,48,24,12],[1024,1024,1024,512,256,128,64,32]}
      hidden: ${sized:4,12,128}
      shown: ${sized:4,8,16}
      blend: ${sized:true,true,false}
  critics:
    critic:
      kind: tryon.spade_critic
      width: ${sized:4,12,64}
  losses:
    perceptual: {kind: perceptual, pretrained: vgg16}
  window: ${sized:[64,64],[96,64],[512,384]}
  weights:
    l1: ${sized:5,5,0}
    perceptual: ${sized:0,0.5,10}
    adversarial: ${sized:0.02,0.02,1}
    features: ${sized:0.2,0.2,10}
  optimizer:
    lr: ${sized:4.0e-3,2.0e-3,1.0e-4}
    critic_lr: 4.0e-4
    betas: ${sized:[0.5,0.999],[0.5,0.999],[0.0,0.9]}

budget:
  images: ${sized:48,2400,1164700}
  batch: 4
