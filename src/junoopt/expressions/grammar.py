"""The grammar of expressions: C's, except that ^ is a power."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any

from lark import Lark, Tree, UnexpectedCharacters, UnexpectedToken

from junoopt.errors import InputError

MAX_DEPTH = 200

_NAME = r"[^\W\d][\w$]*(?:(?:\.|::)\w+)*"
_GRAMMAR = rf"""
?start: either | either "?" start ":" start -> where
?either: both | either "||" both -> or
?both: bits | both "&&" bits -> and
?bits: mask | bits "|" mask -> bit_or
?mask: compare | mask "&" compare -> bit_and
?compare: shift (COMPARISON shift)*
?shift: sum | shift "<<" sum -> shift_left | shift ">>" sum -> shift_right
?sum: product | sum "+" product -> add | sum "-" product -> sub
?product: signed | product "*" signed -> mul | product "/" signed -> div
    | product "%" signed -> rem
?signed: power | "-" signed -> neg | "+" signed | "!" signed -> not
    | "~" signed -> bit_not
?power: atom | atom ("^" | "**") signed -> pow
?atom: NUMBER -> number | TEXT -> text | NAME -> name | "(" start ")" -> brackets
    | NAME "(" (start ("," start)*)? ")" -> call | atom "[" start "]" -> index

COMPARISON: /[<>=!]=|<(?!<)|>(?!>)/
NUMBER: /0[xX][\da-fA-F]+|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?/
TEXT: /"[^"]*"|'[^']*'/
NAME: /`[^`]+`|{_NAME}/
%ignore /\s+/
"""
_SHIFTS, _BITWISE = {"shift_left", "shift_right"}, {"bit_and", "bit_or"}
_ARITHMETIC = {"add", "sub", "neg", "mul", "div", "rem", "pow"}
_HINTS = {
    "=": "== to compare",
    "@": "Length$(x) for the size of a list",
    "]": "an index between [ and ], or the name alone for all elements",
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
    top: Any = Tree("top", [tree])
    nodes = list(top.iter_subtrees())  # from the leaves up
    if doubt := next(filter(None, map(_doubt, nodes)), None):
        raise InputError(f"'{text}' needs brackets: {doubt}.")
    for node in nodes:
        node.children = [_unbracketed(child) for child in node.children]
    [tree] = top.children
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise InputError(f"the expression is nested more than {MAX_DEPTH} operations deep.")
    return tree


def _rule(node: Any) -> str:
    return str(node.data) if isinstance(node, Tree) else ""


def _unbracketed(node: Any) -> Any:
    return node.children[0] if _rule(node) == "brackets" else node


def _doubt(node: Tree) -> str | None:
    """Where ROOT would group the operators otherwise than C, or than anyone means."""
    rule, below = _rule(node), [_rule(child) for child in node.children]
    if rule in ("mul", "div", "rem") and below[0] == "rem":
        return "ROOT reads a % b * c as a % (b * c), and C as (a % b) * c"
    if rule == "pow" and _rule(_unsigned(node.children[1])) == "pow":
        return "ROOT reads a^b^c as (a^b)^c, and Python as a^(b^c)"
    is_ordering = rule == "compare" and node.children[1] not in ("==", "!=")
    if (rule in _SHIFTS and {*below} & {*_SHIFTS, *_ARITHMETIC}) or (
        is_ordering and {*below} & _SHIFTS
    ):
        return "ROOT and C give shifts different ranks. Write (a >> b) + c, or a >> (b + c)"
    if rule in _BITWISE and "compare" in below and not all(map(_is_test, node.children)):
        return "a comparison is made before & and |. Write (flags & 4) != 0, or join tests by &&"
    return None


def _unsigned(node: Any) -> Any:
    while _rule(node) in ("neg", "not", "bit_not"):
        node = node.children[0]
    return node


def _is_test(node: Any) -> bool:
    """Whether the value can only be true or false."""
    waiting = [node]
    while waiting:
        if _rule(node := waiting.pop()) in ("brackets", *_BITWISE):
            waiting += node.children
        elif _rule(node) not in ("compare", "and", "or", "not"):
            return False
    return True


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
