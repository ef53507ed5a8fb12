"""Each activation, loss, optimizer, schedule and option: against PyTorch, and through every door.

A new record needs one line in `CASES`, and its counterpart in `pytorch_program`.
"""

import json
import math
import re
import shlex
from dataclasses import dataclass
from urllib.parse import urlencode

import numpy as np
import pytest
import twin
from needs import needs

import backscope as bs
from backscope.cli import main
from backscope.cli.diagnose import command_for
from backscope.engine import specialising
from backscope.lab import answers, settings
from backscope.methods import arithmetic
from backscope.methods.activations import ACTIVATIONS
from backscope.methods.losses import LOSSES
from backscope.methods.optimizers import OPTIMIZERS, Optimizer
from backscope.methods.records import records_of
from backscope.methods.schedules import SCHEDULES

STEPS, ROWS, BATCH = 12, 150, 70  # so a batch has two chunks, and the last of a pass is short


class Case:
    def __init__(self, activation="tanh", classes=0, **options):
        self.activation, self.classes, self.own = activation, classes, options
        usual = {"steps": STEPS, "batch_size": BATCH, "learning_rate": 0.02, "optimizer": "sgd"}
        self.options = usual | options
        self.sizes = [3, 6, 5, {0: 1, 2: 1, 3: 3}[classes]]
        rng = np.random.default_rng(0)
        x = rng.normal(0, 2, (ROWS, 3))
        y = x[:, 0] * x[:, 1] + rng.normal(size=ROWS)
        labels = np.digitize(y, [1.0, 4.0][: classes - 1])
        self.data = bs.Data(x, labels if classes else y, classes=bool(classes))

    def __str__(self):
        words = [f"{name}={value}" for name, value in self.own.items()]
        return " ".join([self.activation, *words, f"classes={self.classes}"])

    @property
    def shape(self):
        return bs.mlp(self.sizes, activation=self.activation, init="glorot")

    @property
    def start(self):
        output = {0: "linear", 2: "sigmoid", 3: "softmax"}[self.classes]
        return twin.random_network(self.sizes, self.activation, output)


EVERYTHING = {"dropout": 0.3, "l1": 0.01, "warmup": 3, "schedule": "cosine", "weight_decay": 0.1}
CASES = [
    *(Case(name) for name in ACTIVATIONS if name != "softmax"),
    Case("leaky-relu(0.3)"),
    Case("leaky-relu(-0.5)", optimizer="adam"),
    Case(loss="half-squared"),
    Case(loss="absolute"),
    Case(loss="huber"),
    Case(optimizer="adam", weight_decay=0.1),
    Case(optimizer="adamw"),
    Case(optimizer="adamw", weight_decay=0.5, frozen="biases[1]", layer_rates=[1, 0.5, 2]),
    *(Case(optimizer=name) for name in ("keras-adam", "keras-rmsprop", "sklearn-adam")),
    Case(optimizer="rmsprop"),
    Case(optimizer="rmsprop", momentum=0.7, weight_decay=0.1),
    Case(momentum=0.7),
    Case(momentum=0.7, nesterov=True, weight_decay=0.1),
    Case(l1=0.05),
    Case(l1=0.05, optimizer="adamw"),
    Case(dropout=0.4),
    Case("sigmoid", dropout=[0.0, 0.5], batch_size=1),
    Case(layer_rates=[1, 0.1, 0], batch_size=8),
    Case(layer_rates=[2, 1, 0.1], momentum=0.5),
    Case(halving=4),
    Case(schedule="cosine"),
    Case(schedule="cosine", schedule_steps=8, warmup=4, optimizer="adam"),
    Case(warmup=5),
    Case(classes=2, class_weight=[1, 4]),
    Case(classes=3, class_weight="balanced"),
    Case(classes=3, class_weight=[1, 5, 0.5], batch_size=7),
    Case(precision="float32"),
    Case("relu", 3, optimizer="adam", precision="float32", **EVERYTHING),
    Case("gelu", 3, optimizer="adamw", class_weight="balanced", **EVERYTHING),
]
every_case = pytest.mark.parametrize("case", CASES, ids=str)


def same(first, second):
    return np.array_equal(first.network.parameters, second.network.parameters)


@dataclass
class Program:
    model: object
    optimizer: object
    loss: object
    scheduler: object


