# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.okapi.Okapi
  domain: calendar  # or document, email
  name: okapi_${.domain}
  trees: clauses
evaluation:
  metrics: ${oc.select:preset.metrics_of.${dataset.domain},[exact_match,unordered_match]}
preset:
  metrics_of:
    document: [unordered_match, exact_match]  # Its clauses come in no fixed order.
