# Adds second-order smoothness (Eq. 7)
defaults: [/experiment/tryon/loc_glob_occ, _self_]

model:
  weights:
    second_order: 0.05  # In pixels. FS-VTON's 6 is on the normalised grid, where differences are 100 times smaller.
