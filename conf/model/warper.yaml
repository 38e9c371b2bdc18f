# @package _global_
defaults: [method, _self_]

exports: {warper: warper}

model:
  kind: tryon.warping
  networks:
    warper:
      kind: tryon.gc_vton
      size: ${sized:[64,48],[128,96],[256,192]}
      widths: ${sized:[8,16,24,32,32],[16,32,48,64,96],[64,128,256,256,256]}
      features: ${sized:16,32,256}
      blocks: ${sized:0,1,2}
      heads: ${sized:[16,16,8],[32,32,16],[128,64,32]}
  losses:
    perceptual: {kind: perceptual, pretrained: vgg16}
  weights:
    l1: 1  # α1
    perceptual: ${sized:0,0.2,0.2}  # α2
    mask: 2  # α3
    global_mask: 0
    visibility: 0
    consistency: 0
    second_order: 0
    preserve: 0
    charbonnier: 0
    total_variation: 0
  enlarge: ${sized:1,1,2}  # Each flow is supervised at this many times its size: at `paper`, the finest at 256×192.
  ratio_from: worn  # Where NIPR takes h′ and w′: the worn mask, or GlobalNet's (global).
  optimizer:
    lr: ${sized:3.0e-3,1.5e-3,5.0e-4}
    betas: ${sized:[0.8,0.99],[0.8,0.99],[0.5,0.999]}

budget:
  images: ${sized:96,4800,1164700}  # The paper's is 100 epochs.
  batch: ${sized:8,6,14}
