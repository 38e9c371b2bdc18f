# Labels plain photos: parse map, DensePose parts, pose and garment mask
defaults:
  - override /data: viton_hd
  - override /model: method

one_seed: true
checked_by: tryon.teacher_check
exports: {annotator: annotator}
files:
  held_out: null  # A list of training photos to leave out and score apart, such as those with official labels.
data:
  kind: tryon.annotation_data
  layout: tryon.with_everyday
  size: ${sized:[128,96],[320,240],[512,384]}
  teacher: ${sized:null,sam2,sam2}  # It masks garments at home, if the data folder holds any.
model:
  kind: tryon.annotation
  networks:
    annotator:
      kind: tryon.annotator
      size: ${data.size}
      widths: ${sized:[8,16,24,48],[16,32,48,128],[32,64,128,256]}
      tokens: ${sized:null,[20,15],[36,27]}
      classes: true
      pretrained: ${sized:null,dinov2,dinov2}
  weights: {parse: 2, parts: 1, garment_mask: 2, joints: 0.2, found: 0.2, classes: 0.5, turn: 0.5}
  optimizer:
    lr: ${sized:1.0e-2,5.0e-3,1.0e-3}
    betas: [0.9, 0.99]
scoring:
  kind: tryon.label_scores
budget:
  images: ${sized:64,8400,200000}
  batch: ${sized:8,6,32}
