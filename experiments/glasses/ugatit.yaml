# Baseline: unpaired U-GAT-IT (Kim et al. 2020)
defaults:
  - override /data: pairs
  - override /model: unpaired
  - override /scoring: removal

model:
  networks:
    generator:
      kind: glasses.ugatit
      blocks: ${sized:1,3,4}
  critics:
    critic:
      kind: glasses.ugatit_critic
      layers: ${sized:[5],[5],[5,7]}
  weights:
    adversarial: 1
    cycle: 10
    identity: 10
    cam: ${sized:1,1,1000}
