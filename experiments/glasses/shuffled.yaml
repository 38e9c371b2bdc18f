# The control: conditions permuted among the faces
defaults: [/experiment/glasses/cgan, _self_]

data:
  conditions: shuffled
