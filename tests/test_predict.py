"""`backscope predict` and `export`: reading by the training file's ways, and losing nothing."""

import csv
import datetime
import io
import json
import shutil
import subprocess
import sys
import zoneinfo
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from needs import needs

import backscope as bs
from backscope.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def identity(file, **options):
    """Save a run on `file` whose prediction is its first input, as that was read."""
    data = bs.read(file, **options)
    network = bs.mlp(weights=[np.eye(1, len(data.x_names))])
    bs.save(bs.train(network, data, steps=0), "run.npz")


def trained_on(*cells, separator=";", **options):
    rows = [f"{cell}{separator}{i + 2}\n" for i, cell in enumerate(cells)]
    Path("d.csv").write_text(f"x{separator}y\n{''.join(rows)}")
    identity("d.csv", **options)


def predicted(capsys, text):
    """The predictions, or the message that refused the file."""
    Path("new.csv").write_text(text)
    status = main(["predict", "run.npz", "new.csv", "--json"])
    printed, message = capsys.readouterr()
    return message if status else json.loads(printed)["predictions"]["predicted y"]


@pytest.mark.parametrize(
    ("cells", "options", "new", "expected"),
    [
        (["1.200", "2.400"], {"decimal": ","}, "1.500", 1500),
        (["0,5", "1.200"], {}, "1.500", 1500),
        (["0,5", "1.200"], {}, "0.25", 0.25),  # its own cells leave no doubt
        (["0.5", "1,200"], {}, '"1,500"', 1500),
        (["5 kg", "6 kg"], {}, "7 kg", 7),
        (["5 kg", "6 kg"], {}, "7", 7),
        (["5%", "6%"], {}, "7%", 7),
        (["5", "6"], {}, "$7", 7),
        (["230V", "110V"], {}, "12V", 12),
        (["25/01/1970", "26/01/1970"], {}, "02/01/1970", 1),
        (["01/25/1970", "01/26/1970"], {}, "02/01/1970", 31),
        (["1/31/65", "1/31/72"], {}, "12/31/68", -366),
        (["1970-01-05", "1970-01-06"], {}, "25571", 2),  # a spreadsheet's count of days
        (["Jan-70", "Feb-70"], {}, "Jan-01", 11_323),
    ],
)
def test_new_rows_are_read_as_the_training_file_was(cells, options, new, expected, capsys):
    trained_on(*cells, **options)
    assert predicted(capsys, f"x\n{new}\n") == [expected]


@pytest.mark.parametrize(
    ("cells", "new", "message"),
    [
        (["5 kg", "6 kg"], "x\n5000 g", "in kg in training, but here it is in g"),
        (["5 kg", "6 kg"], "x\n5\n6\n7\n5000 g", "in kg in training, but here it is in g"),
        (["5 kg", "6 kg"], "x\n5 kg\n5000 g", "several units"),
        (["5%", "6%"], "x\n0.07", "in % in training, but here it is a bare number"),
        (["5%", "6%"], "x\n5%\n6%\n0.07", "some are bare numbers"),
        (["5 kg", "6 kg"], "x\n5 kg\n6 kg\n11 pounds", "but here it has '11 pounds'"),
        (["25/01/1970", "26/01/1970"], "x\n03/04/2020\n04/25/2020", "order dmy in training"),
        (["$5", "$6"], "x\n€7", "in $ in training, but here it is in €"),
        (["5", "6"], "x\n2024-01-31", "numbers in training, but here dates"),
        (["5", "6"], "x\nlow\nhigh", "numbers in training, but here text"),
        (["0.5", "6"], "x;z\n1,500;2", "set the option decimal"),
    ],
)
def test_a_difference_from_training_is_refused_by_name(cells, new, message, capsys):
    trained_on(*cells, separator=",")
    assert message in predicted(capsys, new)


def test_a_workbooks_percent_cells_saved_as_text_are_not_taken_a_hundredfold(capsys):
    book = needs("openpyxl").Workbook()
    for row in ["x", "y"], [0.05, 2], [0.06, 3]:
        book.active.append(row)
    book.active["A2"].number_format = book.active["A3"].number_format = "0%"
    book.save("d.xlsx")
    identity("d.xlsx")
    assert "a bare number in training, but here it is in %" in predicted(capsys, "x\n5%\n")


