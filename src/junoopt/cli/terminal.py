"""Lines and tables on stdout. Users' text in them stays text."""

from junoopt.errors import printable


def write(text: str = "") -> None:
    print(printable(text), flush=True)


def print_table(header: list[str], rows: list[list[str]], text_columns: int) -> None:
    """Never wrapped or cut, so that a log file has the same as a terminal."""
    header, *rows = ([_on_one_line(cell) for cell in row] for row in (header, *rows))
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        cells = (
            cell.ljust(width) if place < text_columns else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def _on_one_line(cell: str) -> str:
    return printable(cell).replace("\n", "\\n").replace("\t", "\\t")
