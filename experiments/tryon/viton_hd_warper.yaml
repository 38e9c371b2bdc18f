# VITON-HD's segmentation generator and thin-plate-spline matching
defaults:
  - override /data: viton_hd
  - override /model: conditions
  - override /scoring: warp

model:
  networks:
    warper:
      kind: tryon.viton_hd
      widths: ${sized:[8,8,16],[16,32,48,64,96],[64,128,256,512,1024]}
      matching_widths: ${sized:[8,16,16],[16,32,64,96],[64,128,256,512]}
      dropout: ${sized:0,0,0.5}
  critics:
    critic: {kind: patchgan, inputs: 36, scales: 2}
  occlusion: false
  weights:
    l1: 1
    mask: ${sized:1,1,0}
    constraint: 0.04
  optimizer:
    lr: ${sized:3.0e-3,1.5e-3,4.0e-4}
    critic_lr: 4.0e-4
