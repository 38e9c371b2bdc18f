# GC-VTON's warper in full, with NIPR (Eq. 8)
defaults: [/experiment/tryon/so, _self_]

model:
  weights:
    preserve: 0.05
