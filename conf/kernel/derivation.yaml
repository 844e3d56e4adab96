similarity:
  _target_: metacomp.datamodules.grammar.kernel.DerivationKernel
