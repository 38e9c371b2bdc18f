"""Virtual try-on, and what its systems share."""
