# @package _global_
# What the first stages of VITON-HD and HR-VITON share. Their budget is GC-VTON's warper's.
defaults: [method, _self_]

exports: {warper: warper}

model:
  kind: tryon.conditioning
  networks:
    warper:
      size: ${sized:[64,48],[128,96],[256,192]}
  critics:
    critic:
      width: ${sized:4,12,64}
      layers: ${sized:1,3,3}
  weights:
    cross_entropy: 10
    adversarial: ${sized:0.1,0.1,1}
  whole_size: ${sized:false,false,true}  # Whether every flow is enlarged to the warper's size before its losses.
  optimizer:
    critic_lr: 2.0e-4
    betas: ${sized:[0.8,0.99],[0.8,0.99],[0.5,0.999]}

budget:
  images: ${sized:96,4800,1164700}
  batch: ${sized:8,6,8}
