_target_: metacomp.experiments.scoring.metrics.Execution
