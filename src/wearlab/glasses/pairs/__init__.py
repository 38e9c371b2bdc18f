"""Synthetic pairs: overlays, AttGAN and StarGAN (the paper's Section 3)."""
