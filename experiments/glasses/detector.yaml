# Tells wearers from bare faces in users' photos
defaults:
  - override /data: faces
  - override /model: classifier

exports: {detector: classifier}
data:
  kind: glasses.detector_data
  size: ${sized:48,96,160}
model:
  networks:
    classifier:
      kind: glasses.detector
      size: ${data.size}
      layers: ${sized:[1,1,1,1],[2,2,2,2],[2,2,2,2]}
      pretrained: ${sized:null,resnet18,resnet18}
  optimizer:
    lr: ${sized:3.0e-3,1.0e-3,5.0e-4}
scoring:
  kind: glasses.detector_scores
budget:
  images: ${sized:128,9600,500000}
  batch: ${sized:16,32,64}
