"""Advice for an imported model, followed to the letter in its own library, on fresh rows."""

import ast
import re
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from needs import needs

import backscope as bs

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*Maximum iterations", "ignore:.*failed to converge", "ignore:Using a target size"
)

GOOD = 0.9  # R^2 on fresh rows, of about 0.99 that the noise allows
NUMBER = r"\d[\d.]*(?:e[+-]\d+)?"


def curved(rng, rows):
    x = rng.normal(size=(rows, 3))
    noise = 0.1 * rng.normal(size=(rows, 1))
    return x, np.sin(1.5 * x[:, :1]) + 0.7 * x[:, 1:2] * x[:, 2:] + noise


def shifted(rng, rows):
    x, y = curved(rng, rows)
    return x, y + 3


def raw(rng, rows):
    """Far from 1, and with a constant column."""
    x, y = curved(rng, rows)
    return np.c_[x * [1000, 50, 1] + [5000, 200, 0], np.full(rows, 7.3)], 300 * y + 2000


def raw_shares(rng, rows):
    x, y = curved(rng, rows)
    return x * [1000, 50, 1] + [5000, 200, 0], 1 / (1 + np.exp(-y))


def ten_outputs(rng, rows):
    x = rng.normal(size=(rows, 3))
    mixed = x @ np.random.default_rng(9).normal(size=(3, 10))
    return x, np.tanh(mixed) + 0.05 * rng.normal(size=(rows, 10))


def rare(rng, rows):
    x = rng.normal(size=(rows, 3))
    return x, 1.0 * (x[:, :1] + x[:, 1:2] + rng.normal(size=(rows, 1)) > 3)


def own_and_fresh(source, rows):
    return *source(np.random.default_rng(0), rows), *source(np.random.default_rng(1), 4000)


def r2(predicted, y):
    return 1 - np.mean((predicted - y) ** 2) / y.var(axis=0).mean()


def balanced_accuracy(said, y):
    return (said[y == 1].mean() + 1 - said[y == 0].mean()) / 2


@dataclass
class Trained:
    network: bs.Network
    data: bs.Data
    score: float  # on fresh rows, from the library's own predictions
    told: dict = field(default_factory=dict)

    def diagnose(self):
        return bs.diagnose(self.network, self.data, **self.told)

    def repair(self):
        return bs.repair(self.network, self.data, **self.told)


