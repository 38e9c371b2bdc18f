"""Eyeglass removal for users' own photos."""
