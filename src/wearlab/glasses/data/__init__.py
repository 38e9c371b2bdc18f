"""Face data sets and their DataModules."""
