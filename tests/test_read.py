"""Text files: each spelling of a table must give the values of the clean one."""

import datetime
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from needs import needs

import backscope as bs
from backscope import limits
from backscope.tables.formats import read_cells

CLEAN = "load,sag\n1000,-0.5\n2000,1.25\n3000,1234.5\n"


def read(text, *columns, **options):
    return bs.read(
        io.BytesIO(text.encode() if isinstance(text, str) else text), *columns, **options
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        *(CLEAN.replace(",", mark) for mark in ("\t", ";", "|", " ", "   ", ", ", " ; ", " \t")),
        *(CLEAN.replace(",", mark).replace(".", ",") for mark in ";\t "),
        *(
            CLEAN.replace("\n", end)
            for end in ("\r\n", "\r", "\n\n", ",\n", ",,\n", "\n,\n", "\n \n")
        ),
        CLEAN.replace("load,sag", " LOAD , S a g "),
        CLEAN.replace("load,sag", "# load,sag"),
        CLEAN.replace("load,sag", "#load,sag"),
        CLEAN.replace("load,sag", '"load\n(N)",sag'),
        CLEAN.replace("sag\n", "sag\n(N),(mm)\n"),
        CLEAN.replace("sag\n", "sag\nkN,mm\n"),
        CLEAN.replace("2000", '# a "remark, here\n2000'),
        CLEAN.replace("2000", "#1500,7\n2000"),
        CLEAN.replace("2000", "load,sag\n2000"),
        CLEAN.replace("2000", "Subtotal,-0.5\n2000"),
        CLEAN.replace("2000", "off,bar\n2000"),
        "n,load,sag\na,off,bad\nb,1000,-0.5\nc,2000,1.25\nd,3000,1234.5\n",
        "Beam test, 3 May\n\n" + CLEAN,
        'The 5" beam\n' + CLEAN,
        "Operator,Kim\nLength,50\nWidth,12\n\n" + CLEAN,
        "Operator,Kim\nLength,50\n" + CLEAN,
        "# remark\n" * 900 + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN + "Total,1235.25\n",
        CLEAN + "\nSource: a survey\nAll rights reserved\nPrinted in May\n",
        'load,sag\n"1,000",-0.5\n"2,000",1.25\n"3,000","1,234.5"\n',
        "load;sag\n1.000;-0,5\n2.000;1,25\n3.000;1.234,5\n",
        "load;sag\n1 000;-0,5\n2\xa0000;1,25\n3\u202f000;1 234,5\n",
        "load;sag\n1'000;−0.5\n2'000;1.25\n3'000;1'234.5\n",
        "load,sag\n$1000,(0.5)\n$2000,+1.25\n$3000,1.2345E3\n",
        "load,sag\n1000 N,-.5%\n2000 N,1.25%\n3000 N,1234.5%\n",
        "  load (N)  sag (mm)\n  1000  -0.5\n  2000  1.25 \n  3000  1234.5\n",
        '"load" "sag"\n"1" 1000 -0.5\n"2" 2000 1.25\n"3" 3000 1234.5\n',
        'n,load,sag\n5" pipe,1000,-0.5\n,2000,1.25\n***,3000,1234.5\n',
        "n,load,sag\na,1000,-0.5\nb,2000,1.25\nc,3000,1234.5\nMean,2000,411.75\nMax,3000,1234.5\n",
        "n,load,sag\na,1000,-0.5\nb,2000,1.25\nc,3000,1234.5\n,6000,1235.25\n",
        "n,load,sag\n#1,1000,-0.5\n#2,2000,1.25\n#3,3000,1234.5\n",
        "Size,50,mm\nKind,flat,\nn,load,sag\n1,1000,-0.5\n2,2000,1.25\n3,3000,1234.5\n",
    ],
)
def test_spellings_of_one_table(text):
    data = read(text, "load", "sag")
    assert data.x.tolist() == [1000, 2000, 3000]
    assert data.y.tolist() == [-0.5, 1.25, 1234.5]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["°C", "é", "µm", "€", "Größe"])
