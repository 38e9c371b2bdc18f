defaults: [warp, _self_]

kind: tryon.image_scores
