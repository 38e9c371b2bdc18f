kind: glasses.editor_scores
needs:
  judge: glasses/judge
data:
  size: ${sized:64,96,256}
