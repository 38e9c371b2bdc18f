"""Our own try-on method."""
