"""From the user's columns to a network's inputs: an input for each category, and gaps filled.

Whatever a row does not tell, by a gap or by a category that training never saw, is replaced by the
training rows' mean. For categories that is their shares, which favours none of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from backscope.arrays import Flags, Floats, Ints
from backscope.errors import InputError, unknown
from backscope.inputs.columns import InputColumn, InputTable
from backscope.inputs.matching import check_alike, folded, folded_name
from backscope.inputs.values import check_size
from backscope.wording import counted, listed

FEW_CATEGORIES = 20  # up to this many, each gets an input however rare it is
_COMMON = 5  # rows that a category needs among more, and gaps need for an input that marks them
_MARKED_SHARE = 0.01  # of the rows, which gaps need too
_CELLS_FOR_A_COLUMN = 50_000_000  # rows times categories
_ALWAYS_ROOM, _MOST_CATEGORIES = 100, 1_000
_UNKNOWN = -1  # the level of a gap, or of a category that has none


@dataclass(frozen=True)
class Encoded:
    """One of the user's columns, with the categories that have an input of their own."""

    column: InputColumn
    pooled: bool = False  # all other categories share one more input
    had_gaps: bool = False
    marked: bool = False  # one more input is 1 where the row has a gap

    @property
    def levels(self) -> tuple[str, ...]:
        return (*self.column.categories, *(["(other)"] if self.pooled else []))

    @property
    def levels_with_inputs(self) -> range:
        """Of two levels, the second tells all."""
        return range(len(self.levels) <= 2, len(self.levels))

    @property
    def input_names(self) -> list[str]:
        name = self.column.name
        levels = [f"{name} = {self.levels[level]}" for level in self.levels_with_inputs]
        own = levels if self.column.kind == "category" else [name]
        return own + ([f"{name} missing"] if self.marked else [])

    def levels_of(self, found: InputColumn, cells: Floats) -> Ints:
        """Each row's place in `levels`. Spellings that differ only in case or spaces match."""
        own = self.column.categories
        places = {folded(text): i for i, text in enumerate(own)} | {t: i for i, t in enumerate(own)}
        other = len(own) if self.pooled else _UNKNOWN
        levels = [places.get(text, places.get(folded(text), other)) for text in found.categories]
        return np.array([*levels, _UNKNOWN])[np.nan_to_num(cells, nan=-1).astype(np.int64)]


