"""An imported model's recipe and advice mean what they mean in its own library."""

import copy
import re
from dataclasses import replace

import numpy as np
import pytest
from needs import needs

import backscope as bs
from backscope.engine import specialising
from backscope.training.options import overridden

pytestmark = pytest.mark.filterwarnings("ignore:(Stochastic Optimizer|lbfgs|Got `batch_size`)")

ROWS, BATCH, STEPS = 120, 40, 15
RNG = np.random.default_rng(0)
X = RNG.normal(size=(ROWS, 3))
Y = np.tanh(X @ RNG.normal(size=(3, 10))) + 1
LABELS = np.digitize(X[:, 0], [0.5, 1.2])
DATA = bs.Data(X, Y)


def assert_alike(first, second, tolerance=1e-10):
    np.testing.assert_allclose(first.parameters, second.parameters, rtol=0, atol=tolerance)


# The two options and the two starts

SHAPE = bs.mlp([3, 5, 10], init="pytorch")
PLAIN = {"optimizer": "sgd", "learning_rate": 0.1, "steps": STEPS, "batch_size": 70}
BOTH = PLAIN | {"average_outputs": True, "decay_biases": False, "weight_decay": 0.1}


def test_averaging_the_outputs_divides_the_loss_and_the_steps():
    mean = bs.train(SHAPE, DATA, average_outputs=True, **PLAIN)
    total = bs.train(SHAPE, DATA, **PLAIN | {"learning_rate": 0.01})
    assert_alike(mean.network, total.network)
    assert mean.loss == pytest.approx(total.loss / 10)
    assert mean.task.constant_loss == pytest.approx(Y.var(axis=0).mean())


@pytest.mark.parametrize("weights", [None, "balanced"])
def test_a_softmaxs_cross_entropy_is_never_averaged(weights):
    first, second = (
        bs.train(
            bs.mlp([3, 5, 3]), bs.Data(X, LABELS), class_weight=weights, average_outputs=on, **PLAIN
        )
        for on in (False, True)
    )
    assert first.loss == second.loss


def test_both_options_are_explained_saved_scripted_and_swept(tmp_path, monkeypatch):
    run = bs.train(SHAPE, DATA, **BOTH)
    step = bs.explain(run, 1)
    np.testing.assert_allclose(step.layers[-1].delta, 2 * step.residuals / 700)
    assert all(words in str(step) for words in ("/ 700 ", "the 10 outputs", "For a bias, 0"))
    bs.save(bs.train(SHAPE, DATA, **BOTH | {"steps": 5}), tmp_path / "run.npz")
    assert bs.resume(bs.load(tmp_path / "run.npz"), STEPS - 5).loss == run.loss
    names = {}
    exec(bs.script(run), names)
    assert names["run"].loss == run.loss
    grid = bs.sweep(SHAPE, DATA, starts=20, **BOTH | {"weight_decay": [0.0, 0.1]})
    assert [grid.run(each).loss for each in (0, 39)] == grid.losses.flat[[0, 39]].tolist()
    monkeypatch.setattr(specialising, "_LONG", 0)
    monkeypatch.setattr(specialising, "_SMALL", np.inf)
    assert bs.train(SHAPE, DATA, **BOTH).loss == run.loss


@pytest.mark.parametrize(
    ("init", "activation"),
    [("pytorch", "tanh"), ("scikit-learn", "tanh"), ("scikit-learn", "sigmoid")],
)
def test_a_start_is_drawn_as_the_library_draws_it(init, activation):
    sizes = [3, 400, 300]
    data = bs.Data(X, np.tile(Y, 30))
    if init == "pytorch":
        torch = needs("torch")
        torch.manual_seed(0)
        theirs = bs.from_torch(torch.nn.Sequential(*map(torch.nn.Linear, sizes, sizes[1:])))
    else:
        named = activation.replace("sigmoid", "logistic")
        still = {"learning_rate_init": 1e-30, "max_iter": 1}
        model = regressor(hidden_layer_sizes=[400], activation=named, **still)
        theirs = bs.from_sklearn(model.fit(X, data.y))
    shape = bs.mlp(sizes, activation=activation, init=theirs.framework.init)
    ours = bs.train(shape, data, steps=0).network
    for own, real in zip(ours.weights + ours.biases, theirs.weights + theirs.biases, strict=True):
        assert np.abs(own).max() == pytest.approx(np.abs(real).max(), rel=0.03)
        assert own.std() == pytest.approx(real.std(), rel=0.12)


