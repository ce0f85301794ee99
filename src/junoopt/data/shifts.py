"""A study's formulas and rows under one shift of `stress`."""

from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any, cast

import numpy as np

from junoopt.data.formulas import StudyFormulas
from junoopt.data.source import Rows, Source
from junoopt.errors import InputError, did_you_mean
from junoopt.expressions.parsing import parse
from junoopt.runtime.columns import length
from junoopt.runtime.expressions import Column, Jagged, Node, columns_of, evaluate, matching_names
from junoopt.spec.stress import OTHER_FILES, Shift


def shifted_formulas(nominal: StudyFormulas, source: Source, shift: Shift) -> StudyFormulas:
    """`source` is that of the study with `shift.settings`."""
    formulas = StudyFormulas(source)
    # A pattern could match other columns now, and the model needs those that it had.
    formulas.signatures = nominal.signatures
    joined = {each.text for each in source.study.baselines if each.join}  # to the nominal rows
    formulas.inputs = {name: node for name, node in nominal.inputs.items() if name not in joined}
    if shift.column is not None:
        formulas.source = cast(Source, ShiftedColumn(copy(formulas), shift))
    return formulas


def tested_samples(source: Source, shift: Shift) -> list[str]:
    """Those that can hold test events."""
    if shift.key == OTHER_FILES:
        return ["test"]
    roles = {name: sample.role for name, sample in source.samples.items()}
    wanted = "test" if "test" in roles.values() else None
    return [name for name, role in roles.items() if role == wanted]


def column_name(source: Source, shift: Shift) -> str:
    """As the files spell it."""
    kinds = {name: kind for each in source.samples for name, kind in source.columns(each).items()}
    numeric = [name for name, kind in kinds.items() if kind in ("number", "jagged")]
    given = str(shift.column)
    if len(names := matching_names(given, numeric)) != 1:
        raise InputError(f"there is no column of numbers '{given}'.{did_you_mean(given, numeric)}")
    return names[0]


class ShiftedColumn:
    """A source in which an expression replaces one column, before anything else reads it."""

    def __init__(self, formulas: StudyFormulas, shift: Shift) -> None:
        self._source, self._name = formulas.source, column_name(formulas.source, shift)
        self._known = formulas.with_missing(["column", self._name])
        self._nodes = {
            sample: formulas.with_missing(self._parsed(str(shift.value), sample))
            for sample in tested_samples(self._source, shift)
            if self._name in self._source.columns(sample)
        }

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def inspect(self, sample: str, columns: list[str]) -> int | None:
        return self._source.inspect(sample, self._to_read(sample, columns))

    def chunks(self, sample: str, columns: list[str]) -> Iterator[Rows]:
        for rows in self._source.chunks(sample, self._to_read(sample, columns)):
            if self._name in columns and sample in self._nodes:
                shifted = self._shifted(self._nodes[sample], rows.columns)
                rows = rows._replace(columns={**rows.columns, self._name: shifted})
            yield rows

    def _to_read(self, sample: str, columns: list[str]) -> list[str]:
        needed = columns_of(self._nodes[sample]) if sample in self._nodes else []
        return list(dict.fromkeys([*columns, *needed]))

    def _parsed(self, text: str, sample: str) -> Node:
        kinds = self._source.columns(sample)
        if kinds[self._name] == "jagged":  # the expression is then one for each element
            kinds = {name: kind for name, kind in kinds.items() if kind != "jagged"}
        return parse(text, {**kinds, self._name: "number"})

    def _shifted(self, node: Node, columns: Mapping[str, Column]) -> Column:
        column = columns[self._name]
        if isinstance(column, Jagged):
            sizes, elements = np.diff(column.offsets), slice(column.offsets[0], column.offsets[-1])
            others = (name for name in columns_of(node) if name != self._name)
            flat = {name: np.repeat(columns[name], sizes) for name in others}
            values = self._shifted(node, flat | {self._name: column.values[elements]})
            return Jagged(np.asarray(values), column.offsets - column.offsets[0])
        rows = length(column)
        is_missing = np.isnan(evaluate(self._known, columns, rows))  # a sentinel stays one
        return np.where(is_missing, column, evaluate(node, columns, rows))
