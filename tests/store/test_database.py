from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from builder_app import Refusal
from builder_app.store import migrations
from builder_app.store.database import Database
from builder_app.store.tables import whole_schema
from tests.servers import free_port
from tests.workspace.runs.test_service import sql

SEARCH_TABLES = ("run_words", "chunk_index")


@pytest.mark.both_databases
def test_the_migrations_equal_the_tables(home):
    with closing(Database(home)) as database, database.transaction() as connection:
        options = {"include_name": lambda name, *_: not str(name).startswith(SEARCH_TABLES)}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, whole_schema()) == []
        scripts = ScriptDirectory.from_config(migrations.configuration(connection))
        assert scripts.get_current_head() == migrations.HEAD


@pytest.mark.both_databases
def test_a_newer_database_is_refused(home):
    sql(home, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Refusal, match="newer Wayline"):
        Database(home).open()


def test_a_damaged_database_is_named_and_left_alone(home):
    (home / "wayline.db").write_text(junk := "junk" * 500)
    with pytest.raises(Refusal, match="not a database"):
        Database(home).open()
    assert (home / "wayline.db").read_text() == junk


def test_a_wrong_address_is_refused_without_its_password(home, monkeypatch):
    addresses = {
        f"postgres://ann:hunter2@127.0.0.1:{free_port()}/work?password=hunter2": "refused",
        "mysql://ann:hunter2@127.0.0.1/work": "must look like",
        "ann:hunter2": "must look like",
    }
    for url, cause in addresses.items():
        monkeypatch.setenv("WAYLINE_DATABASE_URL", url)
        with pytest.raises(Refusal, match=cause) as refusal:
            Database(home).open()
        assert "hunter2" not in str(refusal.value)
