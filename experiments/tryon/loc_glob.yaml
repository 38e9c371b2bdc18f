# LocalNet, GlobalNet and the consistency loss
defaults: [/experiment/tryon/loc, _self_]

model:
  networks:
    global_net:
      kind: tryon.global_net
      widths: ${..warper.widths}
      features: ${..warper.features}
      blocks: ${..warper.blocks}
      heads: ${..warper.heads}
  weights:
    global_mask: 2  # α3
    consistency: 1  # α5
