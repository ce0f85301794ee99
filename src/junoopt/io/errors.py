"""Libraries' failures on bad files, as messages that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from junoopt.errors import InputError, without_password
from junoopt.io.location import Address, Container, InMemory


@contextmanager
def reading(path: Container) -> Iterator[None]:
    """Wrap the library calls that read `path`, and no others: any failure is blamed on the file."""
    if isinstance(path, Path) and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: {'is not a file' if path.exists() else 'no such file'}.")
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # damaged bytes surface as almost any type of exception
        if isinstance(path, Address):  # with no traceback, as the library's error holds the URL
            raise InputError(f"{path}: cannot be read ({_remote_cause(path, error)}).") from None
        raise InputError(f"{path}: {_cause(path, error)}.") from error


def _cause(path: Path | InMemory, error: Exception) -> str:
    words = " ".join(str(error).split())[:160] or type(error).__name__
    if isinstance(path, InMemory):
        return f"cannot be read ({words})"
    if isinstance(error, PermissionError):
        return "no permission to read it"
    if isinstance(error, IsADirectoryError):
        return "is not a file"
    return f"cannot be read. It may be truncated, corrupt or in another format ({words})"


def _remote_cause(address: Address, error: BaseException) -> str:
    if isinstance(error, FileNotFoundError):  # fsspec's word for any failure to reach a file
        error = error.__cause__ or error
    if status := getattr(error, "status", None):
        return f"the server answered {status} {getattr(error, 'message', '')}".strip()
    if isinstance(error, TimeoutError):
        return "the server does not answer"
    words = str(error) or type(error).__name__
    parts = urlsplit(address.url)
    for secret in filter(None, (parts.query, parts.netloc.rpartition("@")[0])):
        words = words.replace(secret, "***").replace(unquote(secret), "***")
    return " ".join(without_password(words).split())[:160]
