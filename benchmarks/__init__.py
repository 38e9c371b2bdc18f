"""`make bench`: every finished feature against its target. docs/speed.md explains the units."""
