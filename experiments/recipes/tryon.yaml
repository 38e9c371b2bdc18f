# make tryon-model: tryon/best and the annotator
runs:  # Each experiment, with its overrides.
  tryon/best:
  tryon/annotator:
