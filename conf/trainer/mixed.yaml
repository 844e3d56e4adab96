accelerator: cuda
precision: bfloat16
