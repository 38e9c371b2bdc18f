"""Scoring removers, their helpers and model files."""
