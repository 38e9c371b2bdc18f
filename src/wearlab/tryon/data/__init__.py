"""Try-on data sets and their DataModule."""
