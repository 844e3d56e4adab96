# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.scan.Scan
  name: scan_simple
  split: simple
preset:
  geca:
    max_length: 40
