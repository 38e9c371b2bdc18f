name: slurm
plugin: submitit_slurm
partition: null
account: null
gpus: ${trainer.devices}  # On each node.
cpus: 8  # For each device.
memory_gb: 32
minutes: 1440
options:  # Any setting of Hydra's submitit launcher can be added here.
  partition: ${launcher.partition}
  account: ${launcher.account}
  gpus_per_node: ${launcher.gpus}
  cpus_per_task: ${launcher.cpus}
  mem_gb: ${launcher.memory_gb}
  timeout_min: ${launcher.minutes}
  nodes: ${trainer.num_nodes}
  tasks_per_node: ${trainer.devices}
  max_num_timeout: 1000  # At zero, submitit never requeues.
