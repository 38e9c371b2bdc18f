kind: tryon.warp_scores
data:
  size: ${swap:${data.size},[256,192],[512,384]}  # The training size, but the paper's in place of `small`'s.
