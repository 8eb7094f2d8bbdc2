"""A database's tables and columns, as a connection's test keeps them for forms and for models."""

from itertools import groupby, islice
from operator import itemgetter

from builder_app.template.schema import Frozen
from builder_app.tools.databases.session import Session
from builder_app.values.wording import truncated

MAX_TABLES = 300
MAX_TYPE_CHARACTERS = 200
"""An enum's type lists its values."""
MAX_PROMPT_CHARACTERS = 8_000


class Schema(Frozen):
    product: str = ""
    """Such as `PostgreSQL 18`. It is empty until a test has passed."""
    tables: dict[str, str] = {}
    """Each one's columns, as in `id integer, port integer references ports.id`."""
    others: int = 0
    """How many tables are not listed."""

    @classmethod
    def read(cls, session: Session) -> "Schema":
        grouped = groupby(session.columns(), itemgetter(0))
        tables = {
            table: ", ".join(_column(*each[1:]) for each in columns)
            for table, columns in islice(grouped, MAX_TABLES)
        }
        return cls(product=session.product(), tables=tables, others=sum(1 for _ in grouped))

    def for_model(self) -> str:
        """Where the columns would be too many, only the tables' names."""
        whole = "; ".join(f"{table}({columns})" for table, columns in self.tables.items())
        if whole and not self.others and len(whole) <= MAX_PROMPT_CHARACTERS:
            return f"Tables: {whole}."
        is_sqlite = self.product.startswith("SQLite")
        catalogue = "sqlite_master" if is_sqlite else "information_schema.columns"
        more = f", and {self.others} more" if self.others else ""
        names = f"Tables: {', '.join(self.tables)}{more}. " if self.tables else ""
        return f"{names}Look columns up in {catalogue}."


def _column(name: str, type: str, refers_to: str | None) -> str:
    type = truncated(type, MAX_TYPE_CHARACTERS)
    return " ".join(filter(None, [name, type, refers_to and f"references {refers_to}"]))
