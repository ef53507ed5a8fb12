"""People's own models in, and ours out."""

import json

import numpy as np
import pytest
import twin
from needs import needs

import backscope as bs

pytestmark = pytest.mark.filterwarnings("ignore:.*Maximum iterations")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 3))
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2]
LABELS = np.array(["low", "mid", "=high"])[np.digitize(Y, [-0.5, 0.5])]
RAW = X * [1e3, 1e-3, 1] + [1e6, 0, 5]
MODELS = {
    "hinge": lambda: bs.train(bs.hinge(3), bs.Data(RAW[:, :1], Y * 1e-6), steps=50),
    "stretched": lambda: bs.train(
        bs.mlp(
            [3, 4, 4, 2], activation=[bs.sigmoid(2, -1, 3), "sine"], output=bs.sigmoid(0.5, 1, 2)
        ),
        bs.Data(RAW, np.c_[Y, 100 * Y + 7]),
        steps=50,
    ),
    "three classes": lambda: bs.train(
        bs.mlp([3, 5, 3], activation="leaky-relu"), bs.Data(RAW, LABELS), steps=50
    ),
    "two classes": lambda: bs.train(bs.mlp([3, 5, 1]), bs.Data(RAW, Y > 0), steps=50),
    "line": lambda: bs.fit(RAW[:, :1], Y, kinks=2),
}


def fitted(kind, y, x=X, **settings):
    module = needs("sklearn.neural_network")
    return getattr(module, kind)(**{"max_iter": 30, "random_state": 0} | settings).fit(x, y)


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
@pytest.mark.parametrize(
    "y", [Y, np.c_[Y, -Y], LABELS, Y > 0], ids=["one", "two", "labels", "yes-no"]
)
def test_a_scikit_learn_model_predicts_the_same(activation, y):
    kind = "MLPRegressor" if y.dtype == float else "MLPClassifier"
    model = fitted(kind, y, activation=activation, hidden_layer_sizes=(5, 4))
    network = bs.from_sklearn(model)
    if kind == "MLPRegressor":
        np.testing.assert_allclose(network.predict(X), model.predict(X), atol=1e-12)
    else:
        np.testing.assert_array_equal(network.predict(X), model.predict(X))
        np.testing.assert_allclose(network.probabilities(X), model.predict_proba(X))


def test_a_pipelines_scalers_come_along():
    pipelines, scalers = needs("sklearn.pipeline"), needs("sklearn.preprocessing")
    steps = scalers.MinMaxScaler(), scalers.StandardScaler(), fitted("MLPRegressor", Y)
    model = pipelines.make_pipeline(*steps).fit(RAW, Y)
    np.testing.assert_allclose(bs.from_sklearn(model).predict(RAW), model.predict(RAW), atol=1e-9)
    with pytest.raises(bs.InputError, match="Normalizer"):
        bs.from_sklearn(pipelines.make_pipeline(scalers.Normalizer(), steps[-1]))


def test_advice_for_scikit_learn_works_in_scikit_learn():
    settings = {
        "hidden_layer_sizes": (20,),
        "max_iter": 300,
        "n_iter_no_change": 300,
        "batch_size": 32,
    }
    model = fitted("MLPRegressor", Y, learning_rate_init=1e-6, **settings)
    cure = bs.repair(bs.from_sklearn(model), bs.Data(X, Y))
    assert cure.diagnosis.kinds[0] == "rate-too-low"
    assert cure.diagnosis.findings[0].since is None
    advised = eval(f"dict{cure.advice[cure.advice.index('(') :].replace('in scikit-learn: ', '')}")
    assert (
        model.score(X, Y) < 0.3 < 0.9 < fitted("MLPRegressor", Y, **settings | advised).score(X, Y)
    )


def test_unscaled_data_is_named_in_scikit_learns_words():
    found = bs.diagnose(bs.from_sklearn(fitted("MLPRegressor", Y, RAW)), bs.Data(RAW, Y))
    assert found.kinds[0] == "unscaled-data"
    assert "StandardScaler" in str(found)


def test_a_pytorch_model_predicts_the_same():
    torch = needs("torch")
    nn = torch.nn
    inner = nn.Sequential(
        nn.Linear(4, 4, bias=False), nn.Dropout(), nn.LeakyReLU(), nn.Linear(4, 4)
    )
    model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), inner, nn.Linear(4, 2), nn.Softmax(1))
    expected = model.double().eval()(torch.tensor(X)).detach()
    np.testing.assert_allclose(bs.from_torch(model).predict(X), expected, atol=1e-12)
    for stranger in nn.Mish(), nn.BatchNorm1d(4), nn.Softmax(0):
        with pytest.raises(bs.InputError, match=type(stranger).__name__):
            bs.from_torch(nn.Sequential(nn.Linear(3, 4), stranger))


