# The pair set of glasses/best: rendered overlays at CelebA's own resolution
defaults: [/experiment/glasses/pairs, _self_]

data:
  size: ${sized:64,128,256}
model:
  mix: {attgan: 0, stargan: 0, flat: 0, rendered: 96, bare: 4}
budget:
  images: ${sized:160,8000,200000}
