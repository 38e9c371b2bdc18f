"""Labels for plain photos."""
