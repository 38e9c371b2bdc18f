# One number that brightens
defaults:
  - override /model: method

exports: {gain: gain}
data: {kind: dimmer.data, layout: dimmer.pictures, size: 16}
model:
  kind: dimmer.brightening
  networks:
    gain: {kind: dimmer.gain}
  weights: {l1: 1}
  optimizer: {lr: 0.1}
scoring: {kind: dimmer.scores}
budget: {images: 60, batch: 2}
