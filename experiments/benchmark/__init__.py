"""Time jaxfd beside its peers, in one process, on whatever device JAX and PyTorch find."""
