"""Evaluate a recipe chunk by chunk, keeping only the results for the events that pass."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.data.recipe import Recipe, refusal
from junoopt.runtime.columns import length
from junoopt.runtime.expressions import Column, Node, evaluate, evaluate_input, walk
from junoopt.spec.study import Study

EXACT_IN_FLOAT32 = 2**24
MOST_ROOM_AHEAD = 2**23
"""Events. Room that is never written to takes no memory, but batch systems may count it."""
LABELS = {"signal": 1.0, "background": 0.0}


class Piece(NamedTuple):
    """Consecutive rows of a source."""

    role: str
    """train, validation, test, signal or background."""
    columns: Mapping[str, Column]
    origin: str
    """What a message calls their file."""
    total: int = 0
    """The rows of that whole file, if known."""


class Events(NamedTuple):
    sample: Sample
    is_odd: np.ndarray
    """Whether the row's number among the rows of its role, before any cut, is odd."""
    lot: np.ndarray
    """A random number that depends only on the seed, the role and that row number."""


class Collector:
    """Gathers the events of a study's pieces, and counts what was left out or changed."""

    def __init__(self, study: Study, recipe: Recipe, no_hits_marker: str | None = None) -> None:
        """`no_hits_marker` is a column that is missing just for the events with no hits."""
        self.study, self.recipe, self.no_hits_marker = study, recipe, no_hits_marker
        self.counts: Counter[str] = Counter()
        self.rounded: set[str] = set()
        """The inputs with integers that float32 could not hold."""
        self._spellings = _spellings(recipe.nodes)
        labels = _spellings([recipe.target] if recipe.target else [])
        self._label_columns = [name for name, typed in labels.items() if "" not in typed]
        """An empty label is missing, and not one more word for background."""
        self._rows: Counter[str] = Counter()
        self._lots: dict[str, np.random.Generator] = {}

    def gather(self, pieces: Iterable[Piece]) -> Events:
        names = list(self.recipe.inputs)
        types = [np.float64, np.float64, np.bool_, np.float64] + [np.float32] * len(names)
        columns: list[np.ndarray] = [np.empty(0, dtype) for dtype in types]
        size = 0
        for piece in pieces:
            added = 0
            for place, values in enumerate(self._results(piece)):
                added = len(values)
                if size + added > len(columns[place]):
                    room = max(2 * (size + added), size + min(piece.total, MOST_ROOM_AHEAD))
                    larger: np.ndarray = np.empty(room, types[place])
                    larger[:size] = columns[place][:size]
                    columns[place] = larger
                columns[place][size : size + added] = values
            size += added
        target, weight, is_odd, lot, *inputs = (column[:size] for column in columns)
        return Events(Sample(dict(zip(names, inputs, strict=True)), target, weight), is_odd, lot)

    def _results(self, piece: Piece) -> Iterator[np.ndarray]:
        recipe, columns = self.recipe, piece.columns
        rows = length(next(iter(columns.values())))
        self._check_spellings(piece)
        first = self._rows[piece.role]
        self._rows[piece.role] += rows
        if not first:
            seeds = [self.study.seed, zlib.crc32(piece.role.encode())]
            self._lots[piece.role] = np.random.default_rng(seeds)
        target = evaluate(recipe.target or ["number", LABELS[piece.role]], columns, rows)
        weight = evaluate(recipe.weight or ["number", 1], columns, rows)
        for name in self._label_columns:
            target[columns[name] == ""] = np.nan

        passes = np.ones(rows, bool)

        def require(condition: np.ndarray, otherwise: str) -> None:
            self._count(otherwise, passes & ~condition)
            passes[~condition] = False

        for key, node in recipe.cuts.items():
            values = evaluate(node, columns, rows)
            require(~np.isnan(values), f"rows left out as {key} met a missing value")
            require(values != 0, f"rows cut by {key}")
        require(np.isfinite(target), "rows left out for a missing target")
        require(np.isfinite(weight), "rows left out for a missing weight")
        kept = slice(None) if passes.all() else np.flatnonzero(passes)
        self._count("events with a negative weight", weight[kept] < 0)
        if self.no_hits_marker:
            self._count("events with no hits", np.isnan(columns[self.no_hits_marker])[kept])
        if self.study.task == "classification":
            self._check_labels(piece, target[kept])

        yield target[kept]
        yield weight[kept]
        yield (first + np.arange(rows)[kept]) % 2 == 1
        yield self._lots[piece.role].random(rows)[kept]
        for name, node in recipe.inputs.items():
            values = evaluate_input(node, columns, rows)[kept]
            if not np.abs(values).max(initial=0) < EXACT_IN_FLOAT32:
                self._count_changes(name, values, evaluate(node, columns, rows)[kept])
            yield values

    def _count(self, what: str, which: np.ndarray) -> None:
        if number := int(np.count_nonzero(which)):
            self.counts[what] += number

    def _count_changes(self, name: str, stored: np.ndarray, exact: np.ndarray) -> None:
        self._count("infinite values taken as missing", np.isnan(stored) & ~np.isnan(exact))
        size = np.abs(exact)
        is_large = (size > EXACT_IN_FLOAT32) & (size < 2.0**64)
        if (changed := is_large & (stored != exact) & (exact == np.floor(exact))).any():
            self._count("large integers rounded to 7 digits", changed)
            self.rounded.add(name)

    def _check_labels(self, piece: Piece, target: np.ndarray) -> None:
        if len(others := target[(target != 0) & (target != 1)]):
            text = self.study.data.target
            raise refusal(
                self.study,
                "data.target",
                f"a label is 0 or 1, but '{text}' gives {others[0]:g} in {piece.origin}. "
                f"Say which events are signal, as in {text} == {others[0]:g}.",
            )

    def _check_spellings(self, piece: Piece) -> None:
        """Comparing with "g" would put a stray "G" in the other class without a word."""
        for name, typed in self._spellings.items():
            loose = {text.strip().casefold(): text for text in typed}
            for text in sorted(set(map(str, piece.columns[name])) - typed):
                if (meant := loose.get(text.strip().casefold())) is not None:
                    raise refusal(
                        self.study,
                        "data",
                        f"column '{name}' of {piece.origin} holds \"{text}\", but is compared with "
                        f'"{meant}". If both mean the same, write {name} == "{meant}" || {name} == '
                        f'"{text}"; if not, {name} == "{meant}" && {name} != "{text}".',
                    )


def _spellings(nodes: list[Node]) -> dict[str, set[str]]:
    """For each text column, the texts that it is compared with."""
    typed = defaultdict(set)
    for node in (part for tree in nodes for part in walk(tree) if part[0] in ("eq", "ne")):
        sides = {side[0]: side[-1] for side in node[1:]}
        if sides.keys() == {"column", "text"}:
            typed[sides["column"]].add(sides["text"])
    return typed
