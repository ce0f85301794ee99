"""The grammar of expressions: C's, except that ^ is a power."""

import re
from collections.abc import Collection
from functools import cache

from lark import Lark, Tree, UnexpectedCharacters, UnexpectedToken

from junoopt.errors import InputError

MAX_DEPTH = 200

_NAME = r"[^\W\d][\w$]*(?:(?:\.|::)\w+)*"
_GRAMMAR = rf"""
?start: either | either "?" start ":" start -> where
?either: both | either "||" both -> or
?both: compare | both "&&" compare -> and
?compare: sum (COMPARISON sum)*
?sum: product | sum "+" product -> add | sum "-" product -> sub
?product: signed | product "*" signed -> mul | product "/" signed -> div
    | product "%" signed -> mod
?signed: power | "-" signed -> neg | "+" signed | "!" signed -> not
?power: atom | atom ("^" | "**") signed -> pow
?atom: NUMBER -> number | TEXT -> text | NAME -> name | "(" start ")"
    | NAME "(" (start ("," start)*)? ")" -> call | atom "[" start "]" -> index

COMPARISON: "<=" | ">=" | "==" | "!=" | "<" | ">"
NUMBER: /(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?/
TEXT: /"[^"]*"|'[^']*'/
NAME: /`[^`]+`|{_NAME}/
%ignore /\s+/
"""
_HINTS = {
    "&": "&&",
    "|": "||",
    "=": "== to compare",
    "~": "!",
    "and": "&&",
    "or": "||",
}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def read_tree(text: str, columns: Collection[str]) -> Tree:
    try:
        tree = _parser().parse(_quote_paths(text, columns))
    except UnexpectedCharacters as error:
        raise _unexpected(text, error.char) from None
    except UnexpectedToken as error:
        raise _unexpected(text, str(error.token)) from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise InputError(f"the expression is nested more than {MAX_DEPTH} operations deep.")
    return tree


def _unexpected(text: str, word: str) -> InputError:
    if not word:
        return InputError(f"'{text}' ends too early.")
    hint = f" Write {_HINTS[word.lower()]}." if word.lower() in _HINTS else ""
    if not hint and re.search(r"\w-\d+[^\W\de]", text):
        hint = " Within an expression, put a name with odd characters in `backticks`."
    return InputError(f"'{text}' cannot be read at '{word}'.{hint}")


def _quote_paths(text: str, columns: Collection[str]) -> str:
    """Put backticks round branch names such as evt/Px, whose slash is no division."""
    paths = sorted((name for name in columns if "/" in name), key=len, reverse=True)
    paths = [re.escape(path) for path in paths if path.lower() in text.lower()]
    if not paths:
        return text
    pattern = rf"""("[^"]*"|'[^']*'|`[^`]*`)|(?<![\w.])({"|".join(paths)})(?![\w.])"""
    return re.sub(pattern, lambda found: found[1] or f"`{found[2]}`", text, flags=re.IGNORECASE)
