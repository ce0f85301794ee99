"""The two errors that users see as a message, with no traceback."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_WEB_ADDRESS = re.compile(r"""(?i)\b(?:https?|x?roots?)://[^\s"'\\]*""")
# Control characters but the tab and the line break, changes of writing direction, stray bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class InputError(ValueError):
    """A bad study file, option or input. The message names the file, the place and the cause."""


class StudyError(RuntimeError):
    """The input was good, but the work could not be done."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no known word is near."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


def nearest_number(wanted: int, known: Iterable[int], kind: str) -> str:
    """A sentence to append to an error about a round or a version that does not exist."""
    numbers = sorted(known)
    if not numbers:
        return " It has none."
    nearest = min(numbers, key=lambda number: abs(number - wanted))
    listed = numbers if len(numbers) <= 12 else [*numbers[:3], "...", *numbers[-3:]]
    return f" The nearest is {kind} {nearest}. It has: {', '.join(map(str, listed))}."


def root_cause(error: BaseException) -> str:
    """In one line. Libraries wrap a database's own words in their advice and in the statement."""
    inner: BaseException | None = error
    while inner is not None:
        error = getattr(inner, "orig", None) or error  # SQLAlchemy keeps the driver's error there
        inner = inner.__cause__
    lines = [line.strip() for line in (str(error).strip() or repr(error)).splitlines()]
    return " ".join(lines[:3])[:1000] if lines[0].endswith(":") else lines[0]


def without_password(text: str) -> str:
    """Hide the secrets that an address may hold, before it is shown or stored."""
    text = re.sub(r"(://[^/:@\s]*:)\S*@", r"\1***@", text)
    text = _WEB_ADDRESS.sub(_without_login, text)
    return re.sub(r"(?i)([?&]\w*(?:password|token|secret)\w*=)[^&\s\"'\\]*", r"\1***", text)


def _without_login(address: re.Match[str]) -> str:
    """Here a token may stand for the user, and any value of the query may be a signature."""
    place, mark, query = address[0].partition("?")
    return re.sub(r"://[^/]*@", "://***@", place) + mark + re.sub(r"=[^&]*", "=***", query)


def printable(text: str) -> str:
    """The text with escape codes spelt out, so that a terminal shows them and does not obey."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
