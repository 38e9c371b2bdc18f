# Labels plain photos: parse map, DensePose parts, pose and garment mask
defaults:
  - override /data: viton_hd
  - override /model: method

one_seed: true
exports: {annotator: annotator}
files:
  held_out: null  # A list of training photos to leave out and score apart, such as those with official labels.
data:
  kind: tryon.annotation_data
model:
  kind: tryon.annotation
  networks:
    annotator:
      kind: tryon.annotator
      size: ${data.size}
      widths: ${sized:[8,16,24,48],[16,32,48,128],[32,64,128,256]}
      tokens: ${sized:null,[20,15],[36,27]}
      pretrained: ${sized:null,dinov2,dinov2}
  weights: {parse: 2, parts: 1, garment_mask: 2, joints: 0.2, found: 0.2}
  optimizer:
    lr: ${sized:1.0e-2,5.0e-3,1.0e-3}
    betas: [0.9, 0.99]
scoring:
  kind: tryon.label_scores
budget:
  images: ${sized:64,5400,200000}
  batch: ${sized:8,6,32}
