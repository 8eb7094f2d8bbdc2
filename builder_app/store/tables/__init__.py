"""The tables, by subject. A change here needs a migration, and a new `migrations.HEAD`.

JSON is stored as text, because PostgreSQL's jsonb refuses the NUL that a model may well produce.
"""

import pkgutil
from importlib import import_module

from sqlalchemy import MetaData

from builder_app.store.tables.row import Row


def whole_schema() -> MetaData:
    """With every table. A command otherwise builds only those of the modules that it imports."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return Row.metadata
