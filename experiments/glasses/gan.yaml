# The remover without conditions
defaults:
  - override /data: pairs
  - override /model: remover
  - override /scoring: removal

model:
  kind: glasses.removal
  networks:
    generator:
      kind: glasses.ugatit
      blocks: ${sized:1,3,4}
      conditions: 0
  critics:
    critic:
      kind: glasses.ugatit_critic
      layers: [5]  # [5, 7] adds U-GAT-IT's global discriminator.
      conditions: ${model.networks.generator.conditions}
  weights:  # Eq. 2. Short runs need less of the discriminator and the CAM: see docs/papers.md.
    adversarial: ${sized:0.1,0.1,1}
    identity: 10
    cam: ${sized:1,1,1000}
    pixel: 10
    blend: ${sized:3,3,0}
  focus: ${sized:8,8,0}  # The pixel loss's extra weight inside the glasses.
  critic_sees_source: false
  optimizer:
    betas: ${sized:[0.8,0.99],[0.8,0.99],[0.5,0.999]}
