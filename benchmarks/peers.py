"""The same training in JAX, FANN, PyTorch and scikit-learn.

Each function takes a `Job` and returns a call that does its steps. Rows are taken in order, so
no peer pays for shuffling.
"""

import ctypes
import ctypes.util
import itertools
import warnings
from dataclasses import dataclass, replace

import numpy as np
from timing import blas_rate, race

import backscope as bs


@dataclass(frozen=True)
class Job:
    sizes: tuple[int, ...]
    activation: str  # "hinge" for a hinge network
    batch: int = 1
    optimizer: str = "sgd"
    rows: int = 512
    rate: float = 0.001
    precision: str = "float32"

    def __str__(self):
        batch = f", batch {self.batch:,}, {self.optimizer}" if self.batch > 1 else ""
        return f"{'-'.join(map(str, self.sizes))} {self.activation}{batch}"

    @property
    def output(self):
        return "sigmoid" if self.activation == "sigmoid" else "linear"

    @property
    def shape(self):
        if self.activation == "hinge":
            return bs.hinge(self.sizes[1], init="random")
        return bs.mlp(self.sizes, activation=self.activation, output=self.output, init="glorot")

    @property
    def options(self):
        own = {"learning_rate": self.rate, "optimizer": self.optimizer, "batch_size": self.batch}
        return own | {
            "loss": "squared",
            "shuffle": False,
            "scale": False,
            "precision": self.precision,
        }

    @property
    def multiply_adds(self):
        """In one step: forward, the gradient, and back through all but the first layer."""
        layers = [a * b for a, b in itertools.pairwise(self.sizes)]
        return self.batch * (3 * sum(layers) - layers[0])

    def data(self):
        rng = np.random.default_rng(7)
        x = rng.normal(size=(self.rows, self.sizes[0]))
        mix = rng.normal(size=(self.sizes[0], self.sizes[-1])) / np.sqrt(self.sizes[0])
        return bs.Data(x, 0.5 + 0.4 * np.sin(2 * x @ mix))


@dataclass(frozen=True)
class Contest:
    """Seconds for one update of one network."""

    job: Job
    ours: float
    jax: float

    @property
    def lead(self):
        return self.jax / self.ours

    @property
    def rate(self):
        """In GFLOP/s, and as a share of BLAS's."""
        ours = self.job.multiply_adds / self.ours
        return f"{2 * ours / 1e9:.0f} ({ours / blas_rate(self.job.precision):.0%})"


