# Tells wearers from bare faces in users' photos
defaults:
  - override /data: faces
  - override /model: classifier

exports: {detector: classifier}
data:
  kind: glasses.detector_data
  size: ${sized:48,112,160}
model:
  networks:
    classifier:
      kind: glasses.detector
      size: ${data.size}
      layers: ${sized:[1,1,1,1],[2,2,2,2],[2,2,2,2]}
      pretrained: ${sized:null,resnet18,resnet18}
  optimizer:
    lr: ${sized:3.0e-3,1.0e-3,5.0e-4}
    ema: ${sized:0,0.98,0.999}
scoring:
  kind: glasses.detector_scores
budget:
  images: ${sized:128,17600,500000}
  batch: ${sized:16,32,64}
