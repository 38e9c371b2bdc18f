"""Eyeglass removal, and what its systems share."""
