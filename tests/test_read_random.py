"""Seeded random files: tables come back exactly, and rubbish gets an InputError."""

import io
import random

import backscope as bs


def test_random_tables_come_back_exactly():
    rng = random.Random(0)
    for _ in range(150):
        separator, mark = rng.choice([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."])
        digits, width = rng.choice([0, 1, 2, 5]), rng.randint(2, 5)
        rows = [
            [round(rng.gauss(0, 10 ** rng.randint(0, 4)), digits) for _ in range(width)]
            for _ in range(rng.randint(2, 12))
        ]
        lines = [separator.join(f"{v:.{digits}f}".replace(".", mark) for v in row) for row in rows]
        if rng.random() < 0.7:
            lines.insert(0, separator.join("abcde"[:width]))
        text = rng.choice(["", "Results\n\n", "# Run 4, day 2\n"]) + "\n".join(lines)
        data = bs.read(io.BytesIO(text.encode()), range(1, width), width)
        assert data.inputs.tolist() == [row[:-1] for row in rows], text
        assert data.y.tolist() == [row[-1] for row in rows], text


def test_rubbish_is_read_or_refused():
    rng = random.Random(0)
    pieces = [*',,,;\t \n\n\n\n"#-.\r\x1fé', "1", "2.5", "1,000", "a", "NA", "Total", "1e999"]
    pieces += ["2024-01-05", "3/4/24", "5 May 2020", "inf", "true", "(s)", "date"]
    outcomes = set()
    for _ in range(600):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 30)))
        try:
            outcomes.add(len(bs.read(io.BytesIO(text.encode()))) > 0)
        except bs.InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
