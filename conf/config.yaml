# The keys and their defaults are in gpufs/study/settings.py; `--help` lists them.
defaults:
  - settings
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
  - _self_

hydra:
  output_subdir: null
  job:
    name: gpufs
    chdir: false
  run:
    dir: .
  sweep:
    dir: ${oc.env:GPUFS_SCRATCH}
    subdir: .
  callbacks:
    plan_sweep:
      _target_: gpufs.cli.launch.PlanSweep
