# make tryon-model: GC-VTON and the annotator
runs:  # Each experiment, with its overrides.
  tryon/generator:
  tryon/annotator:
