"""The architectures, as plain `nn.Module`s."""
