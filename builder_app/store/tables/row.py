"""What every table derives from."""

from typing import Any

from sqlalchemy import Table
from sqlalchemy.orm import registry
from sqlmodel import SQLModel
from sqlmodel.main import SQLModelMetaclass


class _Unmapped(SQLModelMetaclass):
    """Makes a class's table but no ORM mapper, which no query uses and every start would build."""

    def __init__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **kw: Any) -> None:
        if not kw.get("table"):
            super().__init__(name, bases, body, **kw)
            return
        columns = {field: getattr(cls, field) for field in cls.model_fields}
        for field, column in columns.items():
            column.name = column.key = field
        extras = body.get("__table_args__", ())
        options = next((each for each in extras if isinstance(each, dict)), {})
        constraints = (each for each in extras if not isinstance(each, dict))
        Table(body["__tablename__"], Row.metadata, *columns.values(), *constraints, **options)


class Row(SQLModel, metaclass=_Unmapped, registry=registry()):
    """Has a registry of its own, so as to share no tables with a program that imports Wayline."""

    model_config = {"defer_build": True}  # No row is ever validated.


def table_of(row: type[Row]) -> Table:
    """Queries use this rather than the ORM, which costs several times as much for each row."""
    return Row.metadata.tables[str(row.__tablename__)]
