# Editor: StarGAN puts glasses on (Choi et al. 2018)
defaults:
  - override /data: faces
  - override /model: editor
  - override /scoring: editor

model:
  networks:
    editor:
      kind: glasses.stargan
      blocks: ${sized:1,4,6}
      first_norm: ${sized:false,false,true}
  weights: {adversarial: 1, label: "${sized:0.1,0.1,1}", cycle: "${sized:2,2,10}"}
