"""`source: table`: any experiment's ROOT, Parquet, HDF5 or CSV files."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from junoopt.data.building import build_dataset, refuse_copies_of_target
from junoopt.data.dataset import Dataset
from junoopt.data.events import Collector, Piece
from junoopt.data.recipe import Recipe, blaming, make_recipe
from junoopt.data.roles import files_by_role
from junoopt.errors import InputError
from junoopt.io.formats import Table, open_table
from junoopt.io.parallel import OrderedMap, in_turn
from junoopt.io.paths import Location
from junoopt.io.table import CHUNK_ROWS
from junoopt.runtime.columns import KIND_WORDS
from junoopt.spec.study import Study

SMALL_BYTES = 2**23
"""Input up to this size is checked by loading it."""
FIRST_ROWS = 10_000
CHUNK_VALUES = 2**23


class TableSource:
    """The first file says which columns there are; the others must have those that are used."""

    def __init__(self, study: Study, ordered_map: OrderedMap = in_turn) -> None:
        self.study, self._ordered_map = study, ordered_map
        self.files = files_by_role(study)
        role, (self._first_location, *_) = next(iter(self.files.items()))
        with blaming(study, f"data.{role}"):
            self._first = self._open(self._first_location)
            known = self._first.kinds
        self.recipe: Recipe = make_recipe(study, list(study.features), known)

    def load(self) -> Dataset:
        return build_dataset(Collector(self.study, self.recipe), self._pieces)

    def check(self) -> dict[str, int]:
        """Raise what the headers and the first rows reveal. Returns the numbers of events known."""
        paths = {location.path for role in self.files for location in self.files[role]}
        if sum(path.stat().st_size for path in paths) <= SMALL_BYTES:
            dataset = self.load()
            return {role: len(getattr(dataset, role)) for role in ("train", "validation", "test")}
        rows: Counter[str] = Counter()
        uncounted = set()
        pieces: list[Piece] = []
        for role, locations in self.files.items():
            with blaming(self.study, f"data.{role}"):
                for table in map(self._checked, locations):
                    rows[role] += table.rows or 0
                    if table.rows is None:
                        uncounted.add(role)
            pieces += islice(self._pieces(role, FIRST_ROWS), 1)
        sample = Collector(self.study, self.recipe).gather(pieces).sample
        if self.study.task == "regression":  # in a sorted file, first rows say little of a label
            refuse_copies_of_target(self.study, self.recipe, sample)
        return {role: count for role, count in rows.items() if role not in uncounted}

    def _pieces(self, role: str, rows: int = CHUNK_ROWS) -> Iterator[Piece]:
        columns = list(self.recipe.kinds)
        rows = min(rows, max(CHUNK_VALUES // len(columns), 1))
        with blaming(self.study, f"data.{role}"):
            for table in map(self._checked, self.files[role]):
                for chunk in table.chunks(columns, rows):
                    yield Piece(role, chunk, str(table.location), table.rows or 0)

    def _open(self, location: Location) -> Table:
        table = open_table(location, getattr(self.study.data, "columns", None))
        table.ordered_map = self._ordered_map
        return table

    def _checked(self, location: Location) -> Table:
        table = self._first if location == self._first_location else self._open(location)
        for name, kind in self.recipe.kinds.items():
            if (own := table.kind(name)) != kind:
                raise InputError(
                    f"{table.location}: column '{name}' holds {KIND_WORDS[own]} in each row, "
                    f"but {KIND_WORDS[kind]} in {self._first.location}."
                )
        return table
