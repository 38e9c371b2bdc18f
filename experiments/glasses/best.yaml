# Our own remover: a pretrained U-Net that inpaints the glasses' mask
defaults:
  - override /data: pairs
  - override /model: remover
  - override /scoring: removal

needs:
  pairs: glasses/rendered_pairs
data:
  kind: glasses.wearer_data
  augment: true
  wearers: true  # Each pair comes with a real wearer.
  size: ${sized:64,128,256}
model:
  kind: glasses.inpainting
  networks:
    generator:
      kind: glasses.inpainter
      width: ${sized:16,64,64}
      output: blend
      pretrained: ${sized:null,resnet18,resnet18}
  critics:
    critic:
      kind: glasses.bare_critic
      width: ${sized:8,64,64}
      pretrained: ${sized:null,resnet18,resnet18}
  weights: {pixel: 10, blend: 1.5, features: 2, adversarial: 1, keep: 1}
  focus: 8
  ghosts: true
  opaque: 0.4  # The change, in [0, 2], from which a pixel is redrawn and not just corrected.
  optimizer:
    lr: ${sized:3.0e-3,1.0e-3,4.0e-4}
    critic_lr: 2.5e-3
    ema: ${sized:0,0.995,0.999}
budget:
  images: ${sized:32,10200,2000000}
  batch: ${sized:4,6,32}
