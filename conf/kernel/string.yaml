similarity:
  _target_: metacomp.kernels.subsequence.StringKernel
  max_length: 4
