"""Try-on for users' own photos."""
