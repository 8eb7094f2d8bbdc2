"""A publication remembers when it was last active, which its runs cannot say once deleted."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("publications", sa.Column("last_active", sa.DateTime(timezone=True)))
