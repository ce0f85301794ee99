"""Evaluate a study's formulas chunk by chunk, keeping only the results for the rows that pass."""

import tempfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from junoopt.data.cache import SCRATCH
from junoopt.data.dataset import ROLES, InputFile, SampleCounts
from junoopt.data.formulas import UNLISTED, StudyFormulas
from junoopt.data.growing import GrowingColumns
from junoopt.data.keys import hash_keys
from junoopt.data.labels import check_spellings, compared_texts
from junoopt.data.memory import most_events_held, refuse_too_large
from junoopt.data.precision import fitted_to_float32
from junoopt.data.refusals import refusal
from junoopt.data.source import Rows
from junoopt.runtime.columns import length
from junoopt.runtime.expressions import Column, Formula, Node, columns_of, evaluate, evaluate_input

EXACT_IN_FLOAT32 = 2**24
TO_SPLIT = -1


@dataclass
class Events:
    """All the samples' rows that passed, before any split."""

    target: np.ndarray
    """With a column for each target, if there are several."""
    weight: np.ndarray
    sample: np.ndarray
    file: np.ndarray
    row: np.ndarray
    role: np.ndarray
    """The place in ROLES of the role that the study gives it, or TO_SPLIT."""
    key: np.ndarray
    """A hash of its `data.group` columns."""
    is_odd: np.ndarray
    """Whether its number among the rows of its sample, before any cut, is odd."""
    random: np.ndarray
    """From 0 to 1. It depends only on the seed, the sample's name and that row number."""
    inputs: dict[str, np.ndarray]
    spectators: dict[str, np.ndarray]


