"""What the readers of all formats have in common."""

import re
import weakref
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any, Self, TypeVar

from junoopt.errors import InputError, did_you_mean
from junoopt.io.columns import join
from junoopt.io.errors import reading
from junoopt.io.location import Location
from junoopt.io.parallel import OrderedMap, in_turn
from junoopt.runtime.columns import cut, length
from junoopt.runtime.expressions import Column

CHUNK_ROWS = 2**17
ROWS_FOR_THREADS = 20_000
METADATA_NAME = "junoopt_metadata"
_SAVED_INDEX = re.compile(
    r"Unnamed: 0(\.\d+)*|__index_level_\d+__|__null_dask_index__|index|level_0|rdfentry_"
)
"""What pandas, Dask and RDataFrame call the row numbers, in any format."""

Chunk = dict[str, Column]
"""Consecutive rows of some columns."""
Key = TypeVar("Key")


class Table(ABC):
    """Named columns of equal length. Text comes as an array of `str` objects, "" if missing."""

    location: Location
    """With the name of the tree or group, also where it was found and not given."""
    names: Collection[str]
    rows: int | None = None
    """Unknown for text files."""
    ordered_map: OrderedMap
    """What unpacks a TTree's columns or parses a text file's blocks. Callers may replace it."""
    _index: frozenset[str] = frozenset()

    def __init__(self, location: Location, resources: ExitStack) -> None:
        self.location, self.ordered_map = location, in_turn
        self.close = weakref.finalize(self, resources.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def kinds(self) -> dict[str, str]:
        """For each column: "number", "text", "jagged" or "unsupported"."""
        with reading(self.location.path):
            return {name: self._kind(name) for name in self.names}

    @cached_property
    def index_columns(self) -> frozenset[str]:
        """Those that a writer stored as a DataFrame's index. They number rows, not measure them."""
        return self._index.union(filter(_SAVED_INDEX.fullmatch, self.names))

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """What `write_table` was given as such."""
        with reading(self.location.path):
            return self._metadata()

    def find(self, name: str) -> str | None:
        """The file's own spelling of a column, if it has that column."""
        return name if name in self.names else None

    def kind(self, name: str) -> str:
        """One column's kind, without looking at the others. A missing column is an InputError."""
        with reading(self.location.path):
            return self._kind(self._require(name))

    def chunks(
        self, columns: list[str], rows: int = CHUNK_ROWS, start: int = 0, stop: int | None = None
    ) -> Iterator[Chunk]:
        """Rows `start` to `stop` of these columns, at most `rows` at a time. No chunk is empty."""
        own = {name: self._require(name) for name in columns}
        for name, spelling in own.items():
            if name != spelling and spelling in own:
                raise InputError(f"{self.location}: has '{spelling}', but no column '{name}'.")
            if self.kind(name) == "unsupported":
                raise InputError(
                    f"{self.location}: column '{name}' is not a number, a text "
                    "or a list of numbers in each row, so it cannot be read."
                )
        end = min((limit for limit in (stop, self.rows) if limit is not None), default=2**62)
        if own and start < end:
            with reading(self.location.path):
                for chunk in self._read(list(own.values()), range(start, end, rows)):
                    yield {name: chunk[spelling] for name, spelling in own.items()}

    def _require(self, name: str) -> str:
        if (own := self.find(name)) is None:
            hint = did_you_mean(name, self.names)
            raise InputError(f"{self.location}: has no column '{name}'.{hint}")
        return own

    def _require_length(self, name: str, rows: int) -> None:
        if rows != self.rows:
            raise InputError(
                f"{self.location}: column '{name}' has {rows:,} rows, "
                f"but others have {self.rows:,}."
            )

    def _metadata(self) -> dict[str, Any]:
        return {}

    @abstractmethod
    def _kind(self, name: str) -> str: ...

    @abstractmethod
    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        """Rows `steps.start` to `steps.stop`, at most `steps.step` at a time."""


def choose(location: Location, found: Sequence[str], what: str) -> str:
    """The name that the user gave, or else the only one in the file."""
    if location.inner is None and len(found) == 1:
        return found[0]
    if location.inner is not None and location.inner in found:
        return location.inner
    if not found:
        raise InputError(f"{location.path}: holds no {what}.")
    listed = ", ".join(found[:20]) + (", ..." if len(found) > 20 else "")
    if location.inner:
        raise InputError(f"{location.path}: has no {what} '{location.inner}'. It has: {listed}.")
    raise InputError(
        f"{location.path}: holds more than one {what}: {listed}. "
        f"Name one, as in {location.path.name}:{found[0]}."
    )


def usual_length(lengths: Iterable[int]) -> int:
    """The rows of a file that may hold other arrays beside its columns."""
    counts = Counter(lengths)
    return max(counts, key=lambda rows: (counts[rows], rows), default=0)


def in_steps(
    read: Callable[[int, int], Column], edges: Sequence[int], steps: range
) -> Iterator[Column]:
    """Step through a column that is compressed in blocks with these edges, unpacking each once."""
    held: list[Column] = []
    end = steps.start
    for start in steps:
        stop = min(start + steps.step, steps.stop)
        if stop > end:
            begin, end = end, min(int(edges[bisect_left(edges, stop)]), steps.stop)
            held.append(read(begin, end))
        column = join(held)
        if length(column) != end - start:
            raise ValueError("a column has fewer rows than its header says")
        held = [cut(column, stop - start, end - start)] if stop < end else []
        yield cut(column, 0, stop - start)


def side_by_side(
    columns: dict[Key, Iterator[Column]], steps: range, ordered_map: OrderedMap = in_turn
) -> Iterator[dict[Key, Column]]:
    """A chunk for each step. Threads pay only where there is much to unpack."""
    runner = ordered_map if steps.stop - steps.start >= ROWS_FOR_THREADS else in_turn
    for _ in steps:
        yield dict(zip(columns, runner(next, zip(columns.values())), strict=True))


def within(blocks: Iterator[Chunk], steps: range, first_row: int = 0) -> Iterator[Chunk]:
    """Cut blocks of any size, which begin at `first_row`, to the range and size of `steps`."""
    for block in blocks:
        stop = min(length(next(iter(block.values()))), steps.stop - first_row)
        for start in range(max(steps.start - first_row, 0), stop, steps.step):
            end = min(start + steps.step, stop)
            yield {name: cut(column, start, end) for name, column in block.items()}
        first_row += stop
        if first_row >= steps.stop:
            return
