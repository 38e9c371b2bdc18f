# HR-VITON's try-on condition generator
defaults:
  - override /data: viton_hd
  - override /model: conditions
  - override /scoring: warp

model:
  networks:
    warper:
      kind: tryon.hr_viton
      widths: ${sized:[8,8,16,16,16],[16,32,48,48,48],[96,192,384,384,384]}
      rejector: ${when:${model.weights.adversarial},${model.critics.critic}}
  critics:
    critic: {kind: tryon.hr_viton_critic}
  losses:
    perceptual: {kind: perceptual, pretrained: vgg16}
  occlusion: true
  weights:
    mask: 10
    perceptual: ${sized:0,1,1}
    total_variation: 2
  optimizer:
    lr: ${sized:3.0e-3,1.5e-3,2.0e-4}
