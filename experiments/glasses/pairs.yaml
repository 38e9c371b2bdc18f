# The pair set that the remover and its baselines train on
defaults:
  - override /data: faces

one_seed: true
checked_by: glasses.pair_space
for_scoring: ["model.mix={attgan:0,stargan:0}", budget.images=1]  # Held-out pairs need no editors.
needs:
  attgan: ${when:${model.mix.attgan},glasses/attgan}
  stargan: ${when:${model.mix.stargan},glasses/stargan}
files:
  frames: null  # A folder of your own transparent PNG frames, for model.mix.own_frames.
model:
  kind: glasses.pair_builder
  # Shares of the training pairs. The paper's are editors at 7:3, overlays at a tenth of them, and bare faces.
  # Editors trained for minutes draw few kinds of glasses, so smaller scales lean on rendered overlays.
  mix:
    attgan: ${sized:14,14,63}
    stargan: ${sized:6,6,27}
    flat: ${sized:15,15,9}
    rendered: ${sized:55,55,0}
    own_frames: 0
    bare: 10
  like_wearers: false  # Favour bare faces of the wearers' sex and age, by CelebA's labels.
  eyes_only: true  # Keep an editor's changes to the eye region.
  held_out: ${sized:24,400,5000}  # The most validation pairs, and the most test pairs.
budget:
  images: ${sized:160,5600,110000}
  batch: 1
