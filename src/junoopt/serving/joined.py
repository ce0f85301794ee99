"""An input with the columns of `predict --join` beside its own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np
from pydantic import ValidationError

from junoopt.data.tables.joins import Joined
from junoopt.errors import InputError
from junoopt.io.paths import Location
from junoopt.io.table import Chunk, Table
from junoopt.runtime.columns import length
from junoopt.spec.samples import Join

UNMATCHED = "rows whose key the joined files lack, so that those columns are missing"


def make_join(
    files: list[Location], on: Sequence[str], name: str | None, inputs: list[Location]
) -> Joined:
    try:
        settings = Join(files=list(map(str, files)), on=list(on) or None, name=name)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"--join: {first['loc'][0]}: {first['msg']}.") from None
    return Joined(settings, files, inputs)


class JoinedTable(Table):
    def __init__(self, table: Table, given: Location, join: Joined, counts: Counter[str]) -> None:
        """`given` is the table's location as the join has it."""
        super().__init__(table.location, ExitStack())
        self._table, self._given, self._join, self._counts = table, given, join, counts
        self._added = [name for name in join.kinds if not table.find(name)]
        self.names, self.rows = [*table.names, *self._added], table.rows

    def find(self, name: str) -> str | None:
        return name if name in self._added else self._table.find(name)

    def _kind(self, name: str) -> str:
        return self._join.kinds[name] if name in self._added else self._table.kind(name)

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        table, first = self._table, steps.start
        own = [*(name for name in columns if name not in self._added), *self._join.needs(table)]
        # Some column must tell how many rows a chunk has.
        own = own or [name for name, kind in table.kinds.items() if kind != "unsupported"][:1]
        for chunk in table.chunks([*dict.fromkeys(own)], steps.step, steps.start, steps.stop):
            found, unmatched = self._join.look_up(self._given, table, chunk, first, columns)
            for name in unmatched.columns if unmatched.rows.any() else ():
                if self._kind(name) != "number":
                    raise InputError(unmatched.cause(int(unmatched.rows.argmax())))
                found[name] = np.where(unmatched.rows, np.nan, np.asarray(found[name]))
            self._counts[UNMATCHED] += int(unmatched.rows.sum())
            first += length(chunk[own[0]])
            yield found | chunk
