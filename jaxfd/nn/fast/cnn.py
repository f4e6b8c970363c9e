"""The 1-D CNN on blocked signals."""

import flax.linen as nn
from jax import Array

from jaxfd.nn.cnn import CNN
from jaxfd.nn.dense import KERNEL_INIT
from jaxfd.nn.fast.conv1d import Blocked
from jaxfd.nn.network import Edit


class BlockConv(nn.Module):
    """`nn.Conv` with 'SAME' padding and the same parameters, on the blocked layout."""

    filters: int
    taps: int

    @nn.compact
    def __call__(self, signal: Blocked) -> Blocked:
        kernel = self.param("kernel", KERNEL_INIT, (self.taps, signal.values.shape[1], self.filters))
        bias = self.param("bias", nn.initializers.zeros, (self.filters,))
        return signal.conv(kernel.astype(signal.values.dtype), bias)


class FastCNN(CNN):
    """`CNN`, with the same parameters and results."""

    @nn.compact
    def __call__(self, windows: Array, train: bool, edit: Edit | None = None) -> Array:
        if self.is_initializing():  # only the parameters are wanted, and the plain form is quicker to trace
            return super().__call__(windows, train, edit)
        layers = [BlockConv(self.filters, self.taps, name=f"conv{layer}") for layer in range(2 * self.depth)]
        signal = Blocked.of(windows.reshape(-1, windows.shape[-1], 1), self.taps, self.filters, self.depth)
        for stage, (first, second) in enumerate(zip(layers[::2], layers[1::2], strict=True)):
            signal = second(first(signal).relu()).relu_pool()
            if edit:
                signal = Blocked.of(edit(stage, signal.signals()), self.taps, self.filters, self.depth - stage - 1)
        return signal.signals().reshape(*windows.shape[:-1], -1)
