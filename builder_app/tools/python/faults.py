"""What would stop a node's code, found while it is being written."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from builder_app.tools.python.source import Main, main_of, parsed

MODULES = """
asyncio base64 binascii bisect collections colorsys copy csv dataclasses datetime decimal fnmatch
functools hashlib itertools json keyword math os os.path pathlib posixpath random re stat statistics
sys time tomllib typing unicodedata
""".split()  # noqa: SIM905
"""Those that the sandbox has, some only in part."""

_FOR_THE_WEB = ("requests", "httpx", "urllib", "aiohttp", "http", "socket")
_NO_YIELD = "yield. Build a list and return it"
_SYNTAX = {
    "Delete": "del. Use .pop() instead",
    "Yield": _NO_YIELD,
    "YieldFrom": _NO_YIELD,
    "AsyncWith": "async with",
    "AsyncFor": "async for",
    "TryStar": "except*",
    "TypeAlias": "type statements",
}
_BUILT_IN = {
    "super": "super(). Call the base class by its name",
    "open": "files. Pass what it needs as an argument",
    "input": "input(). Pass what it needs as an argument",
}
_NO_BASES = ("dict", "list", "str", "int", "float", "set", "tuple", "Exception", "BaseException")


@lru_cache(maxsize=256)
def faults_in(code: str, *, is_sandboxed: bool) -> tuple[str, ...]:
    tree = parsed(code)
    if isinstance(tree, SyntaxError):
        where = f"Line {tree.lineno}: " if tree.lineno else ""
        return (f"{where}SyntaxError: {tree.msg}",)
    lacking = sorted(set(_lacking(tree))) if is_sandboxed else []
    faults = [f"Line {line}: The sandbox has no {what}." for line, what in lacking]
    if not main_of(code):
        faults.append("The code must define main(...), which returns a dict.")
    return tuple(faults)


def _lacking(tree: ast.Module) -> Iterator[tuple[int, str]]:
    own = {node.name for node in ast.walk(tree) if isinstance(node, Main)}
    for node in ast.walk(tree):
        line = getattr(node, "lineno", 0)
        match node:
            case ast.Import(names=names):
                yield from ((line, _module(a.name)) for a in names if a.name not in MODULES)
            case ast.ImportFrom(module=name) if name not in (*MODULES, "__future__"):
                yield line, _module(name or ".")
            case ast.Call(func=ast.Name(id=name)) if name in _BUILT_IN and name not in own:
                yield line, _BUILT_IN[name]
            case ast.ClassDef():
                yield from _lacking_in_class(node)
            case _ if what := _SYNTAX.get(type(node).__name__):
                yield line, what
            case _:
                pass


def _lacking_in_class(node: ast.ClassDef) -> Iterator[tuple[int, str]]:
    for base in node.bases:
        if isinstance(base, ast.Name) and (base.id in _NO_BASES or base.id.endswith("Error")):
            yield node.lineno, f"subclasses of {base.id}"
    if node.keywords:
        yield node.lineno, "metaclasses"
    for method in node.body:
        if isinstance(method, Main) and method.decorator_list:
            yield method.decorator_list[0].lineno, "decorators on methods"


def _module(name: str) -> str:
    advice = ". Use an HTTP node for requests" if name.partition(".")[0] in _FOR_THE_WEB else ""
    return f"module {name}{advice}"
