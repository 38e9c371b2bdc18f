kind: tryon.data
layout: tryon.viton
size: ${sized:[128,96],[256,192],[512,384]}
augment: true  # Mirror the pair and swap the garment's colour channels.
