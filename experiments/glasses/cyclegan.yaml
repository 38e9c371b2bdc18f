# Baseline: CycleGAN (Zhu et al. 2017)
defaults:
  - override /data: pairs
  - override /model: unpaired
  - override /scoring: removal

model:
  networks:
    generator:
      kind: glasses.resnet
      blocks: ${sized:1,4,9}
  critics:
    critic: {kind: patchgan}
  weights: {adversarial: 1, cycle: 10, identity: 5}
  pool: ${sized:8,50,50}
