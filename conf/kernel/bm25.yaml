similarity:
  _target_: metacomp.kernels.bm25.Bm25Kernel
  k1: 1.2
  b: 0.75
