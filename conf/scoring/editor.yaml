kind: glasses.editor_scores
needs:
  judge: glasses/judge
data:
  size: ${swap:${data.size},${sized:32,64,256},${sized:64,96,256}}  # The pair set's, unless data.size is changed.