# PyTorch


def layers(outputs=10, bias=True):
    torch = needs("torch")
    torch.manual_seed(0)
    nn = torch.nn
    return nn.Sequential(nn.Linear(3, 5, bias=bias), nn.Tanh(), nn.Linear(5, outputs)).double()


def descend(model, optimizer, loss, y):
    torch = needs("torch")
    for step in range(STEPS):
        rows = slice(step * BATCH % ROWS, step * BATCH % ROWS + BATCH)
        optimizer.zero_grad()
        loss(model(torch.tensor(X[rows])), torch.as_tensor(y[rows])).backward()
        optimizer.step()
    return bs.from_torch(model)


def followed(network, y, **changes):
    options = {"steps": STEPS, "batch_size": BATCH, "shuffle": False}
    options = overridden(network.framework.options | options, changes)
    labels = {"classes": True} if "class_weight" in options else {}
    return bs.train(network, bs.Data(X, y, **labels), **options)


def by_kind(model, **of_biases):
    biases = {"params": [model[0].bias, model[2].bias], **of_biases}
    return [biases, {"params": [model[0].weight, model[2].weight]}]


def by_layer(model, **of_last):
    return [{"params": model[0].parameters()}, {"params": model[2].parameters(), **of_last}]


OPTIMIZERS = {
    "decay": lambda optim, model: optim.SGD(model.parameters(), 0.1, weight_decay=0.1),
    "decoupled": lambda optim, model: optim.Adam(
        model.parameters(), 0.01, weight_decay=3, decoupled_weight_decay=True
    ),
    "layer left out": lambda optim, model: optim.SGD(model[2].parameters(), 0.1, momentum=0.9),
    "slow group": lambda optim, model: optim.Adam(by_layer(model, lr=1e-7), 0.01),
    "spared biases": lambda optim, model: optim.SGD(
        by_kind(model, weight_decay=0), 0.1, weight_decay=0.5
    ),
    "spared by adamw": lambda optim, model: optim.AdamW(
        by_kind(model, weight_decay=0), 0.01, weight_decay=3
    ),
}


@pytest.mark.parametrize(
    ("optimizer", "loss", "bias"),
    [
        *((name, "MSELoss", True) for name in OPTIMIZERS),
        *(("decay", name, True) for name in ("L1Loss", "SmoothL1Loss", "BCEWithLogitsLoss")),
        ("decay", "CrossEntropyLoss", True),
        ("decay", "MSELoss", False),
    ],
)
def test_the_options_follow_pytorch(optimizer, loss, bias):
    torch = needs("torch")
    y = {"BCEWithLogitsLoss": 1.0 * (Y > 1), "CrossEntropyLoss": Y.argmax(axis=1)}.get(loss, Y)
    model, loss = layers(bias=bias), getattr(torch.nn, loss)()
    optimizer = OPTIMIZERS[optimizer](torch.optim, model)
    network = bs.from_torch(model, optimizer, loss)
    assert network.framework.left_out == ()
    run = followed(network, y)
    assert_alike(run.network, descend(model, optimizer, loss, y))
    assert run.loss == pytest.approx(loss(model(torch.tensor(X)), torch.tensor(y)).item())


def test_a_missing_bias_stays_frozen_when_all_are_switched_off():
    framework = bs.from_torch(layers(bias=False).requires_grad_(False)).framework
    assert framework.name == "PyTorch"
    assert framework.absent == framework.options["frozen"] == ("biases[0]",)
    assert framework.options["average_outputs"]
    assert framework.left_out == (
        "the optimizer (not given)",
        "the loss (not given)",
    )
    existing, every = (framework.worded({"frozen": each}, ROWS) for each in (framework.absent, ()))
    assert "requires_grad_(True)" in existing and "model.parameters()" in existing
    assert "bias=True" in every and "bias=True" not in existing


