"""Dates in the usual spellings, with or without a time and a zone."""

import re

import polars as pl

from backscope.errors import InputError
from backscope.inputs.columns import Notation

ORDERS = ("dmy", "mdy", "ymd", "my")  # the last is for "Jan-24"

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
_MONTH_AND_NUMBER = rf"(?i)^({_MONTH})[a-z]*[-/., ]+(\d\d)$"
_EITHER_CENTURY = 2030  # a two-digit year from here on is as likely to be in the last century


def to_dates(
    cells: pl.Series, order: str | None, trained: Notation
) -> tuple[pl.Series, Notation, list[str]]:
    """Text as times in UTC, with null where it is no date; how it was written; and any notes.

    What neither `order` nor the cells settle is settled as in training, or else is refused.
    """
    sample = [cell for cell in cells.drop_nulls().head(200) if DATE.fullmatch(cell)]
    readings = {each: _parsed(cells, each) for each in ([order] if order else _orders(sample))}
    chosen = _settled_order(cells, {name: each[0] for name, each in readings.items()}, trained)
    dates, short_years = readings[chosen]
    dates, notes = _in_their_century(dates, short_years, cells, trained)
    known = chosen if order or len(readings) > 1 else trained.date_order
    if (
        (months := cells.filter(short_years).str.extract_groups(_MONTH_AND_NUMBER))
        .struct[1]
        .count()
    ):
        example = cells.filter(short_years).filter(months.struct[1].is_not_null())[0]
        if "my" not in (order, trained.date_order) and not _are_months(*months.struct.unnest()):
            raise InputError(
                f"the number in {example!r} could be a day or a year; write the year in full, or "
                "set the option date_order (--date-order) to my for month and year."
            )
        known, notes = "my", [*notes, f"took {example!r} for a month and a year"]
    years = dates.dt.year().drop_nulls()
    span = (years.min(), years.max()) if len(years) else ()
    return dates, Notation(date_order=known, years=span), notes  # type: ignore[arg-type]


def _settled_order(cells: pl.Series, readings: dict[str, pl.Series], trained: Notation) -> str:
    first, *others = sorted(
        readings, key=lambda order: (readings[order].null_count(), order != trained.date_order)
    )
    best = readings[first]
    if trained.date_order in others:
        example = cells.filter(best.is_not_null() & readings[trained.date_order].is_null())[0]
        raise InputError(
            f"dates were in the order {trained.date_order} in training, but {example!r} is not; "
            f"set the option date_order (--date-order) if this file's is {first}."
        )
    for other in map(readings.__getitem__, others):
        # A reading is ruled out by dates that it cannot read, unless it has its own such dates.
        doubtful = other.is_not_null() & best.is_null()
        if other.null_count() == best.null_count() and first != trained.date_order:
            doubtful = best.ne_missing(other)
        if doubtful.any():
            raise InputError(
                f"the order of day, month and year in dates such as {cells.filter(doubtful)[0]!r} "
                f"is unclear; set the option date_order (--date-order) to {' or '.join(readings)}."
            )
    return first


def _are_months(months: pl.Series, numbers: pl.Series) -> bool:
    """Whether the numbers are years: one is no day, or they change less often than the months."""
    if not numbers.drop_nulls().cast(int).is_between(1, 31).all():
        return True
    return len(months.rle()) > len(numbers.rle()) or months.n_unique() > numbers.n_unique()


def _in_their_century(
    dates: pl.Series, short_years: pl.Series, cells: pl.Series, trained: Notation
) -> tuple[pl.Series, list[str]]:
    """Doubtful two-digit years go to the century in which they lie next to the other dates."""
    years = dates.dt.year().cast(int)
    doubtful = (short_years & (years >= _EITHER_CENTURY)).fill_null(False)
    if not doubtful.any():
        return dates, []
    sure = {*years.filter(~doubtful).drop_nulls().unique(), *trained.years}
    found = years.filter(doubtful).unique()
    early, late = (
        min((abs(year - shift - other) for year in found for other in sure), default=0)
        for shift in (100, 0)
    )
    if trained.years and (found - 100).is_between(trained.years[0], trained.years[-1]).all():
        early = 0
    example, year = cells.filter(doubtful)[0], years.filter(doubtful)[0]
    if 2 * late < early:
        return dates, [f"took {example!r} to be in {year}"]
    if 2 * early < late:
        moved = dates.dt.offset_by("-100y").zip_with(doubtful, dates)
        return moved, [f"took {example!r} to be in {year - 100}"]
    raise InputError(
        f"{example!r} could be in {year - 100} or in {year}; write the years with four digits."
    )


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
        return ORDERS[:3]
    return ORDERS[: 1 + any(re.match(r"\d\d?[-/]\d\d?[-/]", cell) for cell in sample)]


def _parsed(cells: pl.Series, order: str) -> tuple[pl.Series, pl.Series]:
    """The dates, and which had a year of two digits.

    Each spelling is learnt from the first cell that is still unread, and applied to the rest.
    """
    short_years = pl.repeat(False, len(cells), eager=True)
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
        short_years.scatter(places.filter(sound), "%y" in spelling)
    return dates, short_years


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
        fields = "dmy" if fields == "my" else fields
    short_year = len(parts[fields.index("y")]) == 2
    codes = {"d": "%d", "m": "%b" if any(named) else "%m", "y": "%y" if short_year else "%Y"}
    day = re.sub(r"[^\W_]+", "{}", match["day"]).format(*(codes[field] for field in fields))
    if not match["gap"]:
        return day
    seconds = ":%S%.f" if "." in (match["seconds"] or "") else (":%S" if match["seconds"] else "")
    half = re.sub(r"\w+", "%p", match["half"] or "")
    zone = re.sub(r"[-+].*", "%#z", match["zone"] or "")
    return f"{day}{match['gap']}{'%I' if half else '%H'}:%M{seconds}{half}{zone}"