@pytest.mark.parametrize(
    ("spoil", "kinds"),
    [
        (lambda model: None, {None}),
        (lambda model: model[0].bias.fill_(-50), {"dead-neurons"}),
        (lambda model: [each.zero_() for each in model.parameters()], {"symmetric-start"}),
        (lambda model: model[0].weight.fill_(np.nan), {"rate-too-high", "diverged"}),
    ],
)
def test_a_pytorch_classifier_of_logits_is_diagnosed(spoil, kinds):
    torch = needs("torch")
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(3, 8), torch.nn.ReLU(), torch.nn.Linear(8, 3)
    ).double()
    optimizer, labels = torch.optim.Adam(model.parameters(), 0.03), X.argmax(axis=1)
    for _ in range(200):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(torch.tensor(X)), torch.tensor(labels)).backward()
        optimizer.step()
    with torch.no_grad():
        spoil(model)
    cure = bs.repair(bs.from_torch(model), bs.Data(X, labels))
    assert next(iter(cure.diagnosis.kinds), None) in kinds
    assert cure.diagnosis.healthy or "in PyTorch" in cure.advice
    assert np.mean(cure.run.network.predict(X) == labels) > 0.95


@pytest.mark.parametrize("kind", MODELS)
def test_every_export_reproduces_predict(kind, tmp_path):
    torch, runtime = needs("torch"), needs("onnxruntime")
    model = MODELS[kind]()
    x = model.data.inputs + RNG.normal(size=model.data.inputs.shape) * model.data.inputs.std(axis=0)
    predictor = model if kind == "line" else model.network
    expected = model.predict(x)[:, None] if kind == "line" else predictor.outputs(x)
    for name in "m.onnx", "m.pt", "m.json":
        bs.export(model, tmp_path / name)
    needs("onnx").checker.check_model(tmp_path / "m.onnx", full_check=True)
    from_onnx, *labels = runtime.InferenceSession(tmp_path / "m.onnx").run(None, {"x": x})
    from_torch = torch.load(tmp_path / "m.pt", weights_only=False)(torch.tensor(x)).detach()
    from_json = x
    for layer in json.loads((tmp_path / "m.json").read_text())["layers"]:
        function = twin.FUNCTIONS.get(layer["activation"], lambda net: 1 / (1 + np.exp(-net)))
        from_json = function(from_json @ np.transpose(layer["weights"]) + layer["biases"])
    for values in from_onnx, from_torch, from_json:
        np.testing.assert_allclose(values, expected, atol=1e-9 * np.abs(expected).max())
    assert bool(labels) == ("classes" in kind)
    for each in labels:
        assert each.tolist() == predictor.predict(x).tolist()


def test_a_formula_and_a_history(tmp_path):
    run = MODELS["hinge"]()
    fresh = bs.sample(bs.formula(run), domain=(0.99e6, 1.01e6))
    np.testing.assert_allclose(fresh.y, run.network.predict(fresh.x), atol=1e-15)
    bs.export(run, tmp_path / "history.csv")
    table = np.loadtxt(tmp_path / "history.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table.T, [run.history.steps, run.history.losses])
    with pytest.raises(bs.InputError, match="Only a hinge network"):
        bs.formula(MODELS["two classes"]())


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(__import__("sys").modules, "onnx", None)
    with pytest.raises(bs.InputError, match=r'pip install "\.\[onnx\]"'):
        bs.to_onnx(bs.example("one-neuron"))


def test_trials_keep_a_pipelines_own_scaling():
    pipelines, scalers = needs("sklearn.pipeline"), needs("sklearn.preprocessing")
    y = 1_000 + 300 * Y
    model = pipelines.make_pipeline(scalers.StandardScaler(), fitted("MLPRegressor", Y)).fit(X, y)
    cure = bs.repair(bs.from_sklearn(model), bs.Data(X, y))
    assert not cure.trials[0].works
    assert bool(cure.run.network.y_scaling) == ("TransformedTargetRegressor" in cure.advice)


def test_pytorchs_frozen_layers_and_bounded_outputs_are_respected():
    nn = needs("torch").nn
    model = nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, 1), nn.ReLU())
    model[0].weight.requires_grad_(False)
    network = bs.from_torch(model)
    assert network.framework.options["frozen"] == ("weights[0]",)
    assert "no activation after" in bs.repair(network, bs.Data(X, X[:, 0])).advice