def scheduled(optim, model):
    optimizer = optim.SGD(model.parameters(), 0.2)
    scheduler = optim.lr_scheduler.CosineAnnealingLR(optimizer, 1)
    optimizer.step()
    scheduler.step()
    return optimizer


@pytest.mark.parametrize(
    ("make", "named", "instead"),
    [
        (lambda o, m: o.Adam(m.parameters(), betas=(0.5, 0.9)), "betas=(0.5, 0.9)", "(0.9, 0.999)"),
        (lambda o, m: o.Adam(m.parameters(), amsgrad=True), "amsgrad", "amsgrad=False"),
        (lambda o, m: o.RMSprop(m.parameters(), centered=True), "centered", "centered=False"),
        (lambda o, m: o.SGD(by_layer(m, weight_decay=1)), "a weight decay", "=1 in every group"),
        (lambda o, m: o.SGD(by_layer(m, momentum=0.5)), "a momentum", "momentum=0"),
        (lambda o, m: o.SGD(by_kind(m, lr=1)), "a rate that differs", "lr=0.001"),
        (lambda o, m: o.SGD(layers().parameters()), "the optimizer's", "model.parameters()"),
        (scheduled, "the scheduler that", "lr=0.1, no scheduler"),
    ],
)
def test_what_a_trial_cannot_follow_is_named_and_undone(make, named, instead):
    torch, model = needs("torch"), layers()
    framework = bs.from_torch(model, make(torch.optim, model), torch.nn.MSELoss()).framework
    assert [each[: len(named)] for each in framework.left_out] == [named]
    assert instead in framework.worded({}, ROWS)


def test_dropout_in_other_places_and_weights_by_output_are_named():
    torch = needs("torch")
    nn, (first, tanh, last) = torch.nn, layers()
    model = nn.Sequential(nn.Dropout(), first, nn.Dropout(), tanh, last, nn.Dropout())
    loss = nn.BCEWithLogitsLoss(pos_weight=torch.ones(10))
    assert bs.from_torch(model, loss=loss).framework.left_out[1:] == (
        "the loss's weights",
        "dropout on the inputs",
        "dropout before an activation",
        "dropout on the outputs",
    )


@pytest.mark.parametrize(
    ("optimizer", "changes", "words"),
    [
        ("decay", {}, "the same settings"),
        ("decay", {"optimizer": "adam"}, "torch.optim.Adam, lr=0.1, weight_decay=0.1"),
        ("slow group", {"optimizer": "adamw", "layer_rates": ()}, "weight_decay=0"),
        ("slow group", {"learning_rate": 0.1}, "lr=0.1 and 1e-06 for the layers in turn"),
        ("slow group", {"layer_rates": ()}, "lr=0.01, one lr for all parameter groups"),
        ("decoupled", {"momentum": 0.5}, "torch.optim.SGD, lr=0.01, momentum=0.5, weight_decay=3"),
        ("layer left out", {"momentum": 0.0}, "momentum=0"),
        ("spared biases", {"weight_decay": 0.01}, "weight_decay=0.01 on the weights only"),
        ("decay", {"dropout": 0.2}, "nn.Dropout(0.2) after each hidden activation"),
        ("decay", {"init": "pytorch"}, "another torch.manual_seed"),
        ("decay", {"init": "he"}, "kaiming_normal_ on each weight, and zero biases"),
        ("decay", {"init": "spread"}, None),
        ("decay", {"activation": "sigmoid(gain=0.1)"}, None),
        ("decay", {"class_weight": "balanced"}, None),
    ],
    ids=str,
)
def test_advice_in_pytorchs_words(optimizer, changes, words):
    torch, model = needs("torch"), layers()
    network = bs.from_torch(model, OPTIMIZERS[optimizer](torch.optim, model), torch.nn.MSELoss())
    told = network.framework.worded(changes, ROWS)
    assert told is None if words is None else told.endswith(words)


