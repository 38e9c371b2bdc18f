name: tryon/loc
version: 1
seed: 0
runs: runs
run_dir: v1/run
needs: {}
one_seed: false
stand_ins: {}
exports:
  warper: warper
files: {}
place: {}
tables: {}
data:
  root: null
  cache: true
  kind: tryon.data
  layout: tryon.viton
  size:
  - 128
  - 96
  augment: true
scoring:
  kind: tryon.warp_scores
  protocol: wearlab
  needs: {}
  optional: []
  files: {}
  data:
    size:
    - 128
    - 96
scale:
  name: tiny
  index: 0
  downloads: false
trainer:
  accelerator: auto
  devices: 1
  num_nodes: 1
  precision: float32
  compile: auto
  workers: auto
  checkpoint_seconds: 120
  validations: 1
  validation_images: 8
logger:
  name: csv
launcher:
  name: local
model:
  critics: {}
  critic_weights:
    adversarial: 1
  losses:
    perceptual:
      kind: perceptual
      pretrained: vgg16
  optimizer:
    lr: 0.003
    critic_lr: 0.003
    betas:
    - 0.8
    - 0.99
    schedule: linear
    critic_steps: 1
    ema: 0
  kind: tryon.warping
  networks:
    warper:
      kind: tryon.gc_vton
      size:
      - 64
      - 48
      widths:
      - 2
      - 2
      - 2
      features: 2
      blocks: 0
      heads:
      - 2
      - 2
      occlusion: false
  weights:
    l1: 1
    perceptual: 0
    mask: 2
    global_mask: 0
    visibility: 0
    consistency: 0
    second_order: 0
    preserve: 0
    charbonnier: 0
    total_variation: 0
  ratio_from: worn
budget:
  images: 8
  batch: 2
source:
  fingerprint: 862e7b30b8cd520d
  origin: built-in
scoring_id: 84280dbe21
command: wearlab train experiment=tryon/loc scale=tiny trainer.precision=float32 all:budget.images=8
  all:budget.batch=2 'model.networks.warper.widths=[2,2,2]' model.networks.warper.features=2
  'model.networks.warper.heads=[2,2]' run_dir=v1/run
