# submitit's local executor: a rehearsal for Slurm. It starts all jobs of a wave at once.
name: submitit_local
plugin: submitit_local
minutes: 1440
gpus: ${trainer.devices}  # Unless it is asked for some, submitit hides them all.
options:
  gpus_per_node: ${launcher.gpus}
  timeout_min: ${launcher.minutes}
