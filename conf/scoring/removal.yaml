# @package _global_
scoring:
  kind: glasses.removal_scores
  needs:
    judge: glasses/judge
    classifier: glasses/fairface  # Only to break the scores down by group.
  optional: [judge, classifier]
  files:
    wearers: null  # A folder of real wearers from elsewhere, as one more test column.
