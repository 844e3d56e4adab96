# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.topv2.Topv2
  domain: weather  # or alarm, event, messaging, music, navigation, reminder, timer, all
  samples: null  # 25 or 500, for reminder and weather
  name: topv2_${.domain}${oc.select:preset.name_with_${.samples},''}
  trees: sexpr
evaluation:
  metrics: [exact_match, bracket_f1, well_formed]
preset:
  name_with_25: _25_samples
  name_with_500: _500_samples