@dataclass(frozen=True)
class Encoding:
    """What a network knows of its columns. Like scaling, it is learnt from the training rows."""

    parts: tuple[Encoded, ...]
    means: tuple[float, ...] = ()  # of each input; none if it was trained elsewhere

    @classmethod
    def of(cls, table: InputTable) -> "Encoding":
        gaps = np.isnan(table.cells).sum(axis=0).tolist()
        parts = tuple(map(encoded, table.columns, table.cells.T, gaps))
        return cls(parts).with_means_of(table, slice(None))

    @cached_property
    def columns(self) -> tuple[InputColumn, ...]:
        return tuple(part.column for part in self.parts)

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        return tuple(name for part in self.parts for name in part.input_names)

    @cached_property
    def dates(self) -> tuple[bool, ...]:
        """For each input."""
        return tuple(
            part.column.kind == "date" and place == 0
            for part in self.parts
            for place in range(len(part.input_names))
        )

    @cached_property
    def indicators(self) -> tuple[bool, ...]:
        """For each input, whether it stands for a category or marks gaps."""
        return tuple(
            part.column.kind == "category" or place > 0
            for part in self.parts
            for place in range(len(part.input_names))
        )

    @cached_property
    def plain(self) -> bool:
        """Whether the columns are the inputs, as they are."""
        return not any(part.had_gaps or part.column.kind == "category" for part in self.parts)

    def with_means_of(self, table: InputTable, rows: Flags | slice) -> "Encoding":
        """The same inputs, with the means of these rows of the table that it was made for."""
        table = InputTable(table.columns, table.cells[rows])
        if self.plain:
            shares = np.full(len(table.cells), 1 / len(table.cells))  # so that no sum overflows
            return replace(self, means=tuple(np.einsum("i,ij->j", shares, table.cells).tolist()))
        means: list[float] = []
        for part, found, cells in zip(self.parts, table.columns, table.cells.T, strict=True):
            gaps = np.isnan(cells)
            if part.column.kind == "category":
                levels = part.levels_of(found, cells)
                counts = np.bincount(levels[levels != _UNKNOWN], minlength=len(part.levels))
                means += (counts / max(counts.sum(), 1))[part.levels_with_inputs].tolist()
            else:
                means.append(float((cells[~gaps] / max(1, (~gaps).sum())).sum()))
            if part.marked:
                means.append(float(gaps.mean()))
        return replace(self, means=tuple(means))

    def places_among(self, names: Sequence[str]) -> list[int]:
        """Where its columns are: by name, or if no name is shared, as they come."""
        if tuple(names) == self.column_names:
            return list(range(len(names)))
        places = {folded_name(name): place for place, name in enumerate(names)}
        places |= {name: place for place, name in enumerate(names)}
        found = [places.get(name, places.get(folded_name(name))) for name in self.column_names]
        known = [place for place in found if place is not None]
        if len(known) == len(found):
            return known
        if known:
            raise unknown("column", self.column_names[found.index(None)], names)
        if len(names) != len(found):
            raise InputError(
                f"The network takes {counted(len(found), 'input column')} "
                f"({listed(self.column_names)}), but x has {len(names):,}."
            )
        return list(range(len(names)))

    def matched(self, table: InputTable) -> InputTable:
        """The table's columns in this encoding's order, if they mean what they did in training."""
        table = table.only(self.places_among([column.name for column in table.columns]))
        if table.columns != self.columns:
            for wanted, found, cells in zip(
                self.columns, table.columns, table.cells.T, strict=True
            ):
                if not np.isnan(cells).all():
                    check_alike(wanted, found)
        return table

    def inputs(self, table: InputTable) -> Floats:
        """(rows, inputs) for a `matched` table."""
        if self.plain and not np.isnan(table.cells).any():
            return table.cells
        if not self.means:
            raise InputError("x has gaps, and a network from elsewhere has no values to fill in.")
        check_size("The table, with an input for each category,", len(table.cells), len(self.means))
        inputs, at = np.zeros((len(table.cells), len(self.means))), 0
        for part, found, cells in zip(self.parts, table.columns, table.cells.T, strict=True):
            if part.column.kind == "category":
                own, levels = part.levels_with_inputs, self._known_levels(part, found, cells, at)
                rows, unknown = np.flatnonzero(levels >= own.start), levels == _UNKNOWN
                inputs[rows, at + levels[rows] - own.start] = 1.0
            else:
                own, inputs[:, at], unknown = range(1), cells, np.isnan(cells)
            inputs[unknown, at : at + len(own)] = self.means[at : at + len(own)]
            if part.marked:
                inputs[:, at + len(own)] = np.isnan(cells) & (self.means[at + len(own)] > 0)
            at += len(own) + part.marked
        return inputs

    def _known_levels(self, part: Encoded, found: InputColumn, cells: Floats, at: int) -> Ints:
        """A level that only held-out rows have was never learnt, so it too is unknown."""
        levels, own = part.levels_of(found, cells), part.levels_with_inputs
        shares = self.means[at : at + len(own)]
        learnt = np.array([sum(shares) < 1] * own.start + [share > 0 for share in shares] + [False])
        return np.where(learnt[levels], levels, _UNKNOWN)

    def strangers(self, table: InputTable) -> dict[str, tuple[Flags, str]]:
        """By column: the rows of a `matched` table with a category that has no input of its own,
        and a phrase that says what they have and how they were taken.
        """
        found = {}
        for part, column, cells in zip(self.parts, table.columns, table.cells.T, strict=True):
            if part.column.kind != "category":
                continue
            rows = ~np.isnan(cells) & (replace(part, pooled=False).levels_of(column, cells) < 0)
            if rows.any():
                texts = [repr(column.categories[int(code)][:40]) for code in np.unique(cells[rows])]
                what = "had too rarely, or never" if part.pooled else "never had"
                taken = "one of its rare ones" if part.pooled else "the average of those it had"
                phrase = f"a category that training {what} ({listed(texts, 4)}), taken as {taken}"
                found[part.column.name] = rows, phrase
        return found

    def described(self) -> list[dict[str, Any]]:
        """For each column, what another tool needs to know to make the inputs from it."""
        described, at = [], 0
        for part in self.parts:
            column, count = part.column, len(part.input_names) - part.marked
            entry: dict[str, Any] = {"column": column.name, "kind": column.kind}
            if column.kind == "category":
                entry |= {"categories": list(part.levels), "others_pooled": part.pooled}
            elif column.notation.unit:
                entry["unit"] = column.notation.unit
            entry |= {"inputs": part.input_names, "marks_gaps": part.marked}
            described.append(entry | {"if_unknown": list(self.means[at : at + count])})
            at += len(part.input_names)
        return described

    def notes(self, table: InputTable) -> list[str]:
        """What was done to the table that it was made for."""
        notes = []
        if categories := [part for part in self.parts if part.column.kind == "category"]:
            each = (
                f"{part.column.name} ({listed(map(repr, part.column.categories), 4)}"
                f"{', and the rare ones together' if part.pooled else ''})"
                for part in categories
            )
            notes.append(f"Encoded the categories of {listed(each, 12)} as inputs of 0 or 1.")
        if any(part.had_gaps for part in self.parts):
            gaps = zip(self.column_names, np.isnan(table.cells).sum(axis=0).tolist(), strict=True)
            each = (f"{name} ({counted(count, 'row')})" for name, count in gaps if count)
            marked = listed(part.column.name for part in self.parts if part.marked)
            also = f"; the network is also told where {marked} had one" if marked else ""
            notes.append(
                f"Filled the gaps in {listed(each, 12)} with the training rows' mean{also}."
            )
        return notes


