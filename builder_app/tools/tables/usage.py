"""What a query does with each column, read from DuckDB's own syntax tree.

Text has no types, so this decides where `12.50` must be a number and where it may stay as it is.
Columns go by their bare names, in lower case. A parameter's name starts with `$`.
"""

from collections.abc import Iterator
from dataclasses import field
from typing import Any

from builder_app.dataclass import dataclass

Tree = dict[str, Any]

_ARITHMETIC = frozenset(
    """+ - * / // % ** ^ abs avg ceil ceiling corr floor greatest least ln log max mean median min
    pow power product quantile quantile_cont quantile_disc round sign sqrt stddev stddev_pop
    stddev_samp sum trunc var_pop var_samp variance""".split()  # noqa: SIM905
)
_BY_LAST = frozenset({"arg_max", "arg_min", "max_by", "min_by"})
_ON_TEXT = frozenset(
    """~~ ~~* !~~ !~~* contains ends_with left length lower lpad regexp_extract regexp_matches
    regexp_replace replace right split_part starts_with strptime substr substring trim
    upper""".split()  # noqa: SIM905
)
_FOLDED = frozenset({"folded"})
_EQUALITIES = ("EQUAL", "NOTEQUAL", "DISTINCT_FROM", "NOT_DISTINCT_FROM", "IN", "NOT_IN")


@dataclass
class ColumnUsage:
    named: dict[str, str] = field(default_factory=dict)
    """Every column that it names, with how it is spelled."""
    computed: set[str] = field(default_factory=set)
    """Sorted, compared as more or less, or in arithmetic."""
    as_text: set[str] = field(default_factory=set)
    """Given to a function of text."""
    searched: set[str] = field(default_factory=set)
    """The same, and also by way of `folded`, which takes any type."""
    equated: list[tuple[str, str]] = field(default_factory=list)
    compared: list[tuple[str, str]] = field(default_factory=list)
    constants: list[tuple[str, str]] = field(default_factory=list)
    """A column, and a value in the query that it is equated or compared with."""
    aliases: list[tuple[str, Tree]] = field(default_factory=list)
    qualified: set[tuple[str, str]] = field(default_factory=set)
    """Such as `o` and `id`, for `o.id`."""
    tables: dict[str, str] = field(default_factory=dict)
    """By the name that it gives each."""

    @classmethod
    def of(cls, tree: Tree) -> "ColumnUsage":
        usage = cls()
        for node in _nodes(tree):
            usage._note(node)
        for _ in usage.aliases:  # One may rename another.
            renamed = (each for name, each in usage.aliases if name in usage.computed)
            usage.computed |= {name for each in renamed for name in _names(each)}
        return usage

    def makes(self, name: str) -> bool:
        """Whether a column of the result that has this name may be other than a table's own."""
        return any(alias == name and _names(each) != [name] for alias, each in self.aliases)

    def converts(self, name: str) -> bool:
        """Whether it makes a column of that name in its own way, as with a cast."""
        own = (each for alias, each in self.aliases if alias == name)
        return any(each["class"] in ("CAST", "CASE") or _calls(each, _ON_TEXT) for each in own)

    def _note(self, node: Tree) -> None:
        kind = node.get("class")
        if kind and node.get("alias"):
            self.aliases.append((node["alias"].lower(), node))
        if kind == "COLUMN_REF":
            *table, name = node["column_names"]
            self.named[name.lower()] = name
            self.qualified.update((each.lower(), name.lower()) for each in table[-1:])
        elif node.get("type") == "BASE_TABLE":
            self.tables[(node["alias"] or node["table_name"]).lower()] = node["table_name"].lower()
        elif kind in ("COMPARISON", "BETWEEN") or node.get("type") in (
            "COMPARE_IN",
            "COMPARE_NOT_IN",
        ):
            self._note_comparison(node)
        elif _calls(node, _ARITHMETIC | _BY_LAST | _ON_TEXT):
            arguments = _arguments(node)[-1 if _calls(node, _BY_LAST) else 0 :]
            used = self.as_text if _calls(node, _ON_TEXT) else self.computed
            used.update(name for each in arguments for name in _names(each))
            if used is self.as_text:
                inner = (a for each in arguments if _calls(each, _FOLDED) for a in _arguments(each))
                self.searched.update(n for each in (*arguments, *inner) for n in _names(each))
        for name in node.get("using_columns", ()):
            self.named[name.lower()] = name
            self.equated.append((name.lower(), name.lower()))
        # A select sorts by a modifier, an aggregate by its `order_bys`, and a window itself.
        sorters = [node] if kind == "WINDOW" else [node.get("order_bys") or {}]
        for sorter in (*sorters, *node.get("modifiers", ())):
            for order in sorter.get("orders", ()):
                self.computed.update(_sorted_by(order["expression"], node.get("select_list", [])))

    def _note_comparison(self, node: Tree) -> None:
        sides = [node[key] for key in ("left", "right", "input", "lower", "upper") if key in node]
        first, *others = names = list(map(_names, sides := sides or node["children"]))
        texts = [each["literal"].get("text", "") for each in sides if each["class"] == "CONSTANT"]
        self.constants += [(name, text) for side in names for name in side for text in texts]
        pairs = [(one, other) for one in first for side in others for other in side]
        if node["type"].removeprefix("COMPARE_") in _EQUALITIES:
            self.equated += pairs
        else:
            self.compared += pairs
            self.computed.update(first, *others)


def _nodes(tree: Any) -> Iterator[Tree]:
    pending = [tree]
    while pending:
        if isinstance(part := pending.pop(), dict):
            yield part
            pending += part.values()
        elif isinstance(part, list):
            pending += part


def _calls(node: Tree, functions: frozenset[str]) -> bool:
    return node.get("function_name", "").lower() in functions


def _arguments(call: Tree) -> list[Tree]:
    return [each["expression"] for each in call.get("arguments", ())] or call.get("children", [])


def _names(node: Tree | None) -> list[str]:
    """The columns and parameters whose values it gives unchanged."""
    match node:
        case {"class": "COLUMN_REF", "column_names": [*_, name]}:
            return [name.lower()]
        case {"class": "PARAMETER", "identifier": name}:
            return [f"${name}"]
        case {"type": "OPERATOR_COALESCE", "children": parts}:
            return [name for part in parts for name in _names(part)]
        case {"class": "CASE", "case_checks": checks, "else_expr": other}:
            return [name for each in checks for name in _names(each["then_expr"])] + _names(other)
        case _:
            return []


def _sorted_by(key: Tree, selected: list[Tree]) -> list[str]:
    """A key may be a place in the list that is selected, a name that is given there, or `all`."""
    match key:
        case {"class": "CONSTANT", "literal": {"kind": "INTEGER", "text": place}}:
            meant = selected[int(place) - 1 : int(place)]
        case {"class": "STAR"}:
            meant = selected
        case {"class": "COLUMN_REF", "column_names": [name]}:
            meant = [each for each in selected if each["alias"].lower() == name.lower()] or [key]
        case _:
            meant = [key]
    return [name for each in meant for name in _names(each)]