def test_encodings(encoding, name):
    assert read(f"t,{name}\n1,2\n3,4\n".encode(encoding)).y_names == (name,)


@pytest.mark.parametrize("mark", [",", ";", "\t", " "])
@pytest.mark.parametrize(
    "rows", [[[0, 1], [1, 0.5]], [[100, 200], [300, 400]], [[1, 2, 3], [4, 5, 6]]]
)
def test_no_header_keeps_the_first_row(mark, rows):
    data = read("\n".join(mark.join(map(str, row)) for row in rows))
    assert np.hstack([data.inputs, data.targets]).tolist() == rows


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y%m%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%d.%m.%y",
        ),
        *(
            "%d-%m-%Y",
            "%d %b %Y",
            "%d-%b-%y",
            "%B %d, %Y",
            "%Y-%m",
            "%b %Y",
            "%m/%Y",
            "%Y-%m-%d %H:%M",
        ),
        *("%Y-%m-%dT%H:%M:%S.%fZ", "%m/%d/%Y %I:%M:%S %p", "%Y-%m-%d %H:%M:%S+02:00"),
        "%a, %d %b %Y",
    ],
)
def test_dates(spelling):
    times = pd.to_datetime(["2023-09-04 15:30:10", "2024-01-25 00:05:00", "2024-05-06 12:00:59"])
    cells = times.strftime(spelling)
    data = read("date;y\n" + "".join(f"{cell};{i}\n" for i, cell in enumerate(cells)))
    expected = pd.to_datetime(cells, format=spelling.replace("+02:00", "%z"), utc=True)
    assert data.dates == (True,)
    assert (data.x == expected.tz_localize(None).to_numpy()).all()


def test_dates_beside_numbers_and_as_day_counts():
    for cells in (("1970-01-03", "2024-01-05"), ("25571", "45296")):
        data = read("date,t,y\n{},5,1\n{},6,2\n".format(*cells))
        assert (data.inputs.tolist(), data.dates) == ([[2, 5], [19727, 6]], (True, False))


def test_a_late_cell_settles_the_convention():
    data = read("d\ty\n" + "03/04/2024\t1,234\n" * 3000 + "03/25/2024\t0,5\n")
    assert (str(data.x[0])[:10], data.y[0]) == ("2024-03-04", 1.234)


def test_options_settle_what_is_ambiguous():
    text = "d;y\n03/04/2024;1,234\n05/06/2024;2,500\n"
    for order, decimal, day, y in (
        ("dmy", ",", "2024-04-03", 1.234),
        ("mdy", ".", "2024-03-04", 1234),
    ):
        data = read(text, date_order=order, decimal=decimal)
        assert (str(data.x[0])[:10], data.y[0]) == (day, y)
    assert read("1,2\n3,4\n5,6\n", header=1).x.tolist() == [3, 5]
    assert read("x,y\n1,-9.990\n2,3\n", missing=-9.99).y.tolist() == [3]
    assert read("x,y\n1,-9.990\n2,3\n").y.tolist() == [-9.99, 3]
    assert read("x,温度\n1,2\n".encode("shift_jis"), encoding="shift_jis").y_names == ("温度",)


def test_dropped_rows_are_named_by_line():
    text = '# top\nn,x,y\n"two\nlines",1,1\n\na,2,NA\na,3,#N/A\n'
    text += ",4,4\na,5,oops\na,6,1,200\na,7,7\nTotal,9,9\n"
    data = read(text, "x", "y")
    assert (data.x.tolist(), data.classes) == ([1, 4, 7], ())
    assert data.notes == (
        "Dropped 1 row of totals or other summaries: line 12.",
        "Dropped 1 row whose cells do not line up with the columns: line 10.",
        "Dropped 2 rows with no value for y: lines 6–7.",
        "Dropped 1 row where y is not a number ('oops'): line 9.",
    )