def encoded(column: InputColumn, cells: Floats, gaps: int) -> Encoded:
    marked = _worth_marking(gaps, len(cells))
    if column.kind != "category":
        return Encoded(column, False, gaps > 0, marked)
    counts = np.bincount(cells[~np.isnan(cells)].astype(np.int64))
    kept = _worth_an_input(counts, len(cells))
    categories = tuple(sorted(column.categories[place] for place in kept))
    pooled = len(kept) < int(np.count_nonzero(counts))
    return Encoded(replace(column, categories=categories), pooled, gaps > 0, marked)


def flaw_of_categories(counts: Ints, rows: int) -> str:
    """Why a column of text cannot be an input, if it cannot. `counts` are each text's rows."""
    if len(counts) == 1 and not _worth_marking(rows - counts[0], rows):
        return "one value throughout"
    if 2 * counts[_worth_an_input(counts, rows)].sum() >= counts.sum():
        return ""
    if 2 * counts[counts >= _COMMON].sum() >= counts.sum():
        return f"{len(counts):,} categories, which are too many"
    return "identifiers or free text"


def _worth_marking(gaps: int, rows: int) -> bool:
    return bool(gaps >= max(_COMMON, _MARKED_SHARE * rows))


def _worth_an_input(counts: Ints, rows: int) -> Ints:
    present = np.count_nonzero(counts)
    few = present <= FEW_CATEGORIES and (present <= counts.sum() / 2 or present <= 2 < counts.sum())
    most = int(np.clip(_CELLS_FOR_A_COLUMN // rows, _ALWAYS_ROOM, _MOST_CATEGORIES))
    commonest = np.argsort(-counts, kind="stable")[:most]
    return commonest[counts[commonest] >= (1 if few else _COMMON)]
