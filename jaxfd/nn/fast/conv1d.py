"""A 'SAME' 1-D convolution as three matrix products: a transform of each block, a channel mix, the inverse.

A long filter then costs a third of the arithmetic, and under `vmap` the products stay batched products,
where `lax.conv` turns into a slow grouped convolution. Signals keep the layout
`[position in block, channel, block * batch]` from layer to layer, so nothing is transposed.
"""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from jaxfd.backend import on_cpu
from jaxfd.nn.fast.pairs import rectified_max
from jaxfd.nn.fast.products import barrier, is_exact, product, transformed
from jaxfd.nn.fast.schemes import by_dft, by_polynomials

LONGEST_SHORT_FILTER = 3
SHORT_FILTER_BLOCK = 6  # at the last stage, where it is one whole tile
CPU_TRAFFIC, ACCELERATOR_TRAFFIC = 40, 200  # what moving a number costs, in multiplications


def _is_short(taps: int, dtype: DTypeLike) -> bool:
    return taps <= LONGEST_SHORT_FILTER and is_exact(dtype)


def _block_size(length: int, taps: int, filters: int, pools: int, dtype: DTypeLike) -> int:
    unit = 2**pools
    if _is_short(taps, dtype):
        return min(SHORT_FILTER_BLOCK * max(unit // 2, 1), -(-length // unit) * unit)
    traffic = CPU_TRAFFIC if on_cpu() else ACCELERATOR_TRAFFIC

    def cost(size: int) -> float:
        """For each block with its halo: the two transforms, the mix with its gradient, and moving it about."""
        blocks = [size >> layer // 2 for layer in range(1, max(2 * pools, 2))]  # the first layer has no mix
        return -(-length // size) * sum((block + taps) * (2 * block + taps + 3 * filters + traffic) for block in blocks)

    # A block must hold its neighbour's halo even at the last convolution.
    least = -(-max(taps // 2, 1) * max(unit // 2, 1) // unit) * unit
    return min(range(least, least + 32 * unit + 128, unit), key=cost)


@dataclasses.dataclass(frozen=True)
class Blocked:
    """A batch of signals cut into equal blocks. Positions from `length` on are padding, and hold anything."""

    values: Array  # [position in block, channel, block * batch]
    batch: int
    length: int

    @classmethod
    def of(cls, signals: Array, taps: int, filters: int, pools: int) -> Self:
        """Cut `signals[batch, time, channel]` into blocks that suit these filters and can be halved `pools` times."""
        batch, length, channels = signals.shape
        size = _block_size(length, taps, filters, pools, signals.dtype)
        padded = jnp.pad(barrier(signals), ((0, 0), (0, -length % size), (0, 0)))
        values = padded.reshape(batch, -1, size, channels).transpose(2, 3, 1, 0).reshape(size, channels, -1)
        return cls(barrier(values), batch, length)

    def signals(self) -> Array:
        """The plain layout, `[batch, time, channel]`."""
        size, channels, _ = self.values.shape
        by_time = self.values.reshape(size, channels, -1, self.batch).transpose(2, 0, 1, 3)
        return by_time.reshape(-1, channels, self.batch)[: self.length].transpose(2, 0, 1)

    def _with_halo(self, taps: int) -> Array:
        """Each block between the ends of its neighbours: `[size + taps - 1, channel, block * batch]`."""
        size, _, columns = self.values.shape
        time = np.arange(size)[:, None, None] + size * (np.arange(columns) // self.batch)
        values = self.values if time.max() < self.length else self.values * (time < self.length)
        before = values[size - (taps - 1) // 2 :, :, : -self.batch]
        after = values[: taps // 2, :, self.batch :]
        flat, shift = (0, 0), self.batch
        return jnp.concatenate(
            [jnp.pad(before, (flat, flat, (shift, 0))), values, jnp.pad(after, (flat, flat, (0, shift)))]
        )

    def conv(self, kernel: Array, bias: Array) -> Self:
        """Correlate with `kernel[taps, in, out]` as `nn.Conv` does, and add `bias[out]`. The bias stays float32, since
        a CPU sums its gradient far more slowly in bfloat16."""
        taps, channels, filters = kernel.shape
        size, _, columns = self.values.shape
        padded = barrier(self._with_halo(taps))
        if channels == 1 or taps == 1:  # the direct sum is cheaper
            patches = padded if taps == 1 else padded[:, 0][np.arange(size)[:, None] + np.arange(taps)]
            weights = kernel.reshape(-1, filters).T
            result = product(jnp.broadcast_to(weights, (size, *weights.shape)), patches)
        else:
            scheme = (by_polynomials if _is_short(taps, kernel.dtype) else by_dft)(size, taps)
            groups = len(scheme.from_kernel)
            mix = jnp.einsum("grst,tio->grosi", scheme.from_kernel.astype(np.float32), kernel).astype(kernel.dtype)
            spectrum = transformed(scheme.forward, padded.reshape(len(padded), -1)).reshape(groups, -1, columns)
            mixed = product(mix.reshape(groups, -1, spectrum.shape[1]), spectrum)
            result = transformed(scheme.inverse, mixed.reshape(len(scheme.forward), -1)).reshape(size, filters, columns)
        return dataclasses.replace(self, values=(barrier(result) + bias[:, None]).astype(result.dtype))

    def relu(self) -> Self:
        return dataclasses.replace(self, values=jax.nn.relu(self.values))

    def relu_pool(self) -> Self:
        """ReLU, then the larger of each two positions."""
        pairs = self.values.reshape(-1, 2, *self.values.shape[1:])
        return dataclasses.replace(self, values=rectified_max(pairs), length=self.length // 2)