def test_a_short_spaced_row_is_not_shifted():
    assert read("a b c\n1 2 3\n4   6\n7 8 9\n", "a", "b").y.tolist() == [2, 8]


def test_labels():
    data = read("x,y\n1,none\n2, total\n3,None\n4,NA\n5,none\n6,total\n7,average\n")
    assert data.y.tolist() == ["none", "total", "none", "none", "total", "average"]
    assert read("x,y\n1,a\n2,A\n3,a\n").classes == ("A", "a")
    assert read("x,y\n1,0\n2,1\n", classes=True).classes == (0, 1)
    assert read("x,y\n1,1\n2,2\n3,3+\n", classes=True).classes == ("1", "2", "3+")
    assert read("x,y\nTRUE,1\nfalse,2\n").x.tolist() == [1, 0]
    assert read("x,y\n1,1st\n2,2nd\n3,1st\n4,1st\n").classes == ("1st", "2nd")


def test_default_columns():
    data = read(",id,name,a,b,y,\n0,17,p,1,2,3,\n1,12,q,4,5,6,\n2,40,r,7,8,9,\n")
    assert (data.x_names, data.y_names) == (("a", "b"), ("y",))
    assert "name (identifiers or free text)" in data.notes[1]
    labels = "".join(f"{i},{i % 7},c{i % 900}\n" for i in range(2_700))
    assert len(read(f"a,b,kind\n{labels}").classes) == 900
    assert read("y,day\n5,2024-01-01\n6,2024-01-02\n").y.tolist() == [5, 6]
    assert read("site,2023,2024\na,1.5,2\nb,3,4\n", "2023", 3).y.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("d,y\n03/04/2024,1\n05/06/2024,2\n", (), "'03/04/2024'.*date_order"),
        ("d,y\n13/04/2024,1\n04/13/2024,2\n", (), "date_order"),
        ('x,y\n1,"1,234"\n2,"2,500"\n', (), "'1,234'.*decimal"),
        ("x;y\n1;1.234\n2;2.500\n", (), "'1.234'.*decimal"),
        (CLEAN, ("lod",), "did you mean 'load'.*load, sag"),
        (CLEAN, (3,), "from 1 to 2"),
        (CLEAN, (1, 1), "twice"),
        ("t in,t out,y\n1,2,3\n", ("t",), "'t in' and 't out'"),
        ("a,a,y\n1,2,3\n", ("a",), "fits the columns"),
        ("x,y\na,1\nb,2\n", (), "holds text"),
        ("x,y\n" + "1,2\n" * 5 + "1,low\n" * 4, (), "mixes numbers with text"),
        ('x,y\n1,2\n3,"4\n5,6\n7,8\n', (), "Line 3 has a quote"),
        ("x,y\n1,1,200\n2,3,400\n", (), "2 names for 3 columns"),
        ("x,y\n1,5,2,5\n2,5,3,5\n", (), "2 names for 4 columns"),
        ("x,y\n1,2\n3,4\n\na,b\n5,6\n", (), "second table starts on line 5"),
        ("x,y\n5k,1\n6k,2\n900,3\n", (), "holds text"),
        ("x,y\n", (), "no rows"),
        ("x\n1\n2\n", (), "one column"),
        ("", (), "empty"),
        (bytes(range(256)), (), "not text"),
        (b"PK\x03\x04 cut", (), "damaged"),
        (b"PAR1 cut", (), "damaged"),
    ],
)
def test_refusals(text, columns, message):
    with pytest.raises(bs.InputError, match=message):
        read(text, *columns)


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CELLS", "TABLE_BYTES", "LINE_BYTES"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(bs.InputError, match=r"limit (is|of) 1\b"):
        read_cells(io.BytesIO(CLEAN.encode()))


