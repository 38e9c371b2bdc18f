# LocalNet alone
defaults:
  - override /data: viton_hd
  - override /model: warper
  - override /scoring: warp

model:
  networks:
    warper:
      occlusion: false
