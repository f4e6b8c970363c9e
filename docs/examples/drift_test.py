"""Has today's data drifted from the reference?"""

import jax

from jaxfd import mmd_test

keys = jax.random.split(jax.random.key(0), 3)
reference = jax.random.normal(keys[0], (500, 8))
today = jax.random.normal(keys[1], (200, 8))

steady = mmd_test(keys[2], reference, today)
drifted = mmd_test(keys[2], reference, today + 0.3)
print(f"p = {steady.p_value:.3f} as it is, and {drifted.p_value:.3f} after a shift")
