# The condition classifier: FairFace's ResNet-34, trained on FairFace or UTKFace
defaults:
  - override /model: classifier

exports: {classifier: classifier}
stand_ins:
  fairface: glasses/fairface_published
data:
  kind: glasses.condition_data
  layout: glasses.labelled_faces
  size: ${sized:48,96,224}
model:
  networks:
    classifier:
      kind: glasses.fairface
      size: ${data.size}
      layers: ${sized:[1,1,1,1],[3,4,6,3],[3,4,6,3]}
      pretrained: ${sized:null,resnet34,resnet34}
  optimizer:
    lr: ${sized:3.0e-3,2.0e-4,1.0e-4}
scoring:
  kind: glasses.condition_scores
budget:
  images: ${sized:128,4800,1000000}
  batch: ${sized:16,32,64}
