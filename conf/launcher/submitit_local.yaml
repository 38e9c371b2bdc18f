# submitit's local executor: a rehearsal for Slurm. It starts all jobs of a wave at once.
name: submitit_local
plugin: submitit_local
minutes: 1440
options:
  timeout_min: ${launcher.minutes}
