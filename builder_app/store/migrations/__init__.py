"""Brings a database up to date. Alembic is slow to import, so it is loaded only to do that."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect, text

from builder_app.store.errors import NewerDatabase

if TYPE_CHECKING:
    from alembic.config import Config

HEAD = "0018"


def is_current(connection: Connection) -> bool:
    if not inspect(connection).has_table("alembic_version"):
        return False
    revision = connection.scalar(text("SELECT version_num FROM alembic_version")) or ""
    if revision > HEAD:
        raise NewerDatabase(connection.engine.url.database)
    return revision == HEAD


def upgrade(connection: Connection) -> None:
    from alembic import command

    command.upgrade(configuration(connection), "head")


def configuration(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config
