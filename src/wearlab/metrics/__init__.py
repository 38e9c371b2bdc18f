"""torchmetrics Metrics and named protocols."""
