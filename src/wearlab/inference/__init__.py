"""Model files and folders of photos. Nothing here reaches Lightning or Hydra."""
