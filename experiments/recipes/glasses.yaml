# make glasses-model: glasses/best and the detector
runs:
  glasses/best:
  glasses/detector:
