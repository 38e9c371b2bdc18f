"""Scoring warps, try-on pictures, labels and model files."""
