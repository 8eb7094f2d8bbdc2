"""Runs one query in a new DuckDB that has no files, network or extensions. For the worker only."""

import json
import math
import re
from collections.abc import Callable
from datetime import date, time
from decimal import Decimal
from functools import partial
from typing import Any

import duckdb

from builder_app.template.problems import Refusal
from builder_app.tools.tables.columns import Column, ColumnTypes
from builder_app.tools.tables.sources import MAX_ROWS, Sources
from builder_app.tools.tables.sql_text import distinct_names, parameters_in, quoted, with_dollars
from builder_app.tools.tables.usage import ColumnUsage
from builder_app.tools.tables.written_values import Mark
from builder_app.values.messages import did_you_mean

TOO_MUCH_MEMORY = "The query needs too much memory. Give it fewer rows, or check its joins."
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "enable_external_access": False,
    "temp_directory": "",
    "secret_directory": "none",  # Its default names the user's home, which a query could read.
    "memory_limit": "1GB",
    "threads": 1,  # So that the same query gives its rows in the same order.
}
_SETUP = """
    create macro folded(x) as lower(trim(coalesce(x::varchar, '')));
    create macro caseless(x) as if(typeof(x) = 'VARCHAR', lower(x::varchar), null);
    set TimeZone = 'UTC';
    set disabled_filesystems = 'LocalFileSystem';
    set lock_configuration = true;
"""
_QUERIES = ("SELECT", "MULTI")
"""A PIVOT is several statements inside DuckDB."""


def answer(
    query: str,
    params: dict[str, Any],
    tables: dict[str, dict[str, Any]],
    as_text: list[str],
    decimal: Mark | None,
) -> dict[str, Any]:
    """The result's `names`, a list of values for each in `columns`, and `notes`. Raises Refusal."""
    params = {name: params[name] for name in parameters_in(query)}
    query, sources = with_dollars(query), Sources()
    with duckdb.connect(config=_SETTINGS) as connection:
        try:
            connection.execute(_SETUP)
            usage = _usage(connection, query)
            while tables:
                sources.add(*tables.popitem())
            sources.name_empty(usage)
            ColumnTypes(sources.all(), usage, params, as_text, decimal).assign()
            for table, columns in sources.columns.items():
                _load(connection, table, columns)
            result = connection.execute(query, params)
            described, rows = result.description, result.fetchmany(MAX_ROWS + 1)
        except duckdb.Error as error:
            raise Refusal(" ".join([_explained(error, sources), *sources.notes])) from None
    if len(rows) > MAX_ROWS:
        raise Refusal(f"The query gives over {MAX_ROWS:,} rows. Check its joins, or add a limit.")
    values = []
    for index, (name, type, *_) in enumerate(described):
        namesakes = [each for each in sources.all() if each.key == name.lower()]
        convert = _converter(str(type), [] if usage.makes(name.lower()) else namesakes)
        values.append([None if (v := row[index]) is None else convert(v) for row in rows])
    return {
        "names": distinct_names([each[0] for each in described]),
        "columns": values,
        "notes": sources.notes,
    }


def _usage(connection: duckdb.DuckDBPyConnection, query: str) -> ColumnUsage:
    statements = connection.extract_statements(query)
    if len(statements) != 1 or statements[0].type.name not in _QUERIES:
        raise Refusal("The query must be one SELECT statement.")
    ((tree,),) = connection.execute("select json_serialize_sql(?)", [query]).fetchall()
    return ColumnUsage.of(json.loads(tree))


def _load(connection: duckdb.DuckDBPyConnection, table: str, columns: list[Column]) -> None:
    """A column goes in as one JSON text, which is far quicker than a value at a time."""
    selected = ", ".join(
        f"""unnest(from_json(?, '["VARCHAR"]')){"::JSON" * each.is_nested}::{each.type} """
        f"as {quoted(each.name)}"
        for each in columns
    )
    texts = [json.dumps(column.values) for column in columns]
    for column in columns:
        column.values = []
    connection.execute(f"create table {quoted(table)} as select {selected}", texts)


def _converter(type: str, origins: list[Column]) -> Callable[[Any], Any]:
    """`origins` are the columns whose values a column of the result passes on."""
    if origins and all(each.written for each in origins):
        written = {value: text for each in origins for value, text in each.written.items()}
        return lambda value: written.get(value) or _plain(value)
    if type.startswith("JSON"):
        return _parsed
    if "DOUBLE" in type and origins:
        return partial(_plain, digits=17)
    return {"VARCHAR": str, "BIGINT": int}.get(type, _plain)


def _parsed(value: Any) -> Any:
    return list(map(_parsed, value)) if isinstance(value, list) else value and json.loads(value)


def _plain(value: Any, digits: int = 15) -> Any:
    """As JSON. A quotient is cut to the 15 digits that are sure, as a spreadsheet does."""
    match value:
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case None | str() | int():
            return value
        case float():
            return float(f"{value:.{digits}g}") if math.isfinite(value) else None
        case list() | tuple():
            return [_plain(item, digits) for item in value]
        case dict():
            return {str(key): _plain(item, digits) for key, item in value.items()}
        case date() | time():
            return value.isoformat().replace("T", " ")
        case bytes():
            return value.hex()
        case _:
            return str(value)


def _explained(error: duckdb.Error, sources: Sources) -> str:
    if isinstance(error, duckdb.OutOfMemoryException):
        return TOO_MUCH_MEMORY
    if isinstance(error, duckdb.PermissionException):
        return "A query cannot reach files or the network. Give it a file under tables."
    message = re.sub(r"^[\w ]+ Error: ", "", str(error)).partition("\n")[0][:300].rstrip(".!")
    unknown = r'(?:[Cc]olumn|column named) "([^"]*)"(?: not found|$| in EXCLUDE| does not exist)'
    if found := re.search(unknown, message):
        names = [column.name for column in sources.all() if column.name != found[1]]
        return f"There is no column '{found[1]}' here. {did_you_mean(found[1], names)}".strip()
    if found := re.search(r'Table with name "?(.*?)"? does not exist', message):
        return f"There is no table '{found[1]}'. {did_you_mean(found[1], sources.columns)}"
    hint = " A column of words, or of codes such as 007, is text." * ("VARCHAR" in message)
    return f"The query failed: {message.partition('. You might')[0]}.{hint}"
