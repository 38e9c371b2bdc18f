# GC-VTON's generator, on the frozen warper that needs.warper names
defaults:
  - override /data: viton_hd
  - override /model: generator
  - override /scoring: tryon

needs:
  warper: tryon/full
