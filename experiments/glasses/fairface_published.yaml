# FairFace's published weights; stands in for glasses/fairface when the file is here
one_seed: true
exports: {classifier: classifier}
data:
  layout: glasses.labelled_faces
model:
  kind: glasses.published_fairface
  published: {kind: glasses.fairface, size: 224, pretrained: fairface}
budget: {images: 1, batch: 1}  # Nothing is trained.
