import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from builder_app import Refusal
from builder_app.store import migrations, run_words, tables
from builder_app.store.database import Database


def test_the_migrations_equal_the_tables(home):
    with closing(Database(home)) as database, database.transaction() as connection:
        options = {"include_name": lambda name, *_: not str(name).startswith(run_words.TABLE)}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, tables.Row.metadata) == []
        scripts = ScriptDirectory.from_config(migrations.configuration(connection))
        assert scripts.get_current_head() == migrations.HEAD


def test_a_newer_database_is_refused(home):
    with closing(Database(home)) as database:
        database.open()
    with closing(sqlite3.connect(home / "wayline.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Refusal, match="newer Wayline"):
        Database(home).open()


def test_a_damaged_database_is_named_and_left_alone(home):
    (home / "wayline.db").write_text(junk := "junk" * 500)
    with pytest.raises(Refusal, match="not a database"):
        Database(home).open()
    assert (home / "wayline.db").read_text() == junk