@dataclass(frozen=True)
class Torch:
    """An ordinary program, which trains well unless something is changed."""

    source: object = curved
    rows: int = 400
    width: int = 32
    activation: str = "Tanh"
    ending: str = "Identity"
    bias: bool = True
    dropout: float = 0.0
    optimizer: str = "Adam"
    settings: dict = field(default_factory=dict)
    first_layer: str = "trained"  # or "left out", or "starved"
    loss: str = "nn.MSELoss()"
    steps: int = 600
    batch: int | None = None
    cosine: str = ""  # "given" to from_torch, or "kept" from it
    slip: str = ""
    scaling: str = ""  # code that standardises x
    scales_targets: bool = False
    seed: int = 0
    tells: bool = True

    def train(self):
        torch = needs("torch")
        nn = torch.nn
        x, y, new_x, new_y = (
            torch.tensor(a).float() for a in own_and_fresh(self.source, self.rows)
        )
        if self.scaling:
            new_x = (new_x - x.mean(0)) / x.std(0).where(x.std(0) > 0, 1)
            x = eval(self.scaling, {"x": x})
        if self.scales_targets:
            y, new_y = eval(self.scaling, {"x": y}), (new_y - y.mean(0)) / y.std(0)
        torch.manual_seed(self.seed)
        first = nn.Linear(x.shape[1], self.width, bias=self.bias)
        last = nn.Linear(self.width, y.shape[1], bias=self.bias)
        between = getattr(nn, self.activation)(), nn.Dropout(self.dropout)
        model = nn.Sequential(first, *between, last, getattr(nn, self.ending)())
        parameters = {
            "trained": model.parameters(),
            "left out": last.parameters(),
            "starved": [{"params": first.parameters(), "lr": 1e-7}, {"params": last.parameters()}],
        }[self.first_layer]
        optimizer = getattr(torch.optim, self.optimizer)(parameters, **{"lr": 0.01} | self.settings)
        loss, scheduler = eval(self.loss, {"nn": nn, "y": y}), None
        if self.cosine:
            scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self.steps)
        batches = []
        for _ in range(self.steps):
            batches = batches or list(torch.randperm(len(x)).split(self.batch or len(x)))
            rows = batches.pop(0)
            if self.slip != "no zero_grad":
                optimizer.zero_grad()
            loss(model(x[rows]), y[rows, 0] if self.slip == "broadcast" else y[rows]).backward()
            if self.slip != "no step":
                optimizer.step()
            if scheduler:
                scheduler.step()
        predicted, new_y = model.eval()(new_x).detach().numpy(), new_y.numpy()
        labels = self.source is rare
        return Trained(
            bs.from_torch(model, optimizer, loss, scheduler if self.cosine == "given" else None),
            bs.Data(x.numpy(), y.numpy()),
            balanced_accuracy(predicted > 0, new_y) if labels else r2(predicted, new_y),
            {"steps": self.steps, "batch_size": self.batch or "full"} if self.tells else {},
        )

    def following(self, advice):
        """As a reader would, from nothing but the words."""
        words = advice.partition("(in PyTorch: ")[2]
        assert words, advice
        readings = {
            r"torch\.optim\.(\w+)": lambda name: {"optimizer": name},
            r"batch_size=(\d+)": lambda size: {"batch": int(size)},
            r"all the rows in each batch": lambda: {"batch": None},
            r"([\d,]+) calls of": lambda calls: {"steps": int(calls.replace(",", ""))},
            r"no nn\.Dropout": lambda: {"dropout": 0.0},
            r"nn\.Dropout\((.*?)\)": lambda share: {"dropout": float(share)},
            r"out_features \[(\d+)\]": lambda width: {"width": int(width)},
            r"nn\.(\w+)\(\) between": lambda name: {"activation": name},
            r"no activation after the last": lambda: {"ending": "Identity"},
            r"bias=True": lambda: {"bias": True},
            r"one lr for all|model\.parameters\(\)": lambda: {"first_layer": "trained"},
            r"no scheduler": lambda: {"cosine": ""},
            r"another torch\.manual_seed": lambda: {"seed": self.seed + 1},
            r"x = (.*?, 1\))": lambda code: {"scaling": code},
            r"likewise for numeric targets": lambda: {"scales_targets": True},
            r"(nn\.BCEWithLogitsLoss\(.*y\.mean\(\)\))": lambda code: {"loss": code},
        }
        changes = {}
        for pattern, reading in readings.items():
            if found := re.search(pattern, words):
                changes |= reading(*found.groups())
        named = re.findall(rf"\b(lr|momentum|weight_decay)=({NUMBER})", words)
        kept = {} if "optimizer" in changes else self.settings
        return replace(self, settings=kept | {key: float(each) for key, each in named}, **changes)


@dataclass(frozen=True)
class Scikit:
    settings: dict = field(default_factory=dict)
    source: object = curved
    rows: int = 400
    calls: int = 1
    chunk: int | None = None  # the rows in a call of partial_fit
    wrapping: str = "model"
    weighs: bool = False

    def train(self):
        networks = needs("sklearn.neural_network")
        x, y, new_x, new_y = own_and_fresh(self.source, self.rows)
        y, new_y, labels = y[:, 0], new_y[:, 0], self.source is rare
        kind = networks.MLPClassifier if labels else networks.MLPRegressor
        names = {"model": kind(**{"hidden_layer_sizes": (32,), "random_state": 0} | self.settings)}
        for module in "compose", "pipeline", "preprocessing":
            names |= vars(needs(f"sklearn.{module}"))
        model = eval(self.wrapping, names)
        weights = needs("sklearn.utils.class_weight").compute_sample_weight
        for call in range(self.calls):
            if self.chunk:
                rows = (call * self.chunk + np.arange(self.chunk)) % len(x)
                model.partial_fit(x[rows], y[rows])
            else:
                model.fit(x, y, **{"sample_weight": weights("balanced", y)} if self.weighs else {})
        score = (balanced_accuracy if labels else r2)(model.predict(new_x), new_y)
        return Trained(bs.from_sklearn(model), bs.Data(x, y), score)

    def following(self, advice):
        words = advice.partition("(in scikit-learn: ")[2]
        assert words, advice
        named = re.findall(rf"(\w+)=(\([\d, ]*\)|'\w+'|True|False|{NUMBER})", words)
        settings = self.settings | {key: ast.literal_eval(each) for key, each in named}
        if "another random_state" in words:
            settings["random_state"] = 1
        changes = {"calls": 1} if "one call of fit" in words else {}
        plain = words.replace(",", "").replace("all the", str(self.rows))
        if found := re.search(r"(\d+) calls? of partial_fit each on (\d+) rows", plain):
            changes |= {"calls": int(found[1]), "chunk": int(found[2])}
        if found := re.search(r"TransformedT.*=StandardScaler\(\)\)|make_pipeline.*model\)", words):
            changes["wrapping"] = found[0]
        return replace(self, settings=settings, weighs="sample_weight=" in words, **changes)


