"""Tables with categories, identifiers and gaps, against the same encoded and filled by hand."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from needs import needs
from tables import passengers

import backscope as bs
from backscope.cli import main

INPUTS = (
    *("sex = male", "class", "age", "age missing", "fare"),
    *("port = Cherbourg", "port = Queenstown", "port = Southampton"),
)


def by_hand(table, training):
    ports = pd.get_dummies(table.port, dtype=float).reindex(columns=[n[7:] for n in INPUTS[5:]])
    ports = ports.fillna(0.0)
    ports[ports.sum(axis=1) == 0] = training.port.value_counts(normalize=True)[ports.columns]
    age = table.age.fillna(training.age.mean())
    columns = table.sex == "male", table["class"], age, table.age.isna(), table.fare, ports
    return np.column_stack(columns).astype(float)


@pytest.fixture(scope="module")
def table():
    return passengers()


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    table.to_csv(path := tmp_path_factory.mktemp("list") / "list.csv", index=False)
    return bs.train(bs.mlp([8, 6, 1]), bs.read(path), held_out=0.25, steps=300)


def test_it_is_the_run_that_encoding_by_hand_gives(run, table):
    assert run.network.x_names == INPUTS
    inputs = by_hand(table, table[~run.task.held])  # held-out rows have no say in what is filled in
    np.testing.assert_allclose(run.data.inputs, inputs, rtol=1e-12)
    seen = inputs[~run.task.held]
    spreads = np.where([name in ("class", "age", "fare") for name in INPUTS], seen.std(axis=0), 1)
    scaled = bs.Data((inputs - seen.mean(axis=0)) / spreads, table.survived)
    manual = bs.train(bs.mlp([8, 6, 1]), scaled, held_out=0.25, steps=300, scale=False)
    assert run.held_out_loss == pytest.approx(manual.held_out_loss, rel=1e-9)


def test_the_notes_say_what_was_done(run):
    notes = " ".join(run.data.notes)
    assert "Left out name (identifiers or free text) and ticket (identifiers)" in notes
    assert "categories of sex ('female' and 'male') and port" in notes
    assert "Filled the gaps in age (" in notes


def test_fresh_rows_in_any_form_get_the_training_rows_encoding(run, table, tmp_path):
    fresh = passengers(60, seed=1).query("port != 'Queenstown'").iloc[:, ::-1]
    expected = run.network.probabilities(by_hand(fresh, table[~run.task.held]))
    fresh.to_csv(tmp_path / "fresh.csv", index=False)
    bs.save(run, tmp_path / "run.npz")
    rows = fresh[["sex", "class", "age", "fare", "port"]]
    forms = fresh, pl.read_csv(tmp_path / "fresh.csv"), rows.to_numpy(), rows.to_numpy().tolist()
    for network in run.network, bs.load(tmp_path / "run.npz").network:
        for x in *forms, bs.read(tmp_path / "fresh.csv", y="survived"):
            np.testing.assert_allclose(network.probabilities(x), expected, rtol=1e-12)
    assert run.network.probabilities(rows.iloc[0].tolist()) == pytest.approx(expected[:1])
    further = bs.train(run.network, bs.Data(fresh.iloc[:, 1:], fresh.survived), steps=0)
    np.testing.assert_allclose(further.network.probabilities(further.data.inputs), expected)


def test_an_unseen_category_is_the_average_one_and_is_told(run, table):
    rows = table.head(2).assign(port=["Belfast", None], sex=" MALE", age=30, fare=9, **{"class": 2})
    with pytest.warns(UserWarning, match="In 1 row, port has a category.*never had .'Belfast'"):
        first, second = run.network.inputs(rows)
    assert first.tolist() == second.tolist()
    assert first[0] == 1 and first[5:] == pytest.approx([0.2, 0.1, 0.7], abs=0.05)


def test_a_category_of_held_out_rows_alone_was_never_learnt():
    held = bs.train(bs.mlp([1, 1]), bs.Data(range(40), range(40)), held_out=0.25, steps=0).task.held
    colours = np.where(held, "new", np.resize(["red", "blue"], 40))
    run = bs.train(bs.mlp([3, 1]), bs.Data(colours, range(40)), held_out=0.25, steps=0)
    assert (run.data.inputs[held] == run.data.inputs[~held].mean(axis=0)).all()


def test_rare_categories_share_an_input():
    towns = [*["York"] * 40, *["Leeds"] * 30, *(f"village {i}" for i in range(30))]
    data = bs.Data(towns, range(100), x_names=["town"])
    assert data.x_names == ("town = Leeds", "town = York", "town = (other)")
    assert data.inputs.sum(axis=0).tolist() == [30, 40, 30]
    assert data.x.tolist() == towns


def test_words_among_numbers_are_gaps_and_grades_are_categories(tmp_path):
    rows = [f"{'unknown' if i % 4 == 0 else i},{['1', '2', '3+'][i % 3]},{i}" for i in range(40)]
    (tmp_path / "t.csv").write_text("\n".join(["age,kids,y", *rows, "5,1,", "age,kids,y"]))
    data = bs.read(tmp_path / "t.csv")
    assert data.x_names == ("age", "age missing", "kids = 1", "kids = 2", "kids = 3+")
    assert len(data) == 40  # a missing target still drops its row


def test_a_line_is_fitted_to_the_numbers_alone(tmp_path):
    rows = [f"{'ab'[i % 2]},{i},{2 * i}" for i in range(12)]
    (tmp_path / "t.csv").write_text("\n".join(["site,x,y", *rows, "a,,99"]))
    line = bs.fit(bs.read(tmp_path / "t.csv"))
    assert (line.slopes.tolist(), len(line.data)) == ([2], 12)


def test_explanations_and_pictures_name_the_categories(run, tmp_path):
    assert "sex = male -> h" in str(bs.explain(run, 3))
    diagram = bs.plot(run, tmp_path / "n.png", view="network").axes[0]
    assert set(INPUTS) <= {text.get_text() for text in diagram.texts}


def test_an_export_says_how_to_make_its_inputs(run, table):
    described = bs.to_dict(run)
    sex, _, age, _, port = described["encoding"]
    assert described["inputs"] == list(INPUTS)
    assert (sex["categories"], sex["inputs"]) == (["female", "male"], ["sex = male"])
    assert age["if_unknown"] == pytest.approx([table.age[~run.task.held].mean()])
    needs("onnx"), needs("torch")
    stated = {each.key: json.loads(each.value) for each in bs.to_onnx(run).metadata_props}
    assert stated["encoding"][-1] == bs.to_torch(run).columns["encoding"][-1] == port


def test_the_command_trains_and_predicts_with_no_options(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table.to_csv("list.csv", index=False)
    fresh = passengers(2_000, seed=2)
    fresh.loc[0, "port"], fresh.loc[1, ["sex", "class", "age", "fare", "port"]] = "Belfast", None
    fresh.drop(columns="survived").to_csv("fresh.csv", index=False)
    assert main(["train", "list.csv", "--no-pictures"]) == 0
    assert main(["predict", "list-run/run.npz", "fresh.csv", "--out", "out.csv"]) == 0
    assert "never had ('Belfast')" in " ".join(capsys.readouterr().out.split())
    chances = pd.read_csv("out.csv")["chance of 1"]
    assert chances.notna().all() and len(chances) == len(fresh)
    linear = needs("sklearn.linear_model").LogisticRegression(max_iter=999)
    linear.fit(by_hand(table, table), table.survived)
    theirs = linear.predict_proba(by_hand(fresh.fillna({"class": 2, "fare": 30}), table))[:, 1]
    ours, best = (needs("sklearn.metrics").log_loss(fresh.survived, p) for p in (chances, theirs))
    assert ours < 1.08 * best


def test_a_frame_is_read_as_its_file_would_be(tmp_path):
    sexes = "Male", "male", "female"
    rows = [
        f"2024-01-{i + 1:02},{'?' if i % 9 == 0 else i * 1.5},{i}%,{sexes[i % 3]},{i}"
        for i in range(30)
    ]
    (path := tmp_path / "t.csv").write_text("\n".join(["day,size,share,sex,y", *rows]))
    file = bs.read(path)
    network = bs.train(bs.mlp([4, 1]), file, steps=5).network
    for frame in pd.read_csv(path), pl.read_csv(path), pl.read_csv(path, try_parse_dates=True):
        np.testing.assert_array_equal(
            bs.Data(frame[list(frame.columns[:4])], frame["y"]).inputs, file.inputs
        )
        np.testing.assert_array_equal(network.inputs(frame), file.inputs)


def test_a_frames_own_types_are_kept():
    grades = pd.DataFrame({"grade": pd.Categorical([1, 2, 3] * 2), "band": pd.cut(range(6), 2)})
    assert [column.kind for column in bs.Data(grades, range(6)).columns] == ["category"] * 2
    days = np.arange(3).astype("datetime64[D]").astype("datetime64[us]")
    assert bs.Data(pl.DataFrame({"d": days, "a": [1.0] * 3}), range(3)).inputs[:, 0].tolist() == [
        0,
        1,
        2,
    ]


def test_a_frames_columns_go_by_name_or_are_refused():
    frame = pd.DataFrame({"area": [1.0, 5, 9], "rooms": [2.0, 1, 4]})
    network = bs.train(bs.mlp([2, 1]), bs.Data(frame, range(3)), steps=5).network
    assert (
        network.inputs(frame[["rooms", "area"]].rename(columns=str.title)).tolist()
        == frame.values.tolist()
    )
    with pytest.raises(bs.InputError, match="no column 'area'"):
        network.predict(frame.rename(columns={"area": "id"}))