def test_what_meant_no_value_in_training_still_does(capsys):
    Path("d.csv").write_text("x,z,y\n1,1,2\n3,2,3\n-9,3,4\nunknown,4,5\n")
    identity("d.csv", missing=-9)
    assert predicted(capsys, "z,x\n1,-9\n1,unknown\n1,\n1,7\n") == [2, 2, 2, 7]


def test_a_word_in_the_first_row_is_a_gap(capsys):
    Path("d.csv").write_text("x,kind,ok,y\n" + "1,a,yes,3\n4,b,no,6\n" * 3)
    identity("d.csv")
    assert predicted(capsys, "kind,ok,x\na,Maybe,unknown\nb,Y,3\n") == [2.5, 3]


def test_a_row_of_units_gets_no_prediction(capsys):
    Path("d.csv").write_text("x,kind,z,y\n" + "1,a,2,3\n4,b,5,6\n" * 3)
    identity("d.csv")
    assert predicted(capsys, "x,kind,z\nfurlongs,-,stones\n7,a,\n8,b,1\n9,b,1\n") == [None, 7, 8, 9]


def test_a_category_like_a_summary_is_answered(capsys):
    Path("d.csv").write_text("x,kind,y\n" + "1,Total,2\n5,average,3\n2,low,9\n" * 4)
    identity("d.csv")
    assert predicted(capsys, "kind,x\nlow,1\nlow,2\nTotal,3\naverage,4\n") == [1, 2, 3, 4]


def test_a_fits_file_predicts_and_exports_what_it_printed(capsys):
    Path("d.csv").write_text("x,y\n" + "".join(f"{x},{abs(x - 30.3)}\n" for x in range(20, 50)))
    assert main(["fit", "d.csv", "--out", ".", "--json"]) == 0
    formula = json.loads(capsys.readouterr().out)["formula"]
    Path("fit.npz").rename("run.npz")
    assert predicted(capsys, "x\n10\n60\n") == pytest.approx([20.3, 29.7])
    assert main(["export", "run.npz", "f.txt"]) == 0
    assert Path("f.txt").read_text().strip() == formula


@pytest.mark.parametrize("change", ["none", "edited", "moved", "moved and edited", "linked"])
@pytest.mark.parametrize("command", ["export run.npz", "predict run.npz ../new.csv --out"])
def test_the_training_data_is_never_overwritten(command, change, folder, monkeypatch, capsys):
    trained_on(1, 2)
    Path("new.csv").write_text("x\n3\n")
    data = folder / "d.csv"
    if "edited" in change:
        data.write_text("x;y\n8;9\n" if "moved" in change else "renamed;y\n1;2\n")
    if "moved" in change:
        data = data.rename("e.csv").resolve()
    if change == "linked":
        (data := folder / "link.csv").symlink_to("d.csv")
    before = data.read_bytes()
    Path("r").mkdir(), shutil.move("run.npz", "r"), monkeypatch.chdir("r")
    assert main([*command.split(), f"../{data.name}"]) == 2
    assert "would overwrite the data" in capsys.readouterr().err
    for write in bs.export, bs.save:
        with pytest.raises(bs.InputError, match="would overwrite"):
            write(bs.load("run.npz"), data)
    assert data.read_bytes() == before
    assert str(folder) not in np.load("run.npz")["header"].item()


def test_only_earlier_results_are_replaced(capsys):
    trained_on(1, 2)
    for _ in range(2):
        assert main(["predict", "run.npz", "d.csv", "--out", "other/d.csv"]) == 0
    Path("other/d.csv").chmod(0o444)
    Path("new.csv").write_text("x\n3\n")
    for command, cause in (
        ("predict run.npz d.csv --out other/d.csv", "read-only"),
        ("predict run.npz new.csv --out new.csv", "overwrite the input"),
        ("resume run.npz --out .", "overwrite the input"),
    ):
        assert main(command.split()) == 2
        assert cause in capsys.readouterr().err


def sheet_rows(path):
    return list(needs("openpyxl").load_workbook(path).active.values)


