# Our own remover: a pretrained U-Net that inpaints the glasses' mask
defaults:
  - override /data: pairs
  - override /model: remover
  - override /scoring: removal

needs:
  pairs: glasses/rendered_pairs
data:
  size: ${sized:64,128,256}
model:
  kind: glasses.removal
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
  weights: {adversarial: 0.5, pixel: 10, blend: 3}
  focus: 8
  critic_sees_source: false
  optimizer:
    lr: ${sized:3.0e-3,1.0e-3,4.0e-4}
    critic_lr: 1.0e-3
budget:
  images: ${sized:32,12000,2000000}
  batch: ${sized:4,8,32}
