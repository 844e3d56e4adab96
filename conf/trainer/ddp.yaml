# Every GPU of each node. For several nodes, set num_nodes and start it with torchrun or srun.
accelerator: cuda
devices: all
