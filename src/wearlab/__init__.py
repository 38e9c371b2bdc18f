"""Virtual try-on and eyeglass removal."""
