"""Telling whether a user's function has changed, also one from a notebook's cell."""

import hashlib
import inspect
import pickle
import site
import sys
import sysconfig
import uuid
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def function_digest(function: Any) -> str:
    """A hash of its code and of all that the code refers to, but not of comments or line numbers.

    Pickling only serves to walk through the objects; nothing is kept. What cannot be walked
    through, such as an open file, counts as changed every time.
    """
    return _walk(function)[0]


def user_code_digest(entry: Any) -> str | None:
    """None for what is all junoopt's or an installed package's."""
    digest, has_user_code = _walk(entry)
    return digest if has_user_code else None


def _walk(item: Any) -> tuple[str, bool]:
    digest = hashlib.blake2b(digest_size=16)
    describer = _Describer(SimpleNamespace(write=digest.update))
    try:
        describer.dump(item)
    except Exception:  # an object's own way of being pickled may raise anything
        return uuid.uuid4().hex, describer.has_met_user_code
    return digest.hexdigest(), describer.has_met_user_code


class _Describer(pickle.Pickler):
    """Pickle knows a function or class by its name alone. This spells out the user's own."""

    def __init__(self, stream: Any) -> None:
        super().__init__(stream, protocol=4)
        self.has_met_user_code = False
        self._described: set[int] = set()

    def persistent_id(self, item: Any) -> Any:
        if isinstance(item, str):  # or the bytes would tell which equal texts are one object
            return item.encode(errors="surrogatepass")
        if isinstance(item, set | frozenset):  # whose order differs from process to process
            return sorted(item, key=repr)
        if isinstance(item, CodeType):
            return item.co_code, item.co_consts, item.co_names, item.co_varnames
        if isinstance(item, ModuleType):
            return item.__name__, str(getattr(item, "__version__", ""))
        if callable(item) and not isinstance(item, FunctionType | type):
            return [item.__wrapped__] if hasattr(item, "__wrapped__") else None  # as from Numba
        if not isinstance(item, FunctionType | type):
            return None
        if id(item) in self._described or not _is_users(sys.modules.get(item.__module__)):
            return item.__module__, item.__qualname__, _cells(item, self._described)
        self._described.add(id(item))
        self.has_met_user_code = True
        if isinstance(item, type):
            return item.__bases__, _members(item)
        attributes = (item.__defaults__, item.__kwdefaults__, vars(item))
        return item.__code__, attributes, _cells(item, set()), _globals_used(item)


def _is_users(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    is_ours = module.__name__.partition(".")[0] == "junoopt"
    return bool(file) and not is_ours and not str(file).startswith(_LIBRARIES)


def _cells(item: Any, described: set[int]) -> list[Any]:
    """A closure's values, which even a library's function may hold for its caller."""
    values = []
    for cell in () if id(item) in described else getattr(item, "__closure__", None) or ():
        with suppress(ValueError):  # not yet filled
            values.append(cell.cell_contents)
    if values:
        described.add(id(item))
    return values


def _members(kind: type) -> dict[str, Any]:
    members = {}
    for name, member in vars(kind).items():
        member = (
            member.fget if isinstance(member, property) else getattr(member, "__func__", member)
        )
        is_machinery = name.startswith(("__", "_abc")) or inspect.isdatadescriptor(member)
        if isinstance(member, FunctionType) or not is_machinery:
            members[name] = member
    return members


def _globals_used(function: FunctionType) -> list[tuple[str, Any]]:
    """With what it takes from the user's own modules, as in `helpers.mass(...)`."""
    names = sorted(_names(function.__code__))
    used = [(name, function.__globals__[name]) for name in names if name in function.__globals__]
    modules = [item for _, item in used if isinstance(item, ModuleType) and _is_users(item)]
    return used + [(n, vars(module)[n]) for module in modules for n in names if n in vars(module)]


def _names(code: CodeType) -> set[str]:
    inner = (_names(item) for item in code.co_consts if isinstance(item, CodeType))
    return set(code.co_names).union(*inner)
