"""What stands beside a column's numbers: a currency sign before them, or a unit after."""

import polars as pl

from backscope.errors import InputError
from backscope.inputs.matching import FACTORS
from backscope.wording import listed

# Units as they follow a number or stand under a column's name.
KNOWN = (
    r"[%°‰].?|\w{1,4}[/^·]\S{1,5}|[kMGmµμnc]?(m|g|s|N|Pa|V|A|W|Wh|J|Hz|L|l|mol)[23²³]?"
    r"|[hKCF]|(?i:units?|sec|min|hrs?|deg ?[cf]?|rad|pp[mb]v?|psi|bar|rpm|db|ft|in|lbs?|oz|usd|eur"
    r"|gbp|[kmgt]b|(second|minute|hour|day|year|metre|meter|degree|volt|watt|gram)s"
    r"|(milli|kilo|micro)\w+|celsius|kelvin|percent)"
)
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CHF|CNY|INR|AUD|CAD|BRL|SEK|NOK|DKK|PLN|Rs\.?|kr\.?"
_SIGN = rf"^([-+(]?)\s*({_CURRENCY})\s*([-(\d.,])|([\d.,])\s*(\p{{Sc}})$"
_WORD = r"[\p{L}%°‰][\p{L}/]*(?:\^?[23])?"
MEASURE = (
    r"^(?<number>[-+(]?[.,]?\d[\d.,'’ eE+-]*?)(?<gap>\s*)"
    rf"(?<unit>(?:(?:sq|cu|fl)\.? )?{_WORD})$"
)
_ORDINALS = ("st", "nd", "rd", "th")
_SMALL_UNITS = tuple("mgshlk%°‰")  # of one letter; after any other, a small whole number is a label


class SeveralUnits(InputError):
    """A few such values, as in 512GB and 1TB, can still be categories."""


def without_currency(cells: pl.Series) -> tuple[pl.Series, str]:
    """The cells without their currency sign, and that sign."""
    groups = cells.str.extract_groups(_SIGN).struct.unnest()
    signs = groups[:, 1].fill_null(groups[:, 4]).drop_nulls()
    if 2 * len(signs) > len(cells) and signs.n_unique() > 1:
        raise InputError(
            f"the amounts are in several currencies ({listed(signs.unique().sort())}); convert "
            "them to one."
        )
    if signs.n_unique() != 1:
        return cells, ""
    return cells.str.replace(_SIGN, "${1}${3}${4}"), signs[0]


def without_unit(cells: pl.Series, bare: int, trained: str) -> tuple[pl.Series, str]:
    """The cells without the unit that most of them share, and that unit.

    The column has `bare` more cells that are numbers alone, other than zero. `trained` is its
    unit in training.
    """
    measures = cells.str.extract_groups(MEASURE).struct.unnest().drop_nulls()
    units = measures["unit"]
    if units.is_empty():
        return cells, ""
    known = units.filter(units.str.contains(f"^(?:{KNOWN}|k|bn)$") & ~units.str.contains("^[A-Z]$"))
    if known.n_unique() > 1 and 2 * (len(known) + bare) > len(cells) + bare:
        raise SeveralUnits(
            f"the values are in several units ({listed(known.unique().sort())}); convert them to "
            "one."
        )
    unit = str(units.mode().min())
    if bare and (unit in ("%", "‰") or trained in FACTORS) and (units == unit).sum() >= bare:
        raise InputError(f"some values are in {unit} and some are bare numbers; write them alike.")
    if trained in units and not (bare and trained in FACTORS):
        unit = trained
    elif trained and len(known):  # however few they are, the model must not take them for its own
        unit = known[0]
    elif (units == unit).sum() <= bare or _is_no_unit(unit, measures.filter(units == unit), bare):
        return cells, ""
    return cells.str.strip_suffix(unit).str.strip_chars_end(), unit  # others stay unreadable


def _is_no_unit(suffix: str, measures: pl.DataFrame, bare: int) -> bool:
    if suffix in _ORDINALS or (bare and suffix in FACTORS):  # 5k beside 900 is not 5
        return True
    if len(suffix) > 1 or suffix in _SMALL_UNITS or (measures["gap"] != "").all():
        return False
    return measures["number"].str.contains(r"^\d\d?$").all()  # as 1a and 12C are, unlike 230V
