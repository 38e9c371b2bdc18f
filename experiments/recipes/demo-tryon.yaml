# make demo: a toy try-on model
runs:
  tryon/generator: [budget.images=640, "tryon/full:budget.images=2400"]
  tryon/annotator: [budget.images=4000]
