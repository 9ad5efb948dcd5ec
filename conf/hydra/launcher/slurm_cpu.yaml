# hydra/launcher=slurm_cpu. Add your cluster's names as hydra.launcher.partition=... and so on.
defaults:
  - submitit_slurm

cpus_per_task: 8
mem_gb: 16
timeout_min: 240
max_num_timeout: 3  # a job that runs out of time is queued again, and carries on
