"""The gallery's trainability map beside JAX, in float64 on both cores."""

from timing import pin, race, show, times

pin(2)

import jax
import jax.numpy as jnp
import numpy as np

import backscope as bs

jax.config.update("jax_enable_x64", True)
N, SIDE, STEPS = 8, 512, 100
ROWS_AT_ONCE = 2  # of the map, for JAX: with many more its arrays would leave the cache

rng = np.random.default_rng(0)
START = rng.normal(0, (2 / N) ** 0.5, (N, N)), rng.normal(0, 1 / N, (1, N))
X, Y = rng.normal(size=(N * N + N, N)), rng.normal(size=(N * N + N, 1))
FIRST, SECOND = np.geomspace(0.1, 1e5, SIDE), np.geomspace(0.03, 3, SIDE)


def ours():
    rates = {"layer_rates[0]": FIRST, "layer_rates[1]": SECOND}
    descent = {"optimizer": "sgd", "learning_rate": 1, "batch_size": "full", "frozen": "biases"}
    return bs.sweep(bs.mlp(weights=START), bs.Data(X, Y), vary=rates, steps=STEPS, **descent).losses


def loss(weights):
    return jnp.mean((jnp.tanh(X @ weights[0].T) @ weights[1].T - Y) ** 2)


def trained(rates):
    def step(_, weights):
        return jax.tree.map(
            lambda w, g, rate: w - rate * g, weights, jax.grad(loss)(weights), rates
        )

    return loss(jax.lax.fori_loop(0, STEPS, step, START))


@jax.jit
def jax_map():
    rates = tuple(each.ravel() for each in jnp.meshgrid(FIRST, SECOND, indexing="ij"))
    return jax.lax.map(trained, rates, batch_size=ROWS_AT_ONCE * SIDE)


if __name__ == "__main__":
    maps = {}
    calls = lambda: maps.update(ours=ours()), lambda: maps.update(jax=np.asarray(jax_map()))
    (_, own), (_, theirs) = race(*calls, rounds=1)
    alike = np.mean((maps["ours"] < 1) == (maps["jax"] < 1))
    row = f"{own:.1f}", times(theirs / own), f"{alike:.1%}"
    show(
        "The trainability map", ["seconds", "JAX", "pixels on the same side of a loss of 1"], [row]
    )
