"""Whether a column of new rows means what a column of the training rows meant."""

import re
import unicodedata

from backscope.errors import InputError
from backscope.inputs.columns import InputColumn

CLOCK = "h:mm:ss"  # the unit of a duration, which is read as days
# A bare number may or may not have been multiplied out: is 0.05 the same as 5%, or as 0.05%?
FACTORS = ("k", "K", "M", "B", "bn", "%", "‰", CLOCK)
_KINDS = {"number": "numbers", "date": "dates", "category": "text"}


def folded(text: str) -> str:
    """A category, without what saving it in another way could change."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return re.sub(r"^0+(?=\d+$|\d:)|(?<=\d)\.0+$|(?<=\d:\d\d):00$", "", text)


def folded_name(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def check_alike(trained: InputColumn, found: InputColumn) -> None:
    """Refuse a column that would give a wrong answer without anyone noticing."""
    name, was, now = trained.name, trained.notation, found.notation
    from_a_file = bool(now.separator)  # in an array, a date may be given as days since 1970
    if trained.kind != found.kind and (from_a_file or "category" in (trained.kind, found.kind)):
        example = f" such as {found.categories[0][:40]!r}" if found.categories else ""
        before, here = _KINDS[trained.kind], _KINDS[found.kind]
        raise InputError(f"{name} held {before} in training, but here {here}{example}.")
    if from_a_file and was.unit is not None and not _same_unit(was.unit, now.unit or ""):
        before, here = (f"in {unit}" if unit else "a bare number" for unit in (was.unit, now.unit))
        raise InputError(
            f"{name} was {before} in training, but here it is {here}, so the values may not be "
            "comparable; write them as the training file did."
        )
    if now.decimal_assumed and was.decimal not in (None, now.decimal):
        raise InputError(
            f"{name} had the decimal mark {was.decimal!r} in training, but here {now.decimal!r} "
            "was assumed; set the option decimal."
        )


def _same_unit(trained: str, found: str) -> bool:
    """People leave off a unit that they know, and a spreadsheet adds a currency sign on saving."""
    if trained == found:
        return True
    if not found:
        return trained not in FACTORS
    return not trained and len(found) == 1 and unicodedata.category(found) == "Sc"
