"""MMD as a loss in any Flax model: teach a generator to match a distribution."""

import flax.linen as nn
import jax
import optax

from jaxfd import mk_mmd

generator = nn.Sequential([nn.Dense(32), nn.relu, nn.Dense(2)])
optimiser = optax.adam(1e-2)
real = 3 + 0.5 * jax.random.normal(jax.random.key(0), (200, 2))


@jax.jit
def step(params, state, key):
    noise = jax.random.normal(key, (128, 4))  # the two sets may differ in size
    loss, gradients = jax.value_and_grad(lambda p: mk_mmd(generator.apply(p, noise), real))(params)
    updates, state = optimiser.update(gradients, state)
    return optax.apply_updates(params, updates), state, loss


params = generator.init(jax.random.key(1), jax.numpy.zeros(4))
state = optimiser.init(params)
for key in jax.random.split(jax.random.key(2), 200):
    params, state, loss = step(params, state, key)
print(f"MMD after training: {loss:.3f}")
