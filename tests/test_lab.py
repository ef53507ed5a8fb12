"""The lab's settings, edits and answers, without a browser."""

import json

import numpy as np
import pytest

import backscope as bs
from backscope.examples import EXAMPLES
from backscope.lab import answers, basins
from backscope.lab.edits import choose
from backscope.lab.settings import describing, parsed, run_of, task_of


def edited(address, edit, **details):
    """The address after an edit, and its run. A browser's JSON has no NaN."""
    answer = answers.view(address, edit, **details)
    json.dumps(answer, allow_nan=False)
    return answer["address"], run_of(parsed(answer["address"]))


def same(first, second):
    return np.array_equal(first.network.parameters, second.network.parameters)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_the_librarys(name):
    assert same(edited("", "choose", example=name)[1], bs.example(name))


@pytest.mark.parametrize(
    "address",
    ["example=paralysis", "example=dead-neuron", "formula=sin(3*x)&hidden=2&steps=500"],
)
def test_the_repaired_run_lives_in_the_address(address):
    cure = bs.repair(run_of(parsed(address)))
    assert cure.remedy and same(edited(address, "mend")[1], cure.run)


@pytest.mark.parametrize(
    "address", ["", "formula=300%2Bx^2&low=10&high=20&activation=hinge", "activation=tanh&start="]
)
def test_a_dragged_handle_stays_where_it_was_dropped(address):
    before = answers.view(address)
    across, upward = (before["reels"][0]["panels"]["start"][name] for name in "xy")
    x, y = (0.4 * axis["low"] + 0.6 * axis["high"] for axis in (across, upward))
    for part in "origin", "slope":
        address, run = edited(address, "drag", neuron=1, part=part, x=x, y=y)
    handles = {(each["neuron"], each["part"]): each for each in answers.view(address)["handles"]}
    assert run.start.origins[1] == pytest.approx(x, rel=1e-3)
    assert handles[1, "slope"]["y"] == pytest.approx(y, rel=1e-3)
    assert handles[0, "origin"] in before["handles"]


def test_neurons_and_layers_come_and_go():
    address, run = edited("", "widen", layer=0, by=1)
    stuck = EXAMPLES["stuck"].start
    assert np.array_equal(run.start.origins[:4], stuck.origins) and 1.5 < run.start.origins[4] < 4
    assert same(edited(address, "widen", layer=0, by=-1)[1], bs.example("stuck"))
    for by, sizes in (1, (1, 5, 5, 1)), (-1, (1, 5, 1)), (-1, (1, 1)), (1, (1, 4, 1)):
        address, run = edited(address, "deepen", by=by)
        assert run.start.sizes == sizes
    assert edited(address, "choose", activation="hinge")[1].start.shape.hinge


@pytest.mark.parametrize(
    "address",
    ["", "example=xor&activation=tanh", "formula=x1*x2&steps=200", "sketch=0,3,1&optimizer=sgd"],
)
def test_the_python_makes_the_same_run(address):
    address, run = edited(address, "widen", layer=0, by=1)
    made = {}
    exec(answers.python(address)["python"], made)
    assert same(made["run"], run)


@pytest.mark.parametrize("formula", ["sin(2*x)", "abs(x - 1)", "exp(x)", "x1*x2"])
def test_a_typed_formula_is_learnt(formula):
    run = edited("", "choose", formula=formula)[1]
    assert run.loss < 0.005 * run.data.y.var()


def test_any_task_can_be_written_as_settings():
    settings = parsed("formula=step(x-2)&activation=hinge&optimizer=sgd&momentum=0.9&steps=50")
    task = task_of(settings).changed(optimizer="adam", momentum=0.0, halving=7, order_seed=3)
    again = task_of(describing(task, settings))
    assert again.recipe == task.recipe
    assert np.array_equal(again.start.parameters, task.start.parameters)


def test_a_second_stroke_redraws_only_its_part():
    address, _ = edited("", "draw", stroke=[[0, 0.25], [1, 0.25]])
    data = edited(address, "draw", stroke=[[1, 1], [0.5, 0.5]])[1].data
    assert np.allclose(data.y[data.x < 1.9], 1)
    assert np.allclose(data.y[data.x > 2], data.x[data.x > 2], atol=0.01)


@pytest.mark.parametrize("upward", ["weights[1][0, 1]", "learning_rate"])
def test_a_click_on_the_map_opens_that_member(upward):
    mapped, axes = "example=two-neurons", {"across": "biases[0][1]", "upward": upward}
    grid, basin = basins.swept(mapped, **axes)
    _, run = edited("example=xor", "visit", mapped=mapped, x=-1.0, y=1.0, **axes)
    assert run.loss == grid.losses[basin.member_at(-1.0, 1.0)]
    assert run.start.origins[1] == pytest.approx(1.0, abs=0.06)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("steps=1e12", "at most .* steps"),
        ("formula=x&hidden=100,100&activation=tanh", "limit is 5,000"),
        ("formula=x&points=1e7", "at most 100,000"),
        ("formula=x&example=xor", "two targets"),
        ("rate=1", "no setting 'rate'"),
        ("learning_rate=fast", "finite number"),
        ("start=1,2,3", "do not suit"),
        ("sketch=1,nan", "needs a number"),
        ("example=xor&activation=hinge", "one input"),
        ("file=0123", "upload it again"),
    ],
)
def test_a_bad_address_gets_a_sentence(address, message):
    with pytest.raises(bs.InputError, match=message):
        answers.view(address)


def test_an_ambiguous_upload_can_be_settled_and_a_new_column_keeps_the_network():
    rows = "".join(f"0{day}/02/2024,{day}.5,{day**2}.5\n" for day in range(1, 10))
    token = answers.upload("days.csv", f"day,a,b\n{rows}".encode())["file"]
    address = f"file={token}&x=1&y=2&hidden=3&steps=90"
    with pytest.raises(bs.InputError, match="date_order"):
        run_of(parsed(address))
    fields = {"file": token, "x": "1", "y": "3", "date_order": "dmy", "decimal": ""}
    run = run_of(choose(parsed(f"{address}&date_order=dmy"), **fields)[0])
    assert (run.data.y_names, run.network.sizes, run.steps) == (("b",), (1, 3, 1), 90)
