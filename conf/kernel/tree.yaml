similarity:
  _target_: metacomp.kernels.partial_tree.PartialTreeKernel
