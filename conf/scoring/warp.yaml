kind: tryon.warp_scores
data:
  # The training size, but the paper's in place of `small`'s own.
  size: ${sized:${data.size},${swap:${data.size},[256,192],[512,384]},${data.size}}
