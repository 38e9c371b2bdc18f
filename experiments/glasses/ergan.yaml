# Baseline: ERGAN (Hu et al. 2020)
defaults:
  - override /data: pairs
  - override /model: unpaired
  - override /scoring: removal

model:
  kind: glasses.eye_swap
  networks:
    generator:
      kind: glasses.ergan
      blocks: ${sized:1,2,4}
  critics:
    critic:
      kind: patchgan
      layers: ${sized:1,2,3}
      scales: 3
  weights: {adversarial: 1, face: 10, eyes: 10, content: 1, cycle: 1}
