"""`source: table`: any experiment's ROOT, Parquet, HDF5 or CSV files."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from junoopt.data import provenance
from junoopt.data.refusals import blaming, refusal
from junoopt.data.source import Rows, Source
from junoopt.data.tables.joins import Joined
from junoopt.errors import InputError, did_you_mean
from junoopt.io.formats import Table, open_table
from junoopt.io.paths import Location
from junoopt.io.table import CHUNK_ROWS
from junoopt.plugins import SOURCES
from junoopt.runtime.columns import KIND_WORDS, length
from junoopt.spec.data import FileData
from junoopt.spec.samples import Joins

CHUNK_VALUES = 2**23


class TableData(FileData):
    """Any experiment's table: ROOT, Parquet, HDF5 or CSV."""

    source: Literal["table"]
    columns: list[str] | None = None
    """Column names for a CSV file without a header."""
    defaults: dict[str, int | float | str | None] | None = None
    """The value of each of these columns in the files that lack it; null is missing."""
    join: Joins | None = None
    """Further columns from other files, for every sample that needs them."""


@SOURCES.add
class TableSource(Source):
    """A sample's first file says which columns it has; its others must have those that are used."""

    name = "table"
    settings: ClassVar[type[TableData]] = TableData

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        assert isinstance(self.study.data, TableData)
        self.data = self.study.data
        self._defaults = self.data.defaults or {}
        self._first_tables: dict[Location, Table] = {}
        self._settings: dict[str, provenance.Settings] = {}

    def input_files(self) -> list[Location]:
        joins = dict.fromkeys(join for each in self._joins.values() for join in each)
        return [*super().input_files(), *(file for join in joins for file in join.files)]

    def columns(self, sample: str) -> Mapping[str, str]:
        own = self._first(sample).kinds
        joined = {name: kind for join in self._joins[sample] for name, kind in join.kinds.items()}
        by_default = {name: _kind_of(value) for name, value in self._defaults.items()}
        return own | {name: kind for name, kind in (by_default | joined).items() if name not in own}

    def index_columns(self, sample: str) -> Collection[str]:
        of_joins = (name for join in self._joins[sample] for name in join.index_columns)
        of_baselines = (name for join in self._baselines for name in join.kinds)
        return {*self._first(sample).index_columns, *of_joins, *of_baselines}

    def inspect(self, sample: str, columns: list[str]) -> int | None:
        with blaming(self.study, self.data.key_of(sample, "files")):
            rows = [self._checked(sample, file, columns)[0].rows for file in self.files[sample]]
        return None if None in rows else sum(filter(None, rows))

    def chunks(self, sample: str, columns: list[str]) -> Iterator[Rows]:
        with blaming(self.study, self.data.key_of(sample, "files")):
            for location in self.files[sample]:
                yield from self._chunks_of(sample, location, columns)

    def feature_settings(self) -> provenance.Settings:
        with blaming(self.study, "data"):
            provenance.shared_settings(self._settings)
            learnt_from = {
                str(file): self._settings[str(file)]
                for name, sample in self.samples.items()
                for file in (self.files[name] if sample.role in (None, "train") else ())
            }
            return provenance.shared_settings(learnt_from)

    def open(self, location: Location) -> Table:
        table = self._first_tables.get(location) or open_table(location, self.data.columns)
        table.ordered_map = self.ordered_map
        return table

    def _chunks_of(self, sample: str, location: Location, columns: list[str]) -> Iterator[Rows]:
        table, stored, joins = self._checked(sample, location, columns)
        self._settings[str(location)] = provenance.settings_of(table)
        file = self.describe(table.location, table.rows or 0)
        read = list(dict.fromkeys([*stored, *(n for join in joins for n in join.needs(table))]))
        # Even a file that lacks every column has to say how many rows it has.
        read = read or [next(name for name in table.names if table.kind(name) != "unsupported")]
        first = 0
        for chunk in table.chunks(read, min(CHUNK_ROWS, max(CHUNK_VALUES // len(read), 1))):
            rows, found, unmatched = length(chunk[read[0]]), dict(chunk), []
            for join in joins:
                with blaming(self.study, key := self._joins[sample][join]):
                    added, lacking = join.look_up(location, table, chunk, first, columns)
                if join in self._baselines:  # which is scored on the events that it has
                    added = {name: np.where(lacking.rows, np.nan, added[name]) for name in added}
                else:
                    unmatched.append((key, lacking))
                found = added | found
            for name in set(columns) - found.keys():
                value = self._defaults[name]
                dtype = object if isinstance(value, str) else None
                found[name] = np.full(rows, np.nan if value is None else value, dtype)
            yield Rows({name: found[name] for name in columns}, file, first, unmatched)
            first += rows

    @cached_property
    def _joins(self) -> dict[str, dict[Joined, str]]:
        """Each sample's, with their keys in the study file."""
        common = self._joined(self.data.join, "data.join", self.samples) | self._baselines
        return {
            name: self._joined(sample.join, self.data.key_of(name, "join"), [name]) | common
            for name, sample in self.samples.items()
        }

    @cached_property
    def _baselines(self) -> dict[Joined, str]:
        """The joins of those that have files of their own."""
        joins: dict[Joined, str] = {}
        for _, key, text, settings in self.study.baselines:
            for join in self._joined([settings], key, self.samples) if settings else ():
                joins[join] = key
                if join.kinds.get(text) != "number":
                    column, *known = (name.partition(".")[2] for name in (text, *join.kinds))
                    cause = f"{join.files[0]} has no column of numbers '{column}'."
                    raise refusal(self.study, f"{key}.column", cause + did_you_mean(column, known))
        return joins

    def _joined(self, joins: Joins | None, key: str, samples: Iterable[str]) -> dict[Joined, str]:
        served = list(dict.fromkeys(file for name in samples for file in self.files[name]))
        with blaming(self.study, key):
            return {
                Joined(join, self.find(join.files, f"{key}.files"), served, self.open): key
                for join in joins or ()
            }

    def _first(self, sample: str) -> Table:
        location = self.files[sample][0]
        return self._first_tables.setdefault(location, self.open(location))

    def _checked(
        self, sample: str, location: Location, columns: list[str]
    ) -> tuple[Table, list[str], list[Joined]]:
        """The table, which of the columns it has itself, and the joins that bring the others."""
        table, kinds = self.open(location), self.columns(next(iter(self.samples)))
        kinds = {**self.columns(sample), **kinds}
        stored, joins = [], []
        for name in columns:
            from_joins = [join for join in self._joins[sample] if name in join.kinds]
            if table.find(name) or not (from_joins or name in self._defaults):
                stored.append(name)
                if (own := table.kind(name)) != kinds[name]:
                    raise InputError(
                        f"{table.location}: column '{name}' holds {KIND_WORDS[own]} in each row, "
                        f"but {KIND_WORDS[kinds[name]]} in the first file, or by `data.defaults`."
                    )
            elif not from_joins and _kind_of(self._defaults[name]) != kinds[name]:
                wanted = f"the column holds {KIND_WORDS[kinds[name]]} in each row"
                raise InputError(
                    f"{table.location}: lacks '{name}', whose default cannot be used: {wanted}."
                )
            joins += [join for join in from_joins if name not in (join.settings.on or ())]
        return table, stored, list(dict.fromkeys(joins))


def _kind_of(default: float | str | None) -> str:
    return "text" if isinstance(default, str) else "number"