@pytest.mark.parametrize("outputs", [1, 3])
def test_balancing_the_classes_in_pytorch_gives_our_trial(outputs):
    torch, model = needs("torch"), layers(outputs)
    nn, optimizer = torch.nn, torch.optim.SGD(model.parameters(), 0.1)
    y = LABELS if outputs > 1 else 1.0 * (LABELS[:, None] > 0)
    loss = nn.CrossEntropyLoss() if outputs > 1 else nn.BCEWithLogitsLoss()
    network = bs.from_torch(model, optimizer, loss)
    code = network.framework.worded({"class_weight": "balanced"}, ROWS).split(": ")[1]
    torch.set_default_dtype(torch.float64)
    try:
        loss = eval(code, {"nn": nn, "y": torch.tensor(y)})
    finally:
        torch.set_default_dtype(torch.float32)
    trial, again = (
        followed(network, y, class_weight="balanced"),
        bs.from_torch(model, optimizer, loss),
    )
    assert_alike(trial.network, descend(model, optimizer, loss, y))
    assert_alike(trial.network, followed(again, y).network)


def test_pytorchs_scaling_survives_a_constant_column():
    torch, framework = needs("torch"), bs.from_torch(layers()).framework
    names = {"x": torch.tensor(np.c_[100 * X[:, 0], np.full(ROWS, 0.1)]).float()}
    code, rest = framework.worded({"scale": "inputs"}, ROWS).split(": ")[1].split(", keeping ")
    assert rest == "that mean and std for new rows"
    exec(code, names)
    np.testing.assert_allclose(names["x"].square().mean(0), [1, 0], atol=0.01)
    assert "targets" in framework.worded({"scale": True}, ROWS)


# scikit-learn

USUAL = {"hidden_layer_sizes": (5,), "max_iter": 5, "random_state": 0, "shuffle": False}


def regressor(**settings):
    return needs("sklearn.neural_network").MLPRegressor(**USUAL | settings)


def start_of(model, y):
    """The weights that it draws, which so low a rate leaves as they are."""
    still = {"solver": "sgd", "learning_rate_init": 1e-300, "max_iter": 1, "early_stopping": False}
    return bs.from_sklearn(needs("sklearn.base").clone(model).set_params(**still).fit(X, y))


def counting_updates(monkeypatch):
    solver, calls = needs("sklearn.neural_network._stochastic_optimizers").BaseOptimizer, []
    update = solver.update_params
    monkeypatch.setattr(solver, "update_params", lambda *given: calls.append(update(*given)))
    return calls


@pytest.mark.parametrize("y", [Y, LABELS, LABELS > 0], ids=["numbers", "labels", "yes-no"])
@pytest.mark.parametrize(("solver", "tolerance"), [("sgd", 1e-10), ("adam", 1e-4)])
def test_the_options_follow_scikit_learn(y, solver, tolerance):
    """Its Adam adds epsilon before it corrects the mean square, and ours after."""
    kind = getattr(needs("sklearn.neural_network"), "MLPRegressor" if y is Y else "MLPClassifier")
    model = kind(**USUAL, solver=solver, alpha=20, batch_size=BATCH, learning_rate_init=0.01)
    network = bs.from_sklearn(model.fit(X, y))
    unknown = [each for each in network.framework.left_out if "sample_weight" not in each]
    assert (network.framework.name, unknown) == ("scikit-learn", [])
    run = bs.train(start_of(model, y), bs.Data(X, y), **network.framework.options)
    assert_alike(run.network, network, tolerance)


def test_alpha_weighs_more_on_a_short_last_batch():
    slow = {"solver": "sgd", "momentum": 0, "learning_rate_init": 1e-4}
    model = regressor(alpha=50, batch_size=ROWS - 2, **slow).fit(X, Y)
    network, start = bs.from_sklearn(model), start_of(model, Y)
    run = bs.train(start, DATA, **network.framework.options)
    assert_alike(run.network, network, 0.01 * np.abs(network.parameters - start.parameters).max())


def in_calls(method, parts, times):
    def train(model):
        for part in parts * times:
            getattr(model, method)(X[part], Y[part])
        return model

    return train


