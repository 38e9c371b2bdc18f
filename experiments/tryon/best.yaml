# Our own try-on: GC-VTON's LocalNet, then layers that trim the garment's real pixels and paint skin
defaults:
  - override /data: viton_hd
  - override /model: warper
  - override /scoring: tryon

exports: {warper: warper, generator: generator}
model:
  kind: tryon.painting
  networks:
    warper:
      size: ${sized:[64,48],[128,96],[256,192]}
      widths: ${sized:[8,16,24,32,32],[16,32,64,96,128],[32,64,128,192,256]}
      features: ${sized:16,32,64}
      blocks: ${sized:0,1,1}
      heads: ${sized:[16,16,8],[32,32,16],[64,64,32]}
      occlusion: true
    generator:
      kind: tryon.painter
      size: ${data.size}
      widths: ${sized:[8,8,16,16,16],[16,32,48,64,96],[32,48,96,128,192]}
      blocks: ${sized:0,0,1}
  enlarge: 1
  weights:
    perceptual: 0
    visibility: 2
    second_order: 0.1
    preserve: 0.05
    unfold: 0.5
    cover: 1
    body: 1
    neckline: 4
  optimizer:
    lr: ${sized:3.0e-3,2.0e-3,1.0e-3}
    betas: [0.8, 0.99]
scoring:
  kind: tryon.layer_scores
budget:
  images: ${sized:96,18000,1000000}
  batch: ${sized:8,4,16}