BRISK = {"learning_rate_init": 0.01, "max_iter": 500}
SCALED = "TransformedTargetRegressor(make_pipeline({}(), model), transformer=StandardScaler())"
SLOW = "rate-too-low", "unfinished"
GOOD_PROGRAMS = {
    "adam, not told its batches": Torch(batch=32, steps=1500, settings={"lr": 0.005}, tells=False),
    "ten outputs": Torch(ten_outputs, optimizer="SGD", settings={"lr": 1.0}, steps=1000),
    "cosine not given": Torch(cosine="kept", settings={"lr": 0.03}),
    "fit": Scikit(BRISK),
    "lbfgs": Scikit({"solver": "lbfgs", "alpha": 0.1}),
    "scaled": Scikit(BRISK, raw, wrapping=SCALED.format("StandardScaler")),
}
FAULTS = {
    "dropout": (Torch(dropout=0.9, tells=False), "over-regularised"),
    "adamw": (Torch(optimizer="AdamW", settings={"weight_decay": 3}), "over-regularised"),
    "layer left out": (Torch(first_layer="left out"), "untrained-parameters"),
    "starved group": (Torch(first_layer="starved"), "untrained-parameters"),
    "ten outputs": (Torch(ten_outputs, optimizer="SGD", settings={"lr": 0.003}), "rate-too-low"),
    "cosine": (Torch(cosine="given", settings={"lr": 1e-4}), "rate-too-low"),
    "cosine not given": (Torch(cosine="kept", settings={"lr": 1e-4}), "rate-too-low"),
    "no biases": (Torch(bias=False), "too-small"),
    "sgd too fast": (Torch(optimizer="SGD", settings={"lr": 2.0}), "rate-too-high"),
    "raw": (Torch(raw), "unscaled-data"),
    "raw inputs to a sigmoid": (Torch(raw_shares, ending="Sigmoid"), "unscaled-data"),
    "sigmoid output": (Torch(ending="Sigmoid"), "unreachable-targets"),
    "alpha": (Scikit(BRISK | {"alpha": 30}, shifted), "over-regularised"),
    "partial_fit": (Scikit(calls=20, chunk=400), *SLOW),
    "warm_start": (Scikit({"warm_start": True, "max_iter": 5}, calls=6), *SLOW),
    "lbfgs, narrow": (Scikit({"solver": "lbfgs", "hidden_layer_sizes": (2,)}), "too-small"),
    "lbfgs, alpha": (Scikit({"solver": "lbfgs", "alpha": 100}), "over-regularised"),
    "raw fit": (Scikit(BRISK, raw), "unscaled-data"),
    "no biases, targets about 3": (Torch(shifted, bias=False), "too-small"),
    "adam kills its units": (
        Torch(activation="ReLU", settings={"lr": 1.0}, batch=32, steps=1000),
        "rate-too-high",
    ),
}
SLIPS = "no zero_grad", "no step", "broadcast"


@pytest.mark.parametrize("name", GOOD_PROGRAMS)
def test_a_good_model_is_healthy(name):
    trained = GOOD_PROGRAMS[name].train()
    assert trained.score > GOOD
    assert trained.diagnose().kinds == ()


