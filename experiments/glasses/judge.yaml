# Sorts eye regions into bare, glasses and damaged, for scoring only
defaults:
  - override /data: faces
  - override /model: classifier

requires: [wearers]
data:
  kind: glasses.judge_data
  size: ${sized:64,128,128}
model:
  networks:
    classifier:
      kind: glasses.judge
      size: ${sized:[40,64],[80,128],[140,224]}
      layers: ${sized:[1,1,1,1],[2,2,2,2],[2,2,2,2]}
      pretrained: ${sized:null,resnet18,resnet18}
  optimizer:
    lr: ${sized:3.0e-3,1.0e-3,5.0e-4}
    ema: ${sized:0,0.98,0.999}
scoring:
  kind: glasses.judge_scores
budget:
  images: ${sized:256,16000,500000}
  batch: ${sized:16,32,64}
