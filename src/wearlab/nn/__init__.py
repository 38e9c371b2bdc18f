"""Blocks, discriminators, shared losses and the device policy."""
