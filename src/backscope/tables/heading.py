"""Finding the column names among the titles, settings and units at the top of a file."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest

from backscope.tables.dates import DATE
from backscope.tables.numerals import DURATION, MISSING
from backscope.tables.units import KNOWN
from backscope.wording import counted, listed

Row = Sequence[str]  # stripped cells

HEAD_ROWS = 500  # the top of a file, from which its layout is judged
_NUMBER = re.compile(r"[-+−(\s$€£¥]*[.,]?\d[\d.,'’\s]*([eEdD][-+]?\d+)?[-)\s%$€£¥]*")
_MEASURE = re.compile(_NUMBER.pattern + r"(\s\S{1,6}|°.?|[kcm]?[gm])")
_DURATION = re.compile(DURATION)
_UNIT = re.compile(rf"[(\[].*[)\]]|[$€£-].?|(?i:y+-m+-d+)|{KNOWN}")


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a duration or a date, in any convention."""
    cell = unicodedata.normalize("NFKC", cell)
    return any(form.fullmatch(cell) for form in (_NUMBER, DATE, _MEASURE, _DURATION))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_value(cell)


def find_header(rows: Sequence[Row], given: int | None = None) -> tuple[int | None, int]:
    """The places in `rows` of the names, if there are any, and of the first row of data."""
    shape = _Shape(rows)
    header = given
    if header is None:
        first = shape.first_data()
        header = shape.names_above(first)
        if header is None:
            if not shape.names_with_numbers(first):
                return None, first
            header = first
    start = header + 1
    for place in range(start, min(start + 2, len(rows))):
        if shape.is_data(place):
            break
        if shape.is_units(place):
            start = place + 1
    return header, start


def header_notes(rows: Sequence[Row], header: int | None) -> tuple[str, ...]:
    """What the user should know of the choice, in case it passed over data."""
    if header is None:
        return ("No header was found, so the columns go by their numbers.",)
    notes = []
    if valued := sum(any(map(is_value, row[1:])) for row in rows[:header]):
        notes.append(f"Skipped {counted(valued, 'row')} of settings above the header.")
    if any(map(is_value, rows[header])):
        names = listed(filter(None, rows[header]), 4)
        notes.append(f"Took {names} for the names; if they are data, set the option header to 0.")
    return tuple(notes)


class _Shape:
    """The top rows, seen against the columns that hold values further down."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        filled = [row for row in rows if any(row)]
        valued = [row for row in filled if any(map(is_value, row))] or filled
        lower = list(zip_longest(*valued[len(valued) // 2 :][-40:], fillvalue=""))
        self.width = sum(map(any, lower))
        self.numeric = [
            i
            for i, cells in enumerate(lower)
            if sum(map(is_value, cells)) > sum(map(is_word, cells))
        ]

    def counts(self, place: int) -> tuple[int, int]:
        """How many values and how many words a row has where values belong."""
        cells = [self.rows[place][i] for i in self.numeric if i < len(self.rows[place])]
        return sum(map(is_value, cells)), sum(map(is_word, cells))

    def filled(self, place: int) -> int:
        return sum(map(bool, self.rows[place]))

    def is_data(self, place: int) -> bool:
        values, words = self.counts(place)
        return values > words

    def is_units(self, place: int) -> bool:
        cells = [cell for cell in self.rows[place] if cell]
        units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
        values, words = self.counts(place)
        return words > 0 and not values and 2 * units >= len(cells)

    def first_data(self) -> int:
        """The first row of data. Settings such as "Length, 50" above the header are not data."""
        first, full = None, False
        for place, row in enumerate(self.rows):
            if self.is_data(place):
                first = place if first is None else first
                full |= self.filled(place) >= self.width
                if not row[0] or not is_word(row[0]):
                    break
            elif first is not None and self.filled(place) >= self.width:
                apart = not any(self.rows[place - 1]) and row not in self.rows[:place]
                if self.counts(place) == (0, len(self.numeric)) and (apart or not full):
                    first, full = None, False
        if first is None:  # no values at all: the widest row holds the names
            return max(range(len(self.rows)), key=self.filled) + 1
        return first

    def names_above(self, first: int) -> int | None:
        """Of the rows just above the data, the one most like names."""
        block: list[int] = []
        for place in reversed(range(first)):
            wide = 2 * self.filled(place) > self.width or not any(self.rows[place][:1])
            if wide and any(map(is_word, self.rows[place])):
                block.append(place)
            elif not any(self.rows[place]) and not all(map(self.is_units, block)):
                break
        below = filter(self.is_data, range(first, min(first + 40, len(self.rows))))
        labels = {pair for place in below for pair in enumerate(self.rows[place])}

        def merit(place: int) -> tuple[bool, int, bool]:
            row = self.rows[place]
            names = {
                cell for i, cell in enumerate(row) if is_word(cell) and (i, cell) not in labels
            }
            units = self.is_units(place) and place != block[-1]
            return not units, len(names), not row[0].endswith(":")

        # Of equals, the upper holds the names, unless it is as narrow as a setting and its value.
        return max(block[::-1] if self.width > 2 else block, key=merit, default=None)

    def names_with_numbers(self, place: int) -> bool:
        """Whether a row of mostly numbers holds names: "depth, 10, 20" or "site, 2023, 2024"."""
        if place >= len(self.rows) or not self.rows[place]:
            return False
        if self.counts(place)[1]:
            return True
        row, below = self.rows[place], [cell for row in self.rows[place + 1 :][:5] for cell in row]
        steps = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 5]
        if len(steps) < max(2, len(self.numeric) - (not row[0])):
            return False
        years = 1900 < steps[0] < 2100 and is_word(row[0])
        numbered = steps[0] == 0 and (len(steps) > 2 or not row[0]) and "." in "".join(below)
        return (years or numbered) and steps == list(range(steps[0], steps[0] + len(steps)))
