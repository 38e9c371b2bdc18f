"""Our own remover, and its detector."""
