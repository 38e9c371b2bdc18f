# What Hydra's launchers see of a job: its place in the planner's current wave.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

index: null

hydra:
  output_subdir: null
  job:
    chdir: false
