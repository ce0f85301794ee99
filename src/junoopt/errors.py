"""The two errors that users see as a message, with no traceback."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A bad study file, option or input. The message names the file, the place and the cause."""


class StudyError(RuntimeError):
    """The input was good, but the work could not be done."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no known word is near."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


def without_password(text: str) -> str:
    """Hide the secrets that an address may hold, before it is shown or stored."""
    text = re.sub(r"(://[^/:@\s]*:)\S*@", r"\1***@", text)
    return re.sub(r"(?i)([?&]\w*(?:password|token|secret)\w*=)[^&\s]*", r"\1***", text)