def pytorch_program(case, precision="float64"):
    """What a PyTorch user would write for these options."""
    torch, options, start = needs("torch"), case.options, case.start
    floats = getattr(torch, precision)
    nn, optim, schedulers = torch.nn, torch.optim, torch.optim.lr_scheduler
    name, slope = re.fullmatch(r"([a-z-]+)\(?(.*?)\)?", case.activation).groups()
    activation = {
        "linear": nn.Identity,
        "relu": nn.ReLU,
        "leaky-relu": lambda: nn.LeakyReLU(float(slope or 0.01)),
        "elu": nn.ELU,
        "gelu": nn.GELU,
        "silu": nn.SiLU,
        "softplus": nn.Softplus,
        "sigmoid": nn.Sigmoid,
        "tanh": nn.Tanh,
        "sine": type("Sine", (nn.Module,), {"forward": lambda _, net: net.sin()}),
    }[name]
    linears, modules = [], []
    shares = np.broadcast_to(options.get("dropout", 0.0), 2).tolist()
    for weights, biases, share in zip(start.weights, start.biases, [*shares, 0], strict=True):
        linears.append(nn.Linear(*weights.shape[::-1]).to(floats))
        linears[-1].load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(biases)})
        modules += [linears[-1], activation(), nn.Dropout(share)]
    linears[1].bias.requires_grad_("frozen" not in options)

    kind = {"sgd": "SGD", "adam": "Adam", "adamw": "AdamW", "rmsprop": "RMSprop"}
    groups = [
        {"params": linear.parameters(), "lr": options["learning_rate"] * factor}
        for linear, factor in zip(linears, options.get("layer_rates", [1] * 3), strict=True)
    ]
    theirs = {
        key: options[key] for key in options.keys() & {"momentum", "nesterov", "weight_decay"}
    }
    optimizer = getattr(optim, kind[options["optimizer"]])(groups, **theirs)

    chain = []
    if "halving" in options:
        chain.append(schedulers.LambdaLR(optimizer, lambda done: 1 / (1 + done / 4)))
    if "schedule" in options:
        chain.append(schedulers.CosineAnnealingLR(optimizer, options.get("schedule_steps", STEPS)))
    if warmup := options.get("warmup"):
        chain.append(schedulers.LinearLR(optimizer, 1 / warmup, total_iters=warmup - 1))

    weight = options.get("class_weight")
    if weight == "balanced":
        weight = ROWS / (case.classes * np.bincount(case.data.y.astype(int)))
    weight = weight if weight is None else torch.tensor(weight).to(floats)
    if case.classes == 2:
        loss = nn.BCEWithLogitsLoss(pos_weight=weight[1])
    elif case.classes:
        loss = nn.CrossEntropyLoss(weight)
    else:
        loss = {
            "squared": nn.MSELoss(),
            "half-squared": lambda out, y: nn.functional.mse_loss(out, y) / 2,
            "absolute": nn.L1Loss(),
            "huber": nn.HuberLoss(),
        }[options.get("loss", "squared")]
    scheduler = schedulers.ChainedScheduler(chain) if chain else None
    return Program(nn.Sequential(*modules[:-2]), optimizer, loss, scheduler)


def pytorch_loss(program, case, rows, masks):
    """PyTorch draws other masks, so it is given those that `explain` shows."""
    torch, masks = needs("torch"), iter(masks)
    floats = next(program.model.parameters()).dtype
    out, y = torch.tensor(case.data.x[rows]).to(floats), torch.tensor(case.data.y[rows])
    for module in program.model:
        if not isinstance(module, torch.nn.Dropout):
            out = module(out)
        elif (mask := next(masks, None)) is not None:
            out = out * torch.tensor(mask > 0) / (1 - module.p)
    return program.loss(out, y.long() if case.classes == 3 else y.to(floats).reshape(-1, 1))


def test_every_record_has_a_case():
    recipes = [bs.train(case.start, case.data, **case.options).recipe for case in CASES]
    assert {each.update_rule for each in recipes} == set(OPTIMIZERS)
    assert {each.loss for each in recipes} == set(LOSSES)
    assert {each.rate_schedule.name for each in recipes} == set(SCHEDULES)


def test_a_record_that_lacks_a_part_is_refused():
    class Kind:
        __annotations__ = Optimizer.__annotations__

    class Forgetful(Kind):
        name = "forgetful"

    with pytest.raises(TypeError, match="Forgetful lacks torch, keras, averages"):
        records_of(Kind)