WHOLE, HALVES = [slice(None)], [slice(60), slice(60, None)]
ONCE = in_calls("fit", WHOLE, 1)
WAYS = {
    "fit": ({"batch_size": 50}, ONCE),
    "tol": ({"max_iter": 99, "tol": 10, "batch_size": BATCH}, ONCE),
    "early stopping": ({"max_iter": 99, "tol": 10, "early_stopping": True}, ONCE),
    "warm start": ({"warm_start": True, "batch_size": BATCH}, in_calls("fit", WHOLE, 3)),
    "one partial fit": ({"batch_size": BATCH}, in_calls("partial_fit", WHOLE, 1)),
    "partial fits": ({}, in_calls("partial_fit", WHOLE, 7)),
    "chunks": ({"batch_size": 30}, in_calls("partial_fit", HALVES, 4)),
    "small chunks": ({}, in_calls("partial_fit", HALVES, 4)),
    "invscaling": ({"learning_rate": "invscaling"}, ONCE),
}


@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize("way", WAYS)
def test_the_steps_are_the_updates_that_it_made(way, solver, monkeypatch):
    updates, (settings, train) = counting_updates(monkeypatch), WAYS[way]
    options = bs.from_sklearn(train(regressor(solver=solver, **settings))).framework.options
    batch = {"early stopping": "full", "small chunks": 60}.get(
        way, settings.get("batch_size", ROWS)
    )
    assert (options["steps"], options["batch_size"]) == (len(updates), batch)


def test_adam_counts_the_updates_of_unequal_chunks(monkeypatch):
    updates, train = counting_updates(monkeypatch), in_calls("partial_fit", [slice(10), *WHOLE], 2)
    assert bs.from_sklearn(train(regressor(batch_size=30))).framework.options["steps"] == 10
    assert len(updates) == 10


def obeyed(model, told):
    """A new model, trained as the advice says."""
    keywords = told.removeprefix("in scikit-learn: ").split("; ")[0]
    fresh = needs("sklearn.base").clone(model)
    fresh.set_params(**eval(f"dict({keywords})") if "=" in keywords else {})
    if not (calls := re.search(r"(\d+) calls? of partial_fit, each on (\d*)", told)):
        return fresh.fit(X, Y)
    size = int(calls[2] or ROWS)
    for first in np.arange(int(calls[1])) * size % ROWS:
        fresh.partial_fit(X[first : first + size], Y[first : first + size])
    return fresh


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"learning_rate": 1e-7, "steps": 60},
        {"batch_size": 120, "weight_decay": 0.3},
        {"optimizer": "adam", "learning_rate": 0.01, "momentum": 0.0},
        {"optimizer": "sgd"},
    ],
    ids=str,
)
@pytest.mark.parametrize("way", [each for each in WAYS if each != "fit"])
def test_following_the_advice_in_scikit_learn_gives_our_trial(way, changes):
    settings, train = WAYS[way]
    model = train(regressor(solver="sgd", alpha=3, beta_1=0.5, **settings))
    framework = bs.from_sklearn(model).framework
    trial = bs.train(start_of(model, Y), DATA, **overridden(framework.options, changes))
    told = framework.worded(changes, ROWS)
    assert ("partial_fit" in told) == ("partial" in way or "chunks" in way)
    theirs = bs.from_sklearn(obeyed(model, told))
    assert theirs.framework.options["steps"] == trial.steps
    assert_alike(theirs, trial.network, 1e-4 if "adam" in changes.values() else 1e-6)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"early_stopping": True}, ("early_stopping",)),
        ({"solver": "sgd", "learning_rate": "adaptive"}, ("the adaptive rate",)),
        ({"beta_1": 0.5}, ("beta_1=0.5",)),
        ({"warm_start": True}, ("the solver's fresh start in each call of fit",)),
        (
            {"solver": "lbfgs", "alpha": 2},
            ("the lbfgs solver", "its stop at max_iter=5"),
        ),
    ],
    ids=str,
)
def test_what_is_left_out_of_scikit_learns_training(settings, named):
    assert bs.from_sklearn(regressor(**settings).fit(X, Y).fit(X, Y)).framework.left_out == named