def beside_jax(job, passes, starts=1):
    """A contest in float32 and one in float64, each once both sides have shown the same losses."""
    for precision in "float32", "float64":
        own = replace(job, precision=precision)
        ours, theirs = _calls(own, job.rows // job.batch, starts)
        assert np.allclose(ours(), theirs(), rtol=1e-3), f"{own}: the losses differ"
        steps = passes * job.rows // job.batch
        results = race(*_calls(own, steps, starts), rounds=3)
        yield Contest(own, *(best / steps / starts for _, best in results))


def _calls(job, steps, starts):
    data, options = job.data(), job.options
    if starts == 1:
        start = bs.train(job.shape, data, steps=0, **options).network
        theirs = jax_training(job, data, [start], steps)
        return lambda: bs.train(start, data, steps=steps, **options).loss, theirs
    members = bs.sweep(job.shape, data, starts=starts, steps=0, **options).members
    theirs = jax_training(job, data, [members.task(i).start for i in range(starts)], steps)
    return lambda: bs.sweep(job.shape, data, starts=starts, steps=steps, **options).losses, theirs


def jax_training(job, data, networks, steps):
    """jit and scan, and vmap if there are several `networks`. The call returns the losses."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", job.precision == "float64")
    functions = {"sigmoid": jax.nn.sigmoid, "tanh": jnp.tanh, "linear": lambda net: net}
    hidden, output = functions.get(job.activation, jax.nn.relu), functions[job.output]

    def loss(parameters, x, y):
        if job.activation == "hinge":
            w, b, c = parameters
            return jnp.mean(((w * jax.nn.relu(x + b)).sum(-1, keepdims=True) + c - y) ** 2)
        for layer, (w, b) in enumerate(parameters, 1):
            x = (hidden if layer < len(parameters) else output)(x @ w + b)
        return jnp.mean(jnp.sum((x - y) ** 2, axis=-1))

    def sgd(parameters, batch):
        pulls = jax.grad(loss)(parameters, *batch)
        return jax.tree.map(lambda p, g: p - job.rate * g, parameters, pulls), None

    def adam(state, batch):
        parameters, mean, square, count = state
        pulls = jax.grad(loss)(parameters, *batch)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, pulls)
        square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, pulls)
        rate, unbias = job.rate / (1 - 0.9**count), (1 - 0.999**count) ** -0.5

        def moved(p, m, v):
            return p - rate * m / (jnp.sqrt(v) * unbias + 1e-8)

        return (jax.tree.map(moved, parameters, mean, square), mean, square, count + 1), None

    def train(parameters, x, y):
        lead = (-1, job.batch) if job.batch > 1 else (-1,)
        batches = [each.reshape(*lead, each.shape[1]) for each in (x, y)]
        zeros = jax.tree.map(jnp.zeros_like, parameters)
        step, state = (
            (sgd, parameters) if job.optimizer == "sgd" else (adam, (parameters, zeros, zeros, 1.0))
        )
        passes = steps // len(batches[0])
        state = jax.lax.fori_loop(0, passes, lambda _, s: jax.lax.scan(step, s, batches)[0], state)
        return loss(state if job.optimizer == "sgd" else state[0], x, y)

    def tree(network):
        if job.activation == "hinge":
            return network.weights[1][0], network.biases[0], network.biases[1]
        return [(w.T, b) for w, b in zip(network.weights, network.biases, strict=True)]

    if len(networks) == 1:
        start, compiled = jax.tree.map(jnp.asarray, tree(networks[0])), jax.jit(train)
    else:
        start = jax.tree.map(lambda *each: jnp.asarray(np.stack(each)), *map(tree, networks))
        compiled = jax.jit(jax.vmap(train, (0, None, None)))
    x, y = jnp.asarray(data.inputs), jnp.asarray(data.targets)
    return lambda: np.asarray(compiled(start, x, y))


def fann_training(job, data, steps):
    """Debian's libfann-dev. It has no ReLU, so a hinge network gets its clipped linear unit."""
    fann = ctypes.CDLL(ctypes.util.find_library("floatfann"))
    fann.fann_create_standard_array.restype = fann.fann_create_train.restype = ctypes.c_void_p
    sizes = (ctypes.c_uint * len(job.sizes))(*job.sizes)
    net = ctypes.c_void_p(fann.fann_create_standard_array(len(sizes), sizes))
    codes = {"linear": 0, "sigmoid": 3, "tanh": 5, "hinge": 12, "relu": 12}
    fann.fann_set_activation_function_hidden(net, codes[job.activation])
    fann.fann_set_activation_function_output(net, codes[job.output])
    fann.fann_set_training_algorithm(net, 0)  # one sample a step
    fann.fann_set_learning_rate(net, ctypes.c_float(job.rate))
    rows = ctypes.c_void_p(fann.fann_create_train(len(data), job.sizes[0], job.sizes[-1]))
    # The struct holds an error code, two pointers and three counts, and then the two tables.
    tables = ctypes.cast(rows.value + 40, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p)))
    for index, values in enumerate((data.inputs, data.targets)):
        floats = values.astype(np.float32)
        ctypes.memmove(tables[index][0], floats.ctypes.data, floats.nbytes)
    return lambda: fann.fann_train_on_data(net, rows, steps // len(data), 0, ctypes.c_float(0))


def torch_training(job, data, steps, compiled=False):
    import torch

    nn = torch.nn
    hidden = {"sigmoid": nn.Sigmoid, "tanh": nn.Tanh}.get(job.activation, nn.ReLU)
    layers = [
        each for pair in itertools.pairwise(job.sizes) for each in (nn.Linear(*pair), hidden())
    ]
    model = nn.Sequential(*layers[: None if job.output == "sigmoid" else -1])
    if job.optimizer == "sgd":
        stepper = torch.optim.SGD(model.parameters(), job.rate)
    else:
        stepper = torch.optim.Adam(model.parameters(), job.rate, fused=True)
    x, y = (torch.tensor(each).float().split(job.batch) for each in (data.inputs, data.targets))

    def loss(inputs, targets):
        return nn.functional.mse_loss(model(inputs), targets)

    if compiled:
        torch.compiler.reset()
        loss = torch.compile(loss, dynamic=False)

    def train():
        for inputs, targets in itertools.islice(itertools.cycle(zip(x, y, strict=True)), steps):
            stepper.zero_grad()
            loss(inputs, targets).backward()
            stepper.step()

    return train


def sklearn_training(job, data, steps):
    from sklearn.neural_network import MLPRegressor

    passes = steps * job.batch // len(data)
    model = MLPRegressor(
        hidden_layer_sizes=job.sizes[1:-1],
        activation={"sigmoid": "logistic", "hinge": "relu"}.get(job.activation, job.activation),
        solver=job.optimizer,
        batch_size=job.batch,
        learning_rate_init=job.rate,
        momentum=0,
        alpha=0,
        shuffle=False,
        max_iter=passes,
        n_iter_no_change=passes,
    )

    def train():
        with warnings.catch_warnings(action="ignore"):
            model.fit(data.inputs, data.targets.squeeze())

    return train
