# The pair set of glasses/best: rendered overlays at CelebA's own resolution
defaults: [/experiment/glasses/pairs, _self_]

data:
  size: ${sized:64,128,256}
model:
  mix: {attgan: 0, stargan: 0, flat: 0, rendered: 46, bold: 50, bare: 4}
  like_wearers: true
budget:
  images: ${sized:160,10000,200000}
