# Baseline: HR-VITON (Lee et al. 2022), the SPADE generator on its condition generator
defaults:
  - override /data: viton_hd
  - override /model: synthesis
  - override /scoring: tryon

needs:
  warper: tryon/hr_viton_warper
model:
  networks:
    generator:
      kind: tryon.spade
