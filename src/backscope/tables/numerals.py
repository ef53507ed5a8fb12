"""Numbers as people write them: 1,234.5 and 1.234,5, −3 and (3), $5 and 5 kg."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from backscope.errors import InputError
from backscope.inputs.columns import Notation
from backscope.inputs.matching import CLOCK
from backscope.tables.units import without_currency, without_unit

SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv")
NO_LABEL = frozenset({"", "na", "n/a", "n.a.", "<na>", "nan", "null", "?", "***", *SHEET_ERRORS})
# The others can be labels, but among numbers they too mean that there is none.
MISSING = NO_LABEL | {"none", "missing", "nat", "nd", "n.d.", "-", "--", "---", "–", "—"}
MISSING |= {".", "..", "...", "*", "**", "****", "*****"}

DURATION = r"^(-?)(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}(?:(?:_\d{3})+|\d?(?:_\d\d)+_\d{3})(?:\.\d*)?$"  # 12_34_567 too


def to_numbers(
    cells: pl.Series, decimal: str | None, usual: Callable[[bool], Notation], unit: str = ""
) -> tuple[pl.Series, Notation]:
    """Text as floats, with null where it is no number; and the unit and mark that it had.

    Without `decimal`, the column's own cells settle the mark. If they cannot, `usual` is asked
    for it, and is told whether the cells in doubt have commas. `unit` is the one to expect.
    """
    plain = cells.cast(pl.Float64, strict=False)
    unread = cells.filter(plain.is_null())
    if decimal != "," and not unread.str.contains(r"\d").any():
        # A single 0.5 or 12.25 shows that the points do not group thousands.
        if decimal or cells.head(1000).str.contains(r"^-?0?\.|\.(\d\d?|\d{4,})$").any():
            return plain, Notation(decimal=".")
        if not cells.str.contains(".", literal=True).any():
            return plain, Notation()
    if unread.str.contains(DURATION).sum() > plain.count():
        return _days(cells), Notation(CLOCK)
    tidy, unit = _tidied(cells, unit)
    shown = {decimal} if decimal else _marks_of(tidy.head(1000))
    if len(shown) == 1:
        return _parsed(tidy, mark := shown.pop()), Notation(unit, mark)
    point, comma = _parsed(tidy, "."), _parsed(tidy, ",")
    if point.null_count() < comma.null_count():
        return point, Notation(unit, ".")
    if point.null_count() > comma.null_count():
        return comma, Notation(unit, ",")
    doubtful = cells.filter(point.ne_missing(comma))
    if doubtful.is_empty():
        return point, Notation(unit)
    settled = usual(doubtful.str.contains(",", literal=True).any())
    if settled.decimal is None:
        raise InputError(
            f"{doubtful[0]!r} reads differently with a decimal point and with a decimal comma; "
            "set the option decimal to '.' or ','."
        )
    return point if settled.decimal == "." else comma, replace(settled, unit=unit)


def marks_shown(cells: pl.Series) -> set[str]:
    """The decimal marks without which some of a column's cells would not be numbers."""
    try:
        return _marks_of(_tidied(cells, "")[0])
    except InputError:  # it is for whoever reads that column to report
        return set()


def _marks_of(tidy: pl.Series) -> set[str]:
    point, comma = _parsed(tidy, ".").is_not_null(), _parsed(tidy, ",").is_not_null()
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def _days(cells: pl.Series) -> pl.Series:
    sign, *parts = cells.str.extract_groups(DURATION).struct.unnest()
    hours, minutes, seconds = (part.cast(pl.Float64) for part in parts)
    return (
        (3600 * hours + 60 * minutes + seconds) / 86_400 * (1 - 2 * sign.str.len_chars().cast(int))
    )


def _tidied(cells: pl.Series, trained_unit: str) -> tuple[pl.Series, str]:
    """With a plain minus in front, and without the column's currency or unit, which follows."""
    dressed = cells.str.contains(r"^-?[0-9.,]+([eE][-+]?[0-9]+)?$").not_()
    bare = (~dressed & cells.str.contains("[1-9]")).sum()
    if dressed.any():
        cells = cells.str.replace(r"^(\p{Sc})\s*-+$", "${1}0")  # an accountant's zero
    if (dressed := (dressed & cells.str.contains(r"\d")).arg_true()).is_empty():
        return cells, ""
    tidy = cells.gather(dressed).str.normalize("NFKC").str.replace_all(r"[−–]", "-")
    tidy, currency = without_currency(tidy)
    tidy = tidy.str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
    tidy = tidy.str.replace(r"(\d)[dD]([-+]\d+)$", "${1}e${2}")  # Fortran's exponent
    tidy, unit = without_unit(tidy, int(bare), trained_unit.removeprefix(currency))
    return cells.clone().scatter(dressed, tidy), currency + unit


def _parsed(cells: pl.Series, mark: str) -> pl.Series:
    """Floats, given the decimal mark. Other marks must stand between groups of thousands."""
    marks = ["," if mark == "." else ".", " ", "'", "’"]
    text = cells.str.replace(mark, ".", literal=True) if mark == "," else cells
    grouped = cells.str.contains_any(marks).arg_true()
    numbers = text.cast(pl.Float64, strict=False)
    if grouped.is_empty():
        return numbers
    text = cells.gather(grouped).str.replace_many([*marks, mark], ["_"] * len(marks) + ["."])
    joined = text.str.replace_all("_", "", literal=True).cast(pl.Float64, strict=False)
    return numbers.scatter(grouped, joined.set(~text.str.contains(_GROUPED), None))
