"""Everything that is kept: tables, migrations and the journal. The SQL suits PostgreSQL too."""
