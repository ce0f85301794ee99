"""Libraries' failures on bad files, as messages that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from junoopt.errors import InputError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Wrap the library calls that read `path`, and no others: any failure is blamed on the file."""
    if not path.is_file():
        raise InputError(f"{path}: {'is not a file' if path.exists() else 'no such file'}.")
    try:
        yield
    except (InputError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"{path}: no permission to read it.") from error
    except Exception as error:  # damaged bytes surface as almost any type of exception
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(
            f"{path}: cannot be read. It may be truncated, corrupt or in another format ({cause})."
        ) from error
