"""CSV and whitespace-separated text, read in blocks."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from junoopt.errors import InputError
from junoopt.io.columns import arrow_kind, from_arrow
from junoopt.io.dialect import FALSE, MISSING, TRUE, find_dialect, split
from junoopt.io.location import Location
from junoopt.io.streams import open_unpacked
from junoopt.io.table import Chunk, Table, within
from junoopt.runtime.expressions import matching_names

BLOCK_CHARACTERS = 2**22
WORDS = {
    f"{meaning}_values": [pad + word for word in words for pad in ("", " ")]
    for meaning, words in {"null": MISSING, "true": TRUE, "false": FALSE}.items()
}


class TextTable(Table):
    def __init__(
        self, location: Location, names: list[str] | None, needs_names: bool = True
    ) -> None:
        """Unless it `needs_names`, the columns of a file with no header are "0", "1", "2"..."""
        super().__init__(location, ExitStack())
        self.dialect = dialect = find_dialect(location.path)
        if dialect.header and names:
            if other := [name for name in names if not matching_names(name, dialect.header)]:
                raise InputError(
                    f"{location}, line {dialect.first_line - 1}: is a header, without the given "
                    f"name '{other[0]}'. Names are given only for a file that has no header."
                )
            names = None
        elif not (dialect.header or names):
            if needs_names:
                raise InputError(
                    f"{location}: has no header: line {dialect.first_line} holds data, and no line "
                    f"above it names the {dialect.filled} columns. Add one, or list the names "
                    "under `data.columns` in a study, or with --columns."
                )
            names = [str(field) for field in range(dialect.filled)]
        if names and not dialect.filled <= len(names) <= len(dialect.is_number):
            raise InputError(
                f"{location}: has {dialect.filled} columns, but {len(names)} names were given."
            )
        names = names or dialect.header or []
        if twice := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(f"{location}: more than one column is named '{twice[0]}'.")
        self.names = self._fields = {name: field for field, name in enumerate(names) if name}

    def find(self, name: str) -> str | None:
        """In any letter case, unless that leaves a choice."""
        alike = [name] if name in self.names else matching_names(name, self.names)
        return alike[0] if len(alike) == 1 else None

    def _kind(self, name: str) -> str:
        return "number" if self.dialect.is_number[self._fields[name]] else "text"

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        tasks = ((*block, columns) for block in self._blocks())
        return within(self.ordered_map(self._chunk, tasks), steps)

    def _blocks(self) -> Iterator[tuple[str, int]]:
        """Whole rows of text, and the number of their first line."""
        line = self.dialect.first_line
        with ExitStack() as resources:
            stream = open_unpacked(self.location.path, resources)
            file = io.TextIOWrapper(stream, self.dialect.encoding, "surrogateescape")
            for _ in range(line - 1):
                file.readline()
            while text := file.read(BLOCK_CHARACTERS) + file.readline():
                is_in_quotes = '"' in text and text.count('"') % 2
                rest: list[str] = []
                while is_in_quotes and len(rest) < 1000 and (more := file.readline()):
                    rest.append(more)
                    is_in_quotes = more.count('"') % 2 == 0
                text += "".join(rest)
                yield text, line
                line += text.count("\n")

    def _chunk(self, text: str, first_line: int, columns: list[str]) -> Chunk:
        try:
            return self._parse(text, columns)
        except pa.ArrowInvalid:
            pass
        lines = text.split("\n")
        good, bad = 0, len(lines)
        while bad - good > 1:  # halve down to the first line that cannot be read
            middle = (good + bad) // 2
            if self._parses("\n".join(lines[good:middle]), columns):
                good = middle
            else:
                bad = middle
        cause = self._fault(lines[good], columns)
        raise InputError(f"{self.location}, line {first_line + good}: {cause}")

    def _fault(self, line: str, columns: list[str]) -> str:
        cells = next(iter(split([line], self.dialect.separator).values()), [])
        if len(cells) != (width := len(self.dialect.is_number)):
            return f"has {len(cells)} fields, but the other lines have {width}: '{line[:60]}'."
        for name in columns if line.count('"') % 2 == 0 else ():
            if self._parses(line, [name]):
                continue
            if self._kind(name) == "text":
                return f"column '{name}' is not in UTF-8. Save the file as CSV UTF-8."
            return (
                f"'{cells[self._fields[name]]}' in column '{name}' is not a number. Write it "
                f"like -1234{self.dialect.decimal}5, or leave the field empty if it is missing."
            )
        return "its quotes are not closed, or a column mixes true and false with numbers."

    def _parses(self, text: str, columns: list[str]) -> bool:
        try:
            self._parse(text, columns)
        except pa.ArrowInvalid:
            return False
        return True

    def _parse(self, text: str, columns: list[str]) -> Chunk:
        # Bytes that were not UTF-8 go back as they came, for Arrow to refuse in a column it reads.
        if not (data := self._tidy(text).encode(errors="surrogateescape")).strip():
            return {name: np.empty(0) for name in columns}
        last, separator = data.rfind(b'"'), self.dialect.separator
        if last >= 0 and data.count(b'"') % 2 and chr(data[last - 1]) in f"\n{separator}":
            raise pa.ArrowInvalid("a quote that is never closed would swallow the later rows")
        types = {name: pa.string() if self._kind(name) == "text" else None for name in columns}
        chunk: Chunk = {}
        for name, column in self._columns(data, types).items():
            if arrow_kind(column.type) != self._kind(name):
                raise pa.ArrowInvalid(f"column {name} is not all numbers")
            if types[name]:
                import pyarrow.compute as pc

                column = pc.utf8_trim_whitespace(column)
            chunk[name] = values = np.asarray(from_arrow(column))
            if values.dtype == float and 2**63 <= values.max(initial=0) <= 2**64:
                with suppress(pa.ArrowInvalid):  # Arrow takes uint64 flags and ids for floats
                    chunk[name] = from_arrow(self._columns(data, {name: pa.uint64()})[name])
        return chunk

    def _columns(self, data: bytes, types: dict[str, Any]) -> dict[str, Any]:
        """Arrow's columns. It finds the types that are given as None."""
        fields = {str(self._fields[name]): given for name, given in types.items()}
        every = [str(field) for field in range(len(self.dialect.is_number))]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=every, block_size=len(data) + 1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=self.dialect.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                include_columns=list(fields),
                column_types={field: given for field, given in fields.items() if given},
                strings_can_be_null=True,
                decimal_point=self.dialect.decimal,
                **WORDS,
            ),
        )
        return dict(zip(types, table.columns, strict=True))

    def _tidy(self, text: str) -> str:
        """Without empty rows, and with nothing between a separator and a quote."""
        separator = self.dialect.separator
        if separator == " ":
            lines = (" ".join(line.split()) for line in text.split("\n"))
            return "\n".join(line for line in lines if line[:2] not in ("#", "# ")) + "\n"
        mark = re.escape(separator)
        if '"' in text:
            text = re.sub(f'{mark} +"(?=[^"\n]*" *(?:{mark}|\n|$))', f'{separator}"', text)
        # In a single column, "" is how a missing value is told from an empty row.
        blank = f'[ \t{mark}]|""' if self.dialect.filled > 1 else f"[ \t{mark}]"
        return re.sub(f"\n(?:{blank})++(?=\n)", "", f"\n{text}\n")
