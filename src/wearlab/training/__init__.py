"""The training machinery that every method shares."""
