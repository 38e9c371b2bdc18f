# Sample grids show faces, and this uploads them.
name: wandb
project: wearlab
entity: null
offline: false
