"""Errors that name the study file and the key at fault."""

from collections.abc import Iterator
from contextlib import contextmanager

from junoopt.errors import InputError
from junoopt.spec.study import Study


class _Refusal(InputError):
    """It names its key already."""


def refusal(study: Study, key: str, cause: str) -> InputError:
    return _Refusal(f"{study.file}: {key}: {cause}")


@contextmanager
def blaming(study: Study, key: str) -> Iterator[None]:
    """Put the study file and key before the message of an InputError."""
    try:
        yield
    except _Refusal:
        raise
    except InputError as error:
        raise refusal(study, key, str(error)) from None