def test_lbfgs_has_no_steps_until_the_advice_leaves_it():
    model = regressor(solver="lbfgs", hidden_layer_sizes=()).fit(X, Y)
    framework = bs.from_sklearn(model).framework
    assert not framework.options.keys() & {"optimizer", "learning_rate", "steps", "batch_size"}
    assert framework.worded({}, ROWS) == "in scikit-learn: the same settings"
    told = framework.worded({"hidden": (4,), "weight_decay": 0.1}, ROWS)
    assert told == "in scikit-learn: hidden_layer_sizes=(4,), activation='tanh', alpha=12"
    changes = {"optimizer": "adam", "learning_rate": 0.01, "batch_size": BATCH, "steps": 30}
    theirs = bs.from_sklearn(obeyed(model, framework.worded(changes, ROWS)))
    trial = bs.train(start_of(model, Y), DATA, shuffle=False, **framework.options | changes)
    assert_alike(theirs, trial.network, 1e-4)
    for impossible in (
        {"optimizer": "adamw"},
        {"dropout": 0.2},
        {"init": "he"},
        {"activation": "elu"},
    ):
        assert framework.worded(impossible, ROWS) is None
    assert framework.worded({"init": framework.init}, ROWS).endswith("another random_state")


def tools():
    return {
        "make_pipeline": needs("sklearn.pipeline").make_pipeline,
        "TransformedTargetRegressor": needs("sklearn.compose").TransformedTargetRegressor,
        "compute_sample_weight": needs("sklearn.utils.class_weight").compute_sample_weight,
        **vars(needs("sklearn.preprocessing")),
    }


def test_scikit_learns_scaling_is_ours_and_can_be_imported():
    x, y = np.c_[100 * X[:, :2], np.full(ROWS, 3.0)], 1_000 + 50 * Y
    model = regressor().fit(x, y)
    ours = bs.train(bs.mlp([3, 5, 10]), bs.Data(x, y), steps=0).network
    for scale in True, "inputs":
        code = bs.from_sklearn(model).framework.worded({"scale": scale}, ROWS).split(": ")[1]
        theirs = bs.from_sklearn(eval(code, tools() | {"model": copy.deepcopy(model)}).fit(x, y))
        np.testing.assert_allclose(*(each.x_scaling.to_training(x) for each in (theirs, ours)))
        wanted = ours.y_scaling.to_training(y) if scale is True else y
        np.testing.assert_allclose(theirs.y_scaling.to_training(y), wanted)


@pytest.mark.parametrize(
    "code",
    [
        "TransformedTargetRegressor(model)",
        "TransformedTargetRegressor(make_pipeline(MinMaxScaler(), model), transformer=scaler)",
        "make_pipeline(StandardScaler(), TransformedTargetRegressor(model, transformer=scaler))",
    ],
)
@pytest.mark.parametrize("scaler", ["StandardScaler", "MinMaxScaler"])
def test_scaled_targets_come_along(code, scaler):
    model = eval(code, tools() | {"model": regressor(), "scaler": tools()[scaler]()})
    with pytest.raises(bs.InputError, match="not been fitted"):
        bs.from_sklearn(model)
    for y in 50 * Y, 50 * Y[:, 0]:
        np.testing.assert_allclose(bs.from_sklearn(model.fit(X, y)).predict(X), model.predict(X))


def test_other_transformers_of_the_targets_are_refused():
    model = tools()["TransformedTargetRegressor"](regressor(), func=np.log, inverse_func=np.exp)
    with pytest.raises(bs.InputError, match="targets' FunctionTransformer, only a StandardScaler"):
        bs.from_sklearn(model.fit(X, Y))


def test_balancing_the_classes_in_scikit_learn_gives_our_trial():
    model = needs("sklearn.neural_network").MLPClassifier(**USUAL, solver="sgd", alpha=0)
    piped, changes = tools()["make_pipeline"](model).fit(X, LABELS), {"class_weight": "balanced"}
    framework = bs.from_sklearn(piped).framework
    assert replace(framework, route=None).worded(changes, ROWS) is None
    if framework.route is None:
        pytest.skip("this scikit-learn has no sample_weight")
    code = framework.worded(changes, ROWS).split(": ")[1].removesuffix(" in fit")
    theirs = bs.from_sklearn(piped.fit(X, LABELS, **eval(f"dict({code})", tools() | {"y": LABELS})))
    trial = bs.train(start_of(model, LABELS), bs.Data(X, LABELS), **framework.options | changes)
    assert_alike(theirs, trial.network)