_NOT_IN_PYTORCH = "keras-", "sklearn-"  # test_watch.py follows their own libraries' steps


@pytest.mark.parametrize(("precision", "close"), [("float64", 1e-9), ("float32", 2e-5)])
@pytest.mark.parametrize(
    "case", [e for e in CASES if not any(word in str(e) for word in _NOT_IN_PYTORCH)], ids=str
)
def test_every_step_matches_pytorch(case, precision, close):
    run = bs.train(case.start, case.data, **case.options | {"precision": precision})
    program = pytorch_program(case, precision)
    parameters = list(program.model.parameters())
    for step in range(1, STEPS + 1):
        told = bs.explain(run, step)
        program.optimizer.zero_grad()
        pytorch_loss(program, case, told.rows, [each.kept for each in told.layers]).backward()
        pulls = told.before.shape.split(told.pull)
        for ours, theirs in zip(pulls[0], parameters[::2], strict=True):
            np.testing.assert_allclose(ours, -theirs.grad, rtol=close, atol=close)
        (case.options.get("l1", 0) * sum(each.abs().sum() for each in parameters)).backward()
        program.optimizer.step()
        if program.scheduler:
            program.scheduler.step()
        network = run.at(step)
        ours = [
            part for layer in zip(network.weights, network.biases, strict=True) for part in layer
        ]
        for values, theirs in zip(ours, parameters, strict=True):
            np.testing.assert_allclose(values, theirs.detach(), rtol=0, atol=close)
    assert run.loss == pytest.approx(pytorch_loss(program, case, slice(None), []).item(), rel=close)
    assert (run.states == run.states.astype(np.float32)).all() == (precision == "float32")


@every_case
def test_a_run_replays_resumes_and_reopens(case, tmp_path):
    length = {"schedule_steps": 300} if "schedule" in case.own else {}
    whole = bs.train(case.shape, case.data, **case.options | length | {"steps": 300})
    part = bs.train(case.shape, case.data, **case.options | length | {"steps": 131})
    np.testing.assert_array_equal(whole.at(131).parameters, part.network.parameters)
    bs.save(part, tmp_path / "run.npz")
    opened = bs.load(tmp_path / "run.npz")
    assert opened.recipe == part.recipe and same(bs.resume(opened, 169), whole)
    names = {}
    exec(bs.script(part), names)
    assert same(bs.resume(names["run"], 169), whole)


@every_case
def test_a_sweep_trains_what_train_would(case):
    options = case.options | {"learning_rate": [0.01, 0.02]}
    grid = bs.sweep(case.shape, case.data, starts=20, **options)
    for member in 0, 17, 39:
        run = grid.run(member)
        assert run.loss == grid.losses.flat[member]
        again = {name: getattr(run.recipe, name) for name in ("learning_rate", "order_seed")}
        assert same(run, bs.train(run.start, case.data, **options | again))


def test_a_sweep_compares_dropout_and_l1():
    case = Case("gelu")
    vary = {"dropout": [0, 0.5], "l1": [0, 0.1]}
    grid = bs.sweep(case.shape, case.data, starts=9, vary=vary, **case.options)
    runs = [grid.run(member) for member in range(0, 36, 9)]
    assert [run.loss for run in runs] == grid.losses.ravel()[::9].tolist()
    assert len({(run.recipe.dropout, run.recipe.l1) for run in runs}) == 4


def test_a_specialised_kernel_gives_the_same_bits(monkeypatch):
    case = CASES[-1]
    general = bs.train(case.shape, case.data, **case.options)
    monkeypatch.setattr(specialising, "_LONG", 0)
    monkeypatch.setattr(specialising, "_SMALL", math.inf)
    assert same(bs.train(case.shape, case.data, **case.options), general)


