similarity:
  _target_: metacomp.kernels.tree_edit.TreeEditKernel
