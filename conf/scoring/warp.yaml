kind: tryon.warp_scores
data:
  size: ${sized:[128,96],[512,384],[512,384]}
