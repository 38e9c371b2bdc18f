# @package _global_
defaults: [faces@data, _self_]

data:
  kind: glasses.pair_data
  conditions: unknown  # Or predicted, or shuffled among the samples; both need needs.classifier.
  augment: ${sized:true,true,false}  # Mirror and relight. The paper does neither.
  unpaired: false  # Give each source another person's bare face.

needs:
  pairs: glasses/pairs
passes:
  pairs: [data.size]
