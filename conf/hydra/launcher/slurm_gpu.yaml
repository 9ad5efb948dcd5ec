# hydra/launcher=slurm_gpu, with device=cuda so that a node without a usable GPU is an error.
defaults:
  - slurm_cpu

cpus_per_task: 4
mem_gb: 32
gres: gpu:1
