"""Dates in the usual spellings, with or without a time and a zone."""

import re

import polars as pl

from backscope.errors import InputError

ORDERS = ("dmy", "mdy", "ymd")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
DATE = re.compile(
    rf"(?:{_WEEKDAY})?(?P<day>\d{{1,4}}(?P<mark>[-/.])\d\d?(?P=mark)\d{{1,4}}|\d{{4}}[-/]\d\d?|\d\d?/\d{{4}}"
    rf"|(?:\d{{1,4}}[-/. ]+)?{_MONTH}[a-z]*[-/., ]+(?:\d\d?[-/, ]+)?\d{{2,4}})"
    r"(?:(?P<gap>T|,? +)\d\d?:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?(?P<half> ?[ap]m)?"
    r"(?P<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?",
    re.IGNORECASE,
)
_SPELLINGS = 12  # the most that one column may mix


def to_dates(cells: pl.Series, order: str | None) -> pl.Series:
    """Text as times in UTC, with null where it is no date."""
    readings: dict[str, pl.Series] = {}
    sample = [cell for cell in cells.drop_nulls().head(200) if DATE.fullmatch(cell)]
    for candidate in [order] if order else _orders(sample):
        readings[candidate] = _parsed(cells, candidate)
    best, *others = sorted(readings.values(), key=pl.Series.null_count)
    for other in others:
        # A reading is ruled out by dates that it cannot read, unless it has its own such dates.
        only_other = other.is_not_null() & best.is_null()
        doubtful = only_other if other.null_count() > best.null_count() else best.ne_missing(other)
        if doubtful.any():
            raise InputError(
                f"In column {cells.name!r}, the order of day, month and year in dates such as "
                f"{cells.filter(doubtful)[0]!r} is unclear; set the option date_order "
                f"(--date-order) to {' or '.join(readings)}."
            )
    return best


def coded_dates(numbers: pl.Series) -> pl.Series | None:
    """The dates, if all the numbers are like 20240131 or all are a spreadsheet's day counts."""
    if numbers.is_between(20_000, 70_000).all():  # 1954 to 2091
        seconds = ((numbers - 25_569) * 86_400).round().cast(pl.Int64)
        return (seconds * 1_000_000).cast(pl.Datetime("us"))
    if (numbers.is_between(1e7, 3e7) & (numbers % 1 == 0)).all():
        text = numbers.cast(pl.Int64).cast(pl.String)
        dates = text.str.to_datetime("%Y%m%d", time_unit="us", strict=False)
        return dates if dates.null_count() == numbers.null_count() else None
    return None


def _orders(sample: list[str]) -> tuple[str, ...]:
    """The orders that these spellings are used with. Dots always have the day first."""
    if any(re.match(r"\d\d-\d\d-\d\d\b", cell) for cell in sample):
        return ORDERS
    return ORDERS[: 1 + any(re.match(r"\d\d?[-/]\d\d?[-/]", cell) for cell in sample)]


def _parsed(cells: pl.Series, order: str) -> pl.Series:
    """Each spelling is learnt from the first cell that is still unread, and applied to the rest."""
    dates = pl.Series(cells.name, dtype=pl.Datetime("us")).extend_constant(None, len(cells))
    if cells.drop_nulls().head(200).str.contains(f"(?i)^{_WEEKDAY}").any():
        cells = cells.str.replace(f"(?i)^{_WEEKDAY}", "")
    tried: set[str] = set()
    for _ in range(_SPELLINGS):
        places = (dates.is_null() & cells.is_not_null()).arg_true()
        rest = cells.gather(places)
        matches = filter(None, map(DATE.fullmatch, rest.head(1000)))
        spelling = next((s for m in matches if (s := _format(m, order)) not in tried), None)
        if spelling is None:
            break
        tried.add(spelling)
        if "%b" in spelling:
            rest = rest.str.replace(f"(?i)({_MONTH})[a-z]*", "${1}")
        read = rest.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
        read = read.dt.replace_time_zone(None)
        sound = (read.dt.year() >= 1000).fill_null(False)  # %Y also takes the 24 of 1/2/24
        dates = dates.scatter(places.filter(sound), read.filter(sound))
    return dates


def _format(match: re.Match[str], order: str) -> str:
    """The strptime format of one date."""
    parts = re.findall(r"[^\W_]+", match["day"])
    named = [part.isalpha() for part in parts]
    if len(parts) == 2:
        fields = "ym" if len(parts[0]) == 4 and not named[0] else "my"
    elif named[0]:
        fields = "mdy"
    elif len(parts[0]) == 4:
        fields = "ymd"
    else:
        fields = "dmy" if named[1] or (order == "ymd" and len(parts[2]) == 4) else order
    short_year = len(parts) == 3 and len(parts[fields.index("y")]) == 2  # "Jan 24" is in doubt
    codes = {"d": "%d", "m": "%b" if any(named) else "%m", "y": "%y" if short_year else "%Y"}
    day = re.sub(r"[^\W_]+", "{}", match["day"]).format(*(codes[field] for field in fields))
    if not match["gap"]:
        return day
    seconds = ":%S%.f" if "." in (match["seconds"] or "") else ":%S" * bool(match["seconds"])
    half = re.sub(r"\w+", "%p", match["half"] or "")
    zone = re.sub(r"[-+].*", "%#z", match["zone"] or "")
    return f"{day}{match['gap']}{'%I' if half else '%H'}:%M{seconds}{half}{zone}"
