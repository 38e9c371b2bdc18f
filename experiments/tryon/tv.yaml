# Total variation in place of NIPR
defaults: [/experiment/tryon/loc_glob_occ, _self_]

model:
  weights:
    total_variation: 0.05