def test_workbooks_and_parquet_keep_every_digit(tmp_path):
    days = pd.to_datetime(["2024-03-04", "2024-03-05", "2024-03-06"])
    table = pd.DataFrame({"day": days, "x": [1e-12, 0.123456789012345, 1.234], "y": list("aba")})
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["a trial"]}).to_excel(book, sheet_name="Cover", index=False)
        table.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    pl.DataFrame(table.to_dict("list")).write_parquet(tmp_path / "t.parquet")
    for name, options in (
        ("t.xlsx", {}),
        ("t.xlsx", {"sheet": "data", "decimal": ","}),
        ("t.parquet", {}),
    ):
        data = bs.read(tmp_path / name, **options)
        assert data.inputs.T.tolist() == [[19786, 19787, 19788], table.x.tolist()]
        assert (data.dates, data.y.tolist()) == ((True, False), list("aba"))
    assert read_cells(tmp_path / "t.xlsx").lines.to_list() == [4, 5, 6]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert bs.read("-").x.tolist() == [1000, 2000, 3000]


def test_the_example_and_its_source():
    path = Path(__file__).parents[1] / "examples" / "co2.csv"
    data, table = (
        bs.read(path, missing=[-1]),
        pd.read_csv(path, comment="#", parse_dates=["date"]).dropna(),
    )
    assert (data.x == table.date).all() and (data.y == table.co2).all()
    call = json.loads(json.dumps(data.source))
    assert (getattr(bs, call.pop("call"))(**call).y == data.y).all()


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbooks_real_numbers_are_never_taken_for_thousands(decimal):
    book, file = needs("openpyxl").Workbook(), io.BytesIO()
    rows = [["1,5", 1.234, 1.234], ["2,5", 2.345, "3,5"], ["3,5", -4.567, 0.25]]
    for row in ["t", "real", "mixed"], *rows:
        book.active.append(row)
    book.save(file)
    data = bs.read(io.BytesIO(file.getvalue()), x="t", y=["real", "mixed"], decimal=decimal)
    assert data.x.tolist() == [1.5, 2.5, 3.5]
    assert data.y.T.tolist() == [[1.234, 2.345, -4.567], [1.234, 3.5, 0.25]]


def test_long_integers_keep_every_digit():
    stamps = [1_700_000_000_000_000_000 + 10 * i for i in range(5)]
    text = "t,v\n" + "".join(f"{stamp},{i % 2}.5\n" for i, stamp in enumerate(stamps)) + "NA,1\n"
    assert bs.read(io.BytesIO(text.encode()), x="t", y="v").x.tolist() == stamps


def column(*cells, **options):
    return read("x;y\n" + "".join(f"{cell};{i}\n" for i, cell in enumerate(cells)), **options)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "€6", "£7"], "several currencies"),
        (["5 kg", "6 kg", "300 g"], "several units"),
        (["1/31/65", "1/30/45"], "1965 or in 2065"),
        (["Jan-24", "Jan-25", "Jan-26"], "a day or a year"),
    ],
)
def test_a_doubt_is_named(cells, message):
    with pytest.raises(bs.InputError, match=f"In column 'x'.*{message}"):
        column(*cells)


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1/31/65", "1/31/70", "6/30/88", "1/31/05"], "1965-01-31"),
        (["1/31/65", "1/31/1970", "1/31/2005"], "1965-01-31"),
        (["1/31/35", "1/31/24", "1/31/29"], "2035-01-31"),
        (["Jan-24", "Feb-24", "Mar-24"], "2024-01-01"),
        (["Jan-98", "Jan-99", "Jan-00"], "1998-01-01"),
    ],
)
def test_two_digit_years(cells, first):
    assert str(column(*cells).x[0])[:10] == first


def test_a_letter_after_a_small_number_makes_a_label_and_not_a_unit():
    assert read("x,y\n1,1a\n2,2a\n3,3a\n4,1a\n").classes == ("1a", "2a", "3a")
    assert column("1A", "2A", "1A", "2A").x_names == ("x = 2A",)
    for cells in ["1m", "230m"], ["1V", "230V"], ["1 A", "230 A"]:
        assert column(*cells).x.tolist() == [1, 230]