def test_parquets_own_types_pass_through():
    trained_on(1, 2)
    paris = datetime.datetime(2024, 1, 2, 3, tzinfo=zoneinfo.ZoneInfo("Europe/Paris"))
    values = {"x": 1.5, "day": datetime.date(2024, 1, 2), "long": 2**60 + 1, "version": "1.10"}
    values |= {"gene": "2310009E13", "zoned": paris, "took": datetime.timedelta(hours=36)}
    table = pl.DataFrame([values | {"^a$": [1, 2]}])
    table = table.hstack([pl.Series("kind", ["=1+1"], pl.Categorical)])
    table.write_parquet("new.parquet")
    for name in "o.xlsx", "o.csv", "o.parquet":
        assert main(["predict", "run.npz", "new.parquet", "--out", name]) == 0
    assert sheet_rows("o.xlsx")[1] == (
        *(1.5, datetime.datetime(2024, 1, 2), str(2**60 + 1), "1.10", "2310009E13"),
        *("2024-01-02 03:00:00+01:00", datetime.timedelta(hours=36), "[1, 2]", "=1+1", 1.5),
    )
    assert needs("openpyxl").load_workbook("o.xlsx").active["I2"].data_type == "s"
    row = next(csv.DictReader(io.StringIO(Path("o.csv").read_text())))
    assert (row["took"], row["kind"], row["long"]) == ("36:00:00", "'=1+1", str(2**60 + 1))
    assert pl.read_parquet("o.parquet").rows() == [(*table.row(0), 1.5)]


def test_a_workbooks_cells_keep_their_types():
    trained_on(1, 2)
    rows = [
        ("x", "day", "code", "mixed", "took", "ok"),
        (1.234, datetime.datetime(2024, 1, 2), "123", "n/a", datetime.timedelta(hours=36), True),
        (2, datetime.datetime(2024, 1, 3), "1.10", 1e-20, datetime.timedelta(seconds=1), False),
    ]
    book = needs("openpyxl").Workbook()
    list(map(book.active.append, rows))
    book.save("new.xlsx")
    for name in "o.xlsx", "o.csv", "o.parquet":
        assert main(["predict", "run.npz", "new.xlsx", "--out", name]) == 0
    assert [row[:-1] for row in sheet_rows("o.xlsx")] == rows
    assert Path("o.csv").read_text().split()[2] == "1.234,2024-01-02,123,n/a,36:00:00,true,1.234"
    assert pl.read_parquet("o.parquet").dtypes[:3] == [pl.Float64, pl.Date, pl.String]


def test_a_text_files_cells_are_numbers_only_if_nothing_is_lost(capfd):
    trained_on(1, 2)
    text = (
        f"@note,X,count,version,gene,long\n=1+1,2.50,3,1.10,2310009E13,{2**60 + 1}\n007,,4,2,5,6\n"
    )
    Path("new.csv").write_text(text)
    assert main(["predict", "run.npz", "new.csv", "--out", "o.xlsx"]) == 0
    assert sheet_rows("o.xlsx")[1:] == [
        ("=1+1", 2.5, 3, "1.10", "2310009E13", str(2**60 + 1), 2.5),
        ("007", None, 4, "2", "5", "6", None),  # with its only input missing, there is no answer
    ]
    capfd.readouterr()
    assert main(["predict", "run.npz", "new.csv"]) == 0
    printed, notes = capfd.readouterr()
    assert [line[:12] for line in printed.splitlines()] == [
        "'@note,X,cou",
        "'=1+1,2.50,3",
        "007,,4,2,5,6",
    ]
    assert "no prediction for 1 row" in notes


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell")
@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ("", "| head -1", 0),
        *(("ulimit -f 8;", f"--out o.{kind}", 1) for kind in ("csv", "xlsx", "parquet")),
    ],
)
def test_a_write_that_fails_ends_in_one_line_at_most(before, after, lines):
    trained_on(1, 2)
    bs.load("run.npz").network.predict(1)  # so that no kernel is written under the limit
    Path("new.csv").write_text("x\n" + "".join(f"{i / 7}\n" for i in range(30_000)))
    command = f"{before} {sys.executable} -m backscope predict run.npz new.csv {after}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert len(done.stderr.splitlines()) == lines, done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["d.csv", "new.csv", "run.npz"]
