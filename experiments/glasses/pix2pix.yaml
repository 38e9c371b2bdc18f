# Baseline: pix2pix (Isola et al. 2017)
defaults:
  - override /data: pairs
  - override /model: remover
  - override /scoring: removal

model:
  kind: glasses.removal
  networks:
    generator:
      kind: glasses.unet
      width: ${sized:8,32,64}
      depth: ${sized:4,5,8}
  critics:
    critic: {kind: patchgan, inputs: 6}
  weights: {adversarial: 1, pixel: 100, blend: "${sized:30,30,0}"}
  focus: ${sized:8,8,0}
  critic_sees_source: true