def test_a_workbooks_durations_are_days():
    book, file = needs("openpyxl").Workbook(), io.BytesIO()
    book.active.append(["long", "clock", "early", "y"])
    for hours in 36, 60:
        time, early = datetime.time(hours // 6), datetime.date(1900, 3, hours // 6)
        book.active.append([datetime.timedelta(hours=hours), time, early, 1])
    book.save(file)
    data = read(file.getvalue())
    assert data.dates == (False, False, True)
    assert data.inputs[:, :2].tolist() == [[1.5, 0.25], [2.5, pytest.approx(10 / 24)]]
    assert column("36:00:00", "-6:00:00").x.tolist() == [1.5, -0.25]


@pytest.mark.parametrize("brands", ["Shell Total BP Total Esso Total BP Shell", "BP Esso Q8 Total"])
def test_a_brand_called_total_is_data(brands):
    rows = [f"{brand},{7 * i % 5 + 1},{9 - i}" for i, brand in enumerate(brands.split())]
    data = read("\n".join(["brand,pumps,sales", *rows]))
    assert len(data) == len(rows)
    assert "called Total as data" in " ".join(data.notes)


@pytest.mark.parametrize(
    "rows",
    [
        "a,1,2 b,3,4 Total,4,6 a,5,6 b,7,1 Total,12,7",
        "Total,16,13 a,1,2 b,3,4 a,5,6 b,7,1",
        "a,1,2 b,3,4 a,5,6 b,7,1 Total,,3.25",
    ],
)
def test_totals_are_known_by_their_numbers(rows):
    assert read("\n".join(["shop,x,y", *rows.split()])).y.tolist() == [2, 4, 6, 1]


@pytest.mark.parametrize("name", ["^a$", "*", "^.*$"])
def test_a_name_is_never_a_pattern(name, tmp_path):
    assert read(f"{name},b,y\n1 kg,2,3\n4 kg,5,6\n").inputs.tolist() == [[1, 2], [4, 5]]
    pl.DataFrame([pl.Series([1, 4]).alias(name), pl.Series("y", [3, 6])]).write_parquet(
        tmp_path / "t"
    )
    assert bs.read(tmp_path / "t").x_names == (name,)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_reading_in_a_forked_pool(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    program = (
        "import backscope as bs, multiprocessing\n"
        "bs.read('t.csv')\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool:\n"
        "    print(pool.apply_async(bs.read, ['t.csv']).get(60).y.tolist())\n"
        "    pool.apply_async(bs.read, ['t.csv', 'lod'], error_callback=print).wait(60)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout.startswith(b"[-0.5, 1.25, 1234.5]") and b"mean 'load'" in done.stdout


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,536.5 sq ft", "790 sq ft"], [1536.5, 790]),
        (["R$ 15.50", "R$ 7.00"], [15.5, 7]),
        (["USD 15.50", "USD 7"], [15.5, 7]),
        (["$15.50", "$ -", "$2"], [15.5, 0, 2]),
        (["5%", "0", "7%"], [5, 0, 7]),
        (["5.5", "<1.0", "7"], [5.5, 1, 7]),
    ],
)
def test_more_ways_to_write_a_number(cells, values):
    assert column(*cells).x.tolist() == values


@pytest.mark.parametrize("cells", ["2WD 4WD AWD", "Studio 1 2 3", "128GB 512GB 1TB"])
def test_a_few_values_with_words_among_them_are_categories(cells):
    assert column(*cells.split() * 4).columns[0].categories == tuple(sorted(cells.split()))


def test_an_identifier_of_a_few_groups_is_a_category_and_max_is_a_name():
    rows = "".join(f"p{i},{i % 3},{i % 7},{i}\n" for i in range(39))
    data = read(f"name,store_id,a,y\n{rows}Max,1,2,3\n")
    assert (len(data), data.x_names[:2]) == (40, ("store_id = 0", "store_id = 1"))
