# The FS-VTON baseline (He et al. 2022)
defaults:
  - override /data: viton_hd
  - override /model: warper
  - override /scoring: warp

model:
  networks:
    warper:
      kind: tryon.fs_vton
  weights:
    charbonnier: 0.025  # Half of Eq. 7's, over twice the directions.
