# Baseline: VITON-HD (Choi et al. 2021), the ALIAS generator on its first stages
defaults:
  - override /data: viton_hd
  - override /model: synthesis
  - override /scoring: tryon

needs:
  warper: tryon/viton_hd_warper
model:
  networks:
    generator:
      kind: tryon.alias
      alias_blocks: ${sized:1,3,5}
