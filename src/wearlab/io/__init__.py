"""Files: images, lists, atomic writes, run folders and pretrained weights. Nothing here imports torch."""
