"""The example studies, for `junoopt init`."""

from collections.abc import Iterator
from pathlib import Path

import junoopt
from junoopt.errors import InputError

_PACKAGE = Path(junoopt.__file__).parent
# A wheel carries a copy; an editable install reads the checkout's.
EXAMPLES = (
    _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1] / "studies"
)


def write_examples(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Yield each file, and whether it is new. None is overwritten."""
    sources = sorted([*EXAMPLES.rglob("*.yaml"), *EXAMPLES.glob("*.json"), *EXAMPLES.glob("*.csv")])
    files = {folder / "studies" / file.relative_to(EXAMPLES): file.read_bytes() for file in sources}
    for file, content in (files | {folder / ".gitignore": b"mlflow.db*\n.junoopt*\n"}).items():
        is_new = not file.exists()
        if is_new:
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            except OSError as error:
                raise InputError(f"{file}: cannot be written: {error.strerror}.") from None
        yield file, is_new
