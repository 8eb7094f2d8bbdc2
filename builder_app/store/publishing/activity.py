"""When a published workflow was last active, where its runs no longer show that."""

from datetime import datetime

from sqlalchemy import Connection, update

from builder_app.store.tables.publishing import publications


def note_activity(connection: Connection, workflow: str, at: datetime) -> None:
    """A later time that is noted already stays."""
    last = publications.c.last_active
    noting = update(publications).filter_by(workflow=workflow).where(last.is_(None) | (last < at))
    connection.execute(noting.values(last_active=at))