class Collector:
    """Gathers the events of a study's samples, and counts what was left out or changed."""

    def __init__(self, formulas: StudyFormulas) -> None:
        self.study, self.formulas = formulas.study, formulas
        self.counts: Counter[str] = Counter()
        self.notes: list[str] = []
        self.files: list[InputFile] = []
        self.rounded: set[str] = set()
        """The inputs with integers that float32 could not hold."""
        self.types: dict[str, set[np.dtype]] = defaultdict(set)
        """How each raw column was stored."""
        self._inputs = formulas.inputs | {
            name: node for signature in formulas.signatures for name, node in signature.items()
        }
        self._places: dict[tuple[str, str | None], int] = {}
        self._readers: dict[int, set[str]] = defaultdict(set)
        self._rows_read: Counter[str] = Counter()
        self._generators: dict[str, np.random.Generator] = {}
        self._has_fitted_inputs = False
        self._cut_values: dict[str, float] = {}

    @property
    def shares_files(self) -> bool:
        return any(len(samples) > 1 for samples in self._readers.values())

    def gather(self, chunks: Iterable[tuple[str, Rows]]) -> Events:
        """`chunks` gives each sample's name with its rows, in order."""
        source, inputs = self.formulas.source, len(self._inputs)
        folder = source.cache.folder / SCRATCH if source.cache else Path(tempfile.gettempdir())
        growing = GrowingColumns(most_events_held(self.study, inputs), folder)
        for sample, rows in chunks:
            growing.extend(self._results(sample, rows), rows.file.rows)
            refuse_too_large(self.study, growing.rows, inputs, is_whole=False)
        if not (columns := growing.finished()):
            raise refusal(self.study, "data", "the files hold no rows.")
        tables: dict[str, Any] = {"inputs": {}, "spectators": {}}
        for name, column in columns.items():
            table, key = (tables[name[0]], name[1]) if isinstance(name, tuple) else (tables, name)
            table[key] = column
        return Events(**tables)

    def sample_counts(self, events: Events) -> list[SampleCounts]:
        samples = self.formulas.source.samples
        kept, total, squares = (
            np.bincount(events.sample, values, len(samples)).tolist()
            for values in (None, events.weight, (events.weight / _largest(events.weight)) ** 2)
        )
        counts = []
        for place, (name, sample) in enumerate(samples.items()):
            scaled = total[place] / _largest(events.weight)
            effective = scaled**2 / squares[place] if squares[place] else 0.0
            read = self._rows_read[name]
            counts.append(
                SampleCounts(name, sample.class_name, read, kept[place], total[place], effective)
            )
        return counts

    def _results(self, sample: str, chunk: Rows) -> Iterator[tuple[Any, np.ndarray]]:
        own, columns = self.formulas.samples[sample], chunk.columns
        settings, place = self.formulas.source.samples[sample], self._place_of(sample, chunk)
        rows = length(next(iter(columns.values())))
        first = self._rows_read[sample]
        self._rows_read[sample] += rows
        if sample not in self._generators:
            seeds = [self.study.seed, zlib.crc32(sample.encode())]
            self._generators[sample] = np.random.default_rng(seeds)
        for name, column in columns.items():
            if isinstance(column, np.ndarray):
                self.types[name].add(column.dtype)
        written = [*self._inputs.values(), *own.cuts.values(), own.weight, *own.labels]
        check_spellings(self.study, written, chunk)

        targets = np.column_stack([evaluate(node, columns, rows) for node in own.targets])
        target = targets if own.targets[1:] else targets[:, 0]
        weight = evaluate(own.weight, columns, rows) * settings.scale
        for name, texts in compared_texts(own.targets).items():
            if "" not in texts:  # an empty label is missing, and not one more word for background
                target[columns[name] == ""] = np.nan
        passes = self._passing(own.cuts, chunk, rows)
        for values, what in ((targets.sum(axis=1), "target"), (weight, "weight")):
            self._count(f"rows left out for a missing {what}", passes & ~np.isfinite(values))
            passes &= np.isfinite(values)
        kept = slice(None) if passes.all() else np.flatnonzero(passes)
        self._count("events with a negative weight", weight[kept] < 0)
        if self.study.classes and own.labels:
            self._check_labels(own.labels[0], chunk, target, passes)

        numbers = np.arange(rows)[kept]
        role = ROLES.index(settings.role) if settings.role else TO_SPLIT
        may_only_train = (chunk.first + numbers < chunk.train_until) & (role == TO_SPLIT)
        yield "target", target[kept]
        yield "weight", weight[kept]
        yield "sample", np.full(len(numbers), list(self.formulas.samples).index(sample), np.int16)
        yield "file", np.full(len(numbers), place, np.int32)
        yield "row", chunk.first + numbers
        yield "role", np.where(may_only_train, ROLES.index("train"), role).astype(np.int8)
        yield "key", hash_keys(own.group, columns, rows)[kept]
        yield "is_odd", (first + numbers) % 2 == 1
        yield "random", self._generators[sample].random(rows)[kept]
        if not self._has_fitted_inputs and len(numbers):
            self._fit_inputs(columns, rows, kept)
        for name, node in self._inputs.items():
            if name in self.formulas.maps:
                yield ("inputs", name), np.asarray(columns[name])[kept]
                continue
            values = evaluate_input(node, columns, rows)[kept]
            if (
                name in self.formulas.inputs
                and not np.abs(values).max(initial=0) < EXACT_IN_FLOAT32
            ):
                self._count_changes(name, values, evaluate(node, columns, rows)[kept])
            yield ("inputs", name), values
        for name, node in own.spectators.items():
            yield ("spectators", name), _as_stored(node, columns, rows)[kept]

    def _fit_inputs(self, columns: Mapping[str, Column], rows: int, kept: Any) -> None:
        """Only features: `ranges` and the like give their numbers in the input's own units."""
        self._has_fitted_inputs = True
        for name, node in self._inputs.items():
            if name not in self.study.extra_inputs:
                self._inputs[name] = fitted_to_float32(node, Formula(node)(columns, rows)[kept])

    @property
    def expressions(self) -> dict[str, Node]:
        """The study's inputs, as they were evaluated."""
        return {name: self._inputs[name] for name in self.formulas.inputs}

    def _place_of(self, sample: str, chunk: Rows) -> int:
        file, end = chunk.file, chunk.first + length(next(iter(chunk.columns.values())))
        place = self._places.setdefault((file.name, file.tree), len(self.files))
        self.files[place : place + 1] = [file._replace(rows=max(file.rows, end))]
        self._readers[place].add(sample)
        return place

    def _passing(self, cuts: dict[str, Node], chunk: Rows, rows: int) -> np.ndarray:
        results = {key: evaluate(node, chunk.columns, rows) for key, node in cuts.items()}
        for join_key, unmatched in chunk.unmatched:
            matters = unmatched.rows.copy()
            for key, node in cuts.items():
                if not set(columns_of(node)) & set(unmatched.columns):
                    matters &= np.abs(results[key]) > 0
            if matters.any():
                way_out = "Cut such rows with `select`, or join a table that has them all."
                cause = unmatched.cause(int(matters.argmax()))
                raise refusal(self.study, join_key, f"{cause} {way_out}")
        passes = np.ones(rows, bool)
        for key, values in results.items():
            self._count(f"rows left out as {key} met a missing value", passes & np.isnan(values))
            self._count(f"rows cut by {key}", passes & (values == 0))
            passes &= np.abs(values) > 0
            self._refuse_weight_as_cut(key, values[passes])
        return passes

    def _refuse_weight_as_cut(self, key: str, values: np.ndarray) -> None:
        """ROOT takes a cut's value as the row's weight. One value for all changes nothing."""
        if (
            len(values)
            and (others := values[values != self._cut_values.setdefault(key, values[0])]).size
        ):
            raise refusal(
                self.study,
                f"data.{key}",
                f"gives {self._cut_values[key]:g} and {others[0]:g}, which ROOT would take as "
                "weights. Put a weight under `weight`, and make this a comparison, such as x != 0.",
            )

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

    def _check_labels(self, label: Node, chunk: Rows, target: np.ndarray, kept: np.ndarray) -> None:
        is_class = np.isin(target, np.arange(len(self.study.classes))) & (target != UNLISTED)
        if not (is_other := kept & ~is_class).any():
            return
        data, value = self.study.data, _as_stored(label, chunk.columns, len(kept))[is_other][0]
        shown = f'"{value}"' if isinstance(value, str) else f"{value:g}"
        signal = 1 if value == -1 else shown
        if data.classes:
            cause = f"'{data.target}' gives {shown} in {chunk.file}, which is not listed."
            way_out = f"List it, or leave it out with `select: {data.target} != {shown}`."
            raise refusal(self.study, "data.classes", f"{cause} {way_out}")
        raise refusal(
            self.study,
            "data.target",
            f"a label is 0 or 1, but '{data.target}' gives {shown} in {chunk.file}. Say which "
            f"events are signal, as in {data.target} == {signal}, or list them under "
            "`data.classes`.",
        )


def _as_stored(node: Node, columns: Mapping[str, Column], rows: int) -> np.ndarray:
    column = columns[node[1]] if node[0] == "column" else None
    return column if isinstance(column, np.ndarray) else evaluate(node, columns, rows)


def _largest(values: np.ndarray) -> float:
    return float(np.abs(values).max(initial=0)) or 1.0
