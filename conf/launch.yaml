# The config that Hydra's launchers see. A job is a number in a list of runs that have all been checked.
job: null

hydra:
  mode: MULTIRUN
  output_subdir: null
  job:
    name: metacomp
    chdir: false
  sweep:
    subdir: .

defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
