# @package _global_
# What the remover and its four baselines share, so that they are compared on equal terms.
defaults: [method, _self_]

exports: {generator: generator}

model:
  networks:
    generator:
      width: ${sized:8,16,64}
      output: ${sized:blend,blend,whole}  # Short runs cannot learn to redraw a whole face: see docs/papers.md.
  critics:
    critic:
      width: ${sized:4,12,64}
  optimizer:
    lr: ${sized:3.0e-3,2.0e-3,2.0e-4}
    critic_lr: 2.0e-4
    ema: ${sized:0,0.98,0}

budget:
  images: ${sized:32,5600,2000000}
  batch: ${sized:4,4,2}
