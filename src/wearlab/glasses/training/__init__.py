"""The remover's data, LightningModules and scoring."""
