"""Numbers as people write them: 1,234.5 and 1.234,5, −3 and (3), $5 and 5 kg."""

from collections.abc import Callable

import polars as pl

from backscope.errors import InputError

SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv")
NO_LABEL = frozenset({"", "na", "n/a", "n.a.", "<na>", "nan", "null", "?", "***", *SHEET_ERRORS})
# The others can be labels, but among numbers they too mean that there is none.
MISSING = NO_LABEL | {"none", "missing", "nat", "nd", "n.d.", "-", "--", "---", "–", "—"}
MISSING |= {".", "..", "...", "*", "**", "****", "*****"}

_UNIT = r"[\p{L}%°‰][\p{L}/]*(?:\^?[23])?$"
_ORDINALS = ("st", "nd", "rd", "th")
_FACTORS = ("k", "K", "m", "M", "B", "bn", "%")  # 5k beside 900 is not 5
_GROUPED = r"^[-+]?[1-9]\d{0,2}(?:(?:_\d{3})+|\d?(?:_\d\d)+_\d{3})(?:\.\d*)?$"  # 12_34_567 too


def to_numbers(
    cells: pl.Series, decimal: str | None, usual: Callable[[bool], str | None]
) -> pl.Series:
    """Text as floats, with null where it is no number.

    Without `decimal`, the column's own cells settle the mark. If they cannot, `usual` is asked
    for the file's, and is told whether the cells in doubt have commas.
    """
    plain = cells.cast(pl.Float64, strict=False)
    if decimal != "," and not cells.filter(plain.is_null()).str.contains(r"\d").any():
        # A single 0.5 or 12.25 shows that the points do not group thousands.
        if decimal or cells.head(1000).str.contains(r"^-?0?\.|\.(\d\d?|\d{4,})$").any():
            return plain
        if not cells.str.contains(".", literal=True).any():
            return plain
    tidy = _tidied(cells)
    shown = {decimal} if decimal else marks_shown(cells.head(1000))
    if len(shown) == 1:
        return _parsed(tidy, shown.pop())
    point, comma = _parsed(tidy, "."), _parsed(tidy, ",")
    if point.null_count() != comma.null_count():
        return min(point, comma, key=pl.Series.null_count)
    doubtful = cells.filter(point.ne_missing(comma))
    if doubtful.is_empty():
        return point
    if mark := usual(doubtful.str.contains(",", literal=True).any()):
        return point if mark == "." else comma
    raise InputError(
        f"In column {cells.name!r}, {doubtful[0]!r} reads differently with a decimal point and "
        "with a decimal comma; set the option decimal to '.' or ','."
    )


def marks_shown(cells: pl.Series) -> set[str]:
    """The decimal marks without which some of these cells would not be numbers."""
    tidy = _tidied(cells)
    point, comma = _parsed(tidy, ".").is_not_null(), _parsed(tidy, ",").is_not_null()
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def _tidied(cells: pl.Series) -> pl.Series:
    """Without currency signs and the column's unit, and with a plain minus in front."""
    dressed = cells.str.contains(r"^-?[0-9.,]+([eE][-+]?[0-9]+)?$").not_().arg_true()
    if dressed.is_empty():
        return cells
    tidy = (
        cells.gather(dressed)
        .str.normalize("NFKC")
        .str.replace_all(r"[−–]", "-")
        .str.replace(r"^([-+(]?)\s*\p{Sc}\s*|\s*\p{Sc}$", "${1}")
        .str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
        .str.replace(r"(\d)[dD]([-+]\d+)$", "${1}e${2}")  # Fortran's exponent
    )
    units = tidy.filter(tidy.str.contains(r"^[-+.,]*\d")).str.extract(_UNIT, 0).fill_null("")
    unit = str(units.mode().min() or "")
    bare = cells.count() - len(dressed)
    if (units == unit).sum() > bare and unit not in _ORDINALS and not (bare and unit in _FACTORS):
        tidy = tidy.str.strip_suffix(unit).str.strip_chars_end()  # other units stay unreadable
    return cells.clone().scatter(dressed, tidy)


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
