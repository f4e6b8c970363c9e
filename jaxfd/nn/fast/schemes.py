"""Ways to correlate a block with a filter in few multiplications: transform both, multiply, and transform back."""

from typing import NamedTuple

import numpy as np

POINTS = (0, 1, -1, 2, -0.5, -2, 0.5)  # more of them would magnify rounding too far


class Scheme(NamedTuple):
    """A block's transform has groups of one real number, or of a complex number's two parts."""

    forward: np.ndarray  # [group * part, position in the block with its halo]
    from_kernel: np.ndarray  # [group, part, part, tap]: what multiplies each group
    inverse: np.ndarray  # [position in the block, group * part]


def by_dft(size: int, taps: int) -> Scheme:
    """A real DFT whose bins lie halfway between the usual ones.

    That negates only what wraps round, which is never kept, and it leaves no bin without an imaginary part, so the
    matrix is square and a GPU's tiles divide it.
    """
    length = size + taps - 1
    bins = np.arange((length + 1) // 2) + 0.5
    angle = 2 * np.pi * np.outer(bins, np.arange(length)) / length
    forward = np.stack([np.cos(angle), -np.sin(angle)], axis=1)
    copies = np.where(2 * bins == length, 1, 2)  # the other bins stand for their conjugates too
    inverse = (forward * copies[:, None, None] / length)[:, :, :size].reshape(-1, size).T
    real, imaginary = forward[:, 0, :taps], forward[:, 1, :taps]
    conjugate_product = np.array([[real, imaginary], [-imaginary, real]]).transpose(2, 0, 1, 3)
    return Scheme(forward.reshape(-1, length), conjugate_product, inverse)


def by_polynomials(size: int, taps: int) -> Scheme:
    """Winograd's minimal form on each tile of the block. Real groups halve the cost of a short filter."""
    tile = max(tile for tile in range(1, len(POINTS) + 3 - taps) if size % tile == 0)
    to_output, from_kernel, from_input = winograd_matrices(tile, taps)
    starts = range(0, size, tile)
    forward = np.concatenate([np.pad(from_input, ((0, 0), (start, size - tile - start))) for start in starts])
    return Scheme(
        forward, np.tile(from_kernel, (len(starts), 1))[:, None, None], np.kron(np.eye(len(starts)), to_output)
    )


def winograd_matrices(tile: int, taps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The output, kernel and input transforms, by evaluating polynomials at a few points and at infinity."""
    length = tile + taps - 1

    def evaluate(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS[: length - 1], terms, increasing=True), np.eye(terms)[-1]])

    return evaluate(tile).T, evaluate(taps), np.linalg.inv(evaluate(length)).T


def whole_line_matrices(length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Likewise for 3 taps on all of a short line, whose padding is zero and so is not read."""
    if length == 2:  # both outputs share the middle tap times the sum, so three products do for four
        to_output, from_input = [[1, 1, 0], [1, 0, 1]], [[1, 1], [0, 1], [1, 0]]
        return np.array(to_output), np.array([[0, 1, 0], [0, -1, 1], [1, -1, 0]]), np.array(from_input)
    output, kernel, padded_input = winograd_matrices(length, 3)
    return output, kernel, padded_input[:, 1:-1]
