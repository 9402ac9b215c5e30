"""70 steps that never wait for the device, and that donate all of their results."""

import functools

import jax
import jax.numpy as jnp


@jax.jit
def loss_of(weights, batch):
    return jnp.mean(jnp.tanh(jnp.tanh(batch @ weights) @ weights) ** 2)


@functools.partial(jax.jit, donate_argnums=0)
def train_step(weights, batch):
    return weights - 0.1 * jax.grad(loss_of)(weights, batch)


draw = jax.jit(jax.random.normal, static_argnums=1)
weights = draw(jax.random.PRNGKey(0), (256, 256))
assert isinstance(train_step, jax.stages.Wrapped)
print(train_step.__name__, train_step.lower(weights, weights).out_info.shape)
for step in range(70):
    batch = draw(jax.random.PRNGKey(step), (512, 256))
    weights = train_step(weights, batch)
print(float(loss_of(weights, batch)).hex())
