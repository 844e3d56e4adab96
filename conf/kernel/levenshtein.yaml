similarity:
  _target_: metacomp.kernels.levenshtein.LevenshteinKernel