@pytest.mark.parametrize("name", FAULTS)
def test_the_cause_comes_first_and_its_advice_works(name):
    program, *causes = FAULTS[name]
    trained = program.train()
    assert not trained.score > GOOD  # it may be NaN
    first = trained.diagnose().findings[0]
    assert first.kind in causes
    assert not re.search(r"same start|rate of 0 |unfreeze biases|\bgain", str(first))
    assert program.following(first.advice).train().score > GOOD


@pytest.mark.parametrize("name", ["layer left out", "raw fit"])
def test_a_repair_gives_a_model_that_is_good_and_healthy(name):
    program = FAULTS[name][0]
    cure = program.train().repair()
    assert cure.repaired and not cure.trials[0].works
    after = program.following(cure.advice).train()
    assert after.score > GOOD
    assert after.diagnose().healthy


def test_decoupled_decay_is_read_as_adamw():
    decoupled = Torch(settings={"weight_decay": 3, "decoupled_weight_decay": True})
    ours, adamw = (replace(each, steps=1).train() for each in (decoupled, FAULTS["adamw"][0]))
    assert ours.network.framework.options == adamw.network.framework.options


def test_balanced_weights_in_pytorch_find_the_rare_class():
    loss, settings = "nn.BCEWithLogitsLoss()", {"weight_decay": 0.02}
    program = Torch(rare, 1000, width=8, loss=loss, settings=settings, steps=300)
    trained = program.train()
    first = trained.diagnose().findings[0]
    assert first.kind == "class-ignored" and trained.score < 0.6
    assert program.following(first.advice).train().score > 0.8


def test_sample_weights_find_the_rare_class_and_are_named_as_unknown():
    program = Scikit({"alpha": 3}, rare, 1000)
    trained = program.train()
    if trained.network.framework.route is None:
        pytest.skip("This scikit-learn's networks take no sample_weight.")
    first = trained.diagnose().findings[0]
    assert first.kind == "class-ignored" and trained.score < 0.6
    after = program.following(first.advice).train()
    assert after.score > 0.8
    assert "sample_weight (give class_weight=)" in str(after.diagnose())
    assert bs.diagnose(after.network, after.data, class_weight="balanced").healthy


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_in_the_loop_is_not_reproduced(slip):
    cure = Torch(slip=slip, tells=False).train().repair()
    assert not cure.repaired
    first = cure.diagnosis.findings[0]
    assert first.kind == "not-reproduced"
    assert "the training loop" in first.advice and "batch_size=" in first.advice


@pytest.mark.parametrize("slip", ["no zero_grad", "no step"])
def test_a_repair_that_sees_no_fault_neither_advises_nor_rules_out_a_change(slip):
    cure = Torch(slip=slip).train().repair()
    assert "in PyTorch:" not in cure.outcome
    assert "No change to the training would mend" not in cure.outcome


def test_lbfgs_cut_short_is_told_so_and_is_not_sent_to_a_loop():
    diagnosis = Scikit({"solver": "lbfgs", "max_iter": 3}).train().diagnose()
    assert "max_iter=3" in str(diagnosis)
    assert "clearing the gradients" not in str(diagnosis)


def test_no_start_without_biases_is_said_to_do_better():
    """Without them a tanh network is an odd function, and these targets are not."""
    assert "local-minimum" not in Torch(bias=False, steps=1000).train().diagnose().kinds


def test_a_constant_column_is_not_the_one_blamed():
    assert "x4" not in Scikit(BRISK, raw).train().diagnose().findings[0].explanation


def test_inputs_from_0_to_1_are_not_said_to_be_far_from_1():
    trained = Scikit(source=raw_shares, wrapping=SCALED.format("MinMaxScaler")).train()
    assert "from 0 to 1, while weights and rates suit values near 1" not in str(trained.diagnose())


def test_new_scalers_replace_one_of_the_targets_too():
    wrapping = "TransformedTargetRegressor(model, transformer=StandardScaler())"
    framework = Scikit({"max_iter": 5}, wrapping=wrapping).train().network.framework
    assert "in place of its own scalers" in framework.worded({"scale": True}, 400)
