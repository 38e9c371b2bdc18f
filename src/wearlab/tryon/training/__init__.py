"""Try-on data, LightningModules and scoring."""