@every_case
def test_the_command_and_the_lab_take_it(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = np.column_stack([case.data.x, case.data.y])
    np.savetxt("t.csv", table, "%.17g", ",", header="a,b,c,y", comments="")
    run = bs.train(case.shape, bs.read("t.csv", classes=bool(case.classes)), **case.options)
    assert main([*shlex.split(command_for(run, None))[1:], "--out", "o", "--no-pictures"]) == 0
    assert same(bs.load("o/run.npz"), run)

    typed = {n: re.sub(r"^\[(.*)\]$", r"\1", str(v)).lower() for n, v in case.options.items()}
    if not case.classes:
        address = urlencode(
            {"formula": "x1*x2", "hidden": "6,5", "activation": case.activation} | typed
        )
        json.dumps(answers.view(address), allow_nan=False)
        in_lab = settings.run_of(settings.parsed(address))
        assert same(in_lab, bs.train(in_lab.start, in_lab.data, **case.options))


@pytest.mark.parametrize("case", [each for each in CASES if not each.own], ids=str)
def test_an_activation_is_exported(case):
    torch, runtime = needs("torch"), needs("onnxruntime")
    network, x = case.start, case.data.x * np.geomspace(1e-3, 1e4, ROWS)[:, None]
    expected = pytorch_program(case).model(torch.tensor(x)).detach().numpy()
    session = runtime.InferenceSession(bs.to_onnx(network).SerializeToString())
    layers = bs.to_dict(network)["layers"]
    columns = {key: [layer[key] for layer in layers] for key in ("weights", "biases")}
    for found in (
        network.predict(x),
        bs.mlp(**columns, activation=layers[0]["activation"]).predict(x),
        session.run(None, {"x": x})[0],
        bs.to_torch(network)(torch.tensor(x)).detach(),
    ):
        np.testing.assert_allclose(found.reshape(-1, 1), expected, rtol=1e-9, atol=1e-11)


_OURS_ALONE = "sine", "half-squared", "halving", "l1", *_NOT_IN_PYTORCH


@pytest.mark.parametrize(
    "case", [each for each in CASES if not any(word in str(each) for word in _OURS_ALONE)], ids=str
)
def test_a_pytorch_program_is_imported_with_its_training(case):
    network = bs.from_torch(**vars(pytorch_program(case)))
    rest = {
        name: case.options[name]
        for name in case.options.keys() & {"steps", "batch_size", "precision"}
    }
    imported = bs.train(network, case.data, **network.framework.options | rest)
    direct = bs.train(case.start, case.data, **case.options)
    np.testing.assert_allclose(imported.network.parameters, direct.network.parameters, atol=1e-12)


@every_case
def test_it_is_told_and_diagnosed(case):
    run = bs.train(case.shape, case.data, **case.options | {"steps": 100})
    assert "nan" not in f"{bs.explain(run, 7)} {bs.story(run)} {bs.diagnose(run)}"


def test_dropout_drops_its_share_anew_for_each_row_unit_layer_step_and_seed():
    data, shape = twin.random_data(1000, 2, 1), bs.mlp([2, 50, 50, 1])
    options = {"dropout": 0.3, "steps": 2, "batch_size": "full"}
    runs = [bs.train(shape, data, seed=seed, **options) for seed in (0, 1)]
    told = [bs.explain(run, step) for run in runs for step in (1, 2)]
    masks = np.array([layer.kept for each in told for layer in each.layers[:2]])
    assert set(masks.flat) == {0, 1 / 0.7}
    np.testing.assert_allclose((masks == 0).mean(axis=(1, 2)), 0.3, atol=0.01)
    for axis, count in enumerate(masks.shape):
        alike = np.corrcoef(np.moveaxis(masks, axis, 0).reshape(count, -1)) - np.eye(count)
        assert np.abs(alike).max() < 6 * (count / masks.size) ** 0.5


def test_our_own_series_keep_their_digits():
    x = np.linspace(-37, 9, 2001)
    chances = [math.erfc(-each / 2**0.5) / 2 for each in x]
    np.testing.assert_allclose(arithmetic.normal(x)[0], chances, rtol=1e-12)
    small = np.geomspace(1e-300, 1, 2001)
    np.testing.assert_allclose(arithmetic.log1p(small), np.log1p(small), rtol=1e-15)


@pytest.mark.parametrize("name", ["squared", "absolute", "huber"])
def test_no_constant_beats_the_best_constant(name):
    y = np.random.default_rng(0).lognormal(0, 1.5, (101, 1))
    best, loss = LOSSES[name].best_constant(y, None), LOSSES[name]
    costs = [loss.cost(y, each, each).mean() for each in np.linspace(0, 5, 5001)]
    assert loss.cost(y, best, best).mean() <= min(costs) + 1e-12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nesterov": True}, "give momentum too"),
        ({"optimizer": "rmsprop", "momentum": 0.5, "nesterov": True}, "goes with the sgd"),
        ({"optimizer": "adamw", "momentum": 0.5}, "sgd or rmsprop"),
        ({"dropout": 1}, "dropout"),
        ({"dropout": [0.1, 0.2, 0.3]}, "2 hidden layers"),
        ({"layer_rates": [1, 1]}, "3 layers"),
        ({"layer_rates": [1, -1, 1]}, "layer's rate"),
        ({"layer_rates": {0: 1, 1: 0.1, 2: 1}}, "in a list"),
        ({"dropout": {0: 0.5}}, "in a list"),
        ({"schedule_steps": 5}, "such as cosine"),
        ({"l1": -1}, "l1"),
        ({"schedule": "cosine"}, "give steps or passes"),
        ({"schedule": "cosin"}, "cosine"),
        ({"class_weight": "even"}, "balanced"),
        ({"class_weight": [1, 2]}, "each of 0, 1 and 2"),
        ({"class_weight": {7: 2}}, "7"),
    ],
    ids=str,
)
def test_options_that_make_no_sense_are_refused(options, message):
    case = Case(classes=3)
    with pytest.raises(bs.InputError, match=message):
        bs.train(case.shape, case.data, **options)


