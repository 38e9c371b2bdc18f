# Editor: AttGAN puts glasses on (He et al. 2019)
defaults:
  - override /data: faces
  - override /model: editor
  - override /scoring: editor

model:
  networks:
    editor:
      kind: glasses.attgan
      depth: ${sized:3,4,5}
  weights:
    adversarial: 1
    label: ${sized:0.1,0.1,10}
    reconstruction: ${sized:2,2,100}

budget:
  images: ${sized:96,20000,10000000}