WAVY, SURFACE = bs.sample("abs(x - 2) + sin(2*x)"), bs.sample("sin(x1) * x2")


@pytest.mark.parametrize(
    "options",
    [{"l1": 0.1}, {"dropout": 0.8}, {"layer_rates": [0, 1]}, {"l1": 0.1, "weight_decay": 0.5}],
    ids=str,
)
def test_the_doctor_blames_and_lifts_an_option_that_holds_a_run_back(options):
    cure = bs.repair(bs.train(bs.mlp([2, 16, 1]), SURFACE, steps=3_000, **options))
    assert options.keys() <= cure.diagnosis.findings[0].evidence.keys()
    assert cure.repaired and not any(getattr(cure.run.recipe, name) for name in options)


@pytest.mark.parametrize("schedule", ["cosine", "constant"])
def test_a_repair_can_replace_a_schedule_and_names_its_true_steps(schedule):
    cure = bs.repair(
        bs.train(bs.mlp([1, 1, 1]), bs.sample("sin(5*x)"), schedule=schedule, steps=500)
    )
    assert cure.run.loss < cure.before.loss
    assert set(re.findall(r"[\d,]+(?= steps)", cure.advice)) <= {f"{cure.run.steps:,}"}


@pytest.mark.parametrize(
    "options", [{"l1": 0.01}, {"dropout": 0.1}, {"weight_decay": 0.1}], ids=str
)
def test_a_default_hinge_network_really_is_regularised(options):
    plain, run = (bs.train(bs.hinge(5), WAVY, **each) for each in ({}, options))
    assert run.recipe.learning_rate > 1e-3 and run.steps > 100
    assert np.abs(run.network.weights[1]).sum() < 0.9 * np.abs(plain.network.weights[1]).sum()


def test_a_repair_does_not_hide_a_regulariser_behind_a_tiny_rate():
    cure = bs.repair(bs.train(bs.hinge(5), WAVY, l1=0.1, steps=2_000))
    assert cure.repaired and cure.run.recipe.l1 == 0


def test_a_schedule_is_followed_to_its_end_and_no_further():
    options = {"schedule": "cosine", "schedule_steps": 200, "learning_rate": 0.01}
    whole, part = (bs.train(bs.hinge(2), WAVY, steps=steps, **options) for steps in (None, 50))
    assert whole.steps == 200 and same(bs.resume(part), whole)
    with pytest.raises(bs.InputError, match="schedule has ended"):
        bs.resume(whole)


def test_a_pytorch_scheduler_that_steps_once_a_pass_and_a_layer_left_out():
    torch = needs("torch")
    model = torch.nn.Sequential(torch.nn.Linear(1, 2), torch.nn.GELU(), torch.nn.Linear(2, 1))
    optimizer = torch.optim.Adam(model[2].parameters(), 0.02)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 4)
    for _ in range(4):
        for _ in range(5):
            model(torch.ones(1)).backward()
            optimizer.step()
        scheduler.step()
    options = bs.from_torch(model, optimizer, scheduler=scheduler).framework.options
    assert (options["learning_rate"], options["schedule_steps"]) == (0.02, 20)
    assert options["frozen"] == ("weights[0]", "biases[0]")
    assert bs.from_torch(model, optimizer).framework.options["learning_rate"] == 0.01


def test_what_is_no_activation_is_refused():
    with pytest.raises(bs.InputError, match="leaky-relu"):
        bs.mlp([2, 4, 1], activation=bs.leaky_relu)
