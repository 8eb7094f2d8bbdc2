"""Queries through a connection, on real PostgreSQL, MariaDB and SQLite."""

import asyncio
import os
import shutil

import psycopg
import pytest

from builder_app.services import ToolError
from builder_app.template.problems import Refusal
from tests.connections.databases.shops import PASSWORD, only
from tests.servers import free_port, until

NAMES = ["Åse", "O'Neil", "李"]
COUNTING = "with recursive n(i) as (select 1 union all select i + 1 from n)"
ENDLESS = {
    "postgresql": "select pg_sleep(600)",
    "mysql": "select sleep(600)",
    "sqlite": f"{COUNTING} select max(i) from n",
}
MANY_ROWS = {
    "postgresql": "select generate_series(1, 1e12::bigint) as i",
    "mysql": "select seq from seq_1_to_1000000000000",
    "sqlite": f"{COUNTING} select i from n",
}


async def failure(call):
    with pytest.raises(ToolError) as raised:
        await call
    assert not (raised.value.is_in_doubt or raised.value.may_have_acted)
    return str(raised.value)


async def test_a_test_finds_the_tables_and_shows_no_password(workspace, connect):
    connect()
    tested = await workspace.connections.test("shop")
    assert tested.summary.endswith("Workflows can only read.")
    assert "references customers.id, total " in tested.discovered["tables"]["orders"]
    assert PASSWORD not in str(workspace.connections.summary("shop"))


async def test_parameters_are_values_whatever_they_hold(connect, shop):
    sql = connect(allow_writes=True)
    texts = ["'); drop table orders; --", "\\' or 1=1 #", "%s %(a)s ? $1 :id", "{{ 1 }} 😀\r\n", ""]
    for id, text in enumerate(texts, 10):
        done = await sql("insert into customers values (:id, :name);", id=id, name=text)
        assert done == {"rows": [], "changed": 1}
    assert shop.names == NAMES + texts

    async def ids(condition, **params):
        found = await sql(f"select id from customers where id < 9 and {condition}", **params)
        return sorted(row["id"] for row in found["rows"])

    assert await ids("name like '%e%' and name <> ':no' -- :nor; this\n and id > :id", id=1) == [2]
    assert await ids("id = :id", id="2") == [2]
    assert await ids("name in (:names)", names=["李", "O'Neil"]) == [2, 3]
    assert await ids("id in (:none)", none=[]) == []
    assert await ids("id not in (:none)", none=[]) == [1, 2, 3]
    assert await ids("(:name is null or name = :name)", name=None) == [1, 2, 3]
    assert await ids("(:name is null or name = :name)", name="李") == [3]
    assert await ids("id in (select customer from orders where total = :sum)", sum=0.1) == [2]
    assert "not among its parameters" in await failure(ids("id = :id"))


async def test_a_write_counts_its_rows_and_a_failed_one_changes_nothing(connect, shop):
    sql = connect(allow_writes=True, max_rows=1)
    assert (await sql("update orders set total = 5 where customer = 1"))["changed"] == 2
    gone = await sql("delete from orders where id = 3 returning total")
    assert gone == {"rows": [{"total": 0.1}], "changed": 1}
    assert "over 1 row" in await failure(sql("delete from orders returning id"))
    assert "failed" in await failure(sql("insert into customers values (4, 'A'), (1, 'Twin')"))
    assert "failed" in await failure(sql("insert into orders values (9, 99, 1)"))
    assert "one statement" in await failure(sql("select 1; delete from orders"))
    assert "cannot start with COMMIT" in await failure(sql("commit"))
    assert (shop.names, shop.execute("select count(*) from orders")) == (NAMES, [(2,)])


async def test_the_database_itself_keeps_a_connection_read_only(connect, shop):
    sql, body = connect(), "delete from orders"
    assert "the connection shop is read-only" in await failure(sql(body))
    if shop.dialect == "postgresql":
        shop.execute(f"create function tidy() returns int as '{body} returning 1' language sql")
        disguised = ["select tidy()", f"with a as ({body}) select 1", f"explain analyze {body}"]
        disguised += ["select * into copy from orders"]
    elif shop.dialect == "mysql":
        shop.execute(f"create function tidy() returns int begin {body}; return 1; end")
        disguised = ["select tidy()"]
    else:
        disguised = [f"with a as (select 1) {body}"]
    for query in disguised:
        assert "readonly" in (await failure(sql(query))).lower().replace("-", "").replace(" ", "")
    assert shop.execute("select count(*) from orders") == [(3,)]


async def test_limits_stop_the_query_at_the_database(connect, shop):
    sql = connect(max_rows=3)
    assert len((await sql("select * from orders"))["rows"]) == 3
    assert "over 3 rows" in await failure(sql(MANY_ROWS[shop.dialect]))
    large = "hex(zeroblob(2e6))" if shop.dialect == "sqlite" else "repeat('0', 4000000)"
    assert "larger than 10 MB" in await failure(sql(f"select {large} from orders"))
    assert " 500 ms" in await failure(connect(max_seconds=0.5)(ENDLESS[shop.dialect]))
    if sessions := {
        "postgresql": "select 1 from pg_stat_activity where usename like 'clerk%'",
        "mysql": "select 1 from information_schema.processlist where user = 'clerk'",
    }.get(shop.dialect):
        await asyncio.to_thread(until, lambda: not shop.execute(sessions), 30)


VALUES = {
    "postgresql": {
        "19.90::numeric": 19.9,
        "12345678901234567890.123456789": "12345678901234567890.123456789",
        "9007199254740993::int8": 9007199254740993,
        "'NaN'::float8": "NaN",
        "date '2026-03-02'": "2026-03-02",
        "'infinity'::date": "infinity",
        "timestamp '2026-03-02 07:10:00.5'": "2026-03-02 07:10:00.5",
        "interval '1 month'": "1 mon",
        "'\\x00ff'::bytea": "00ff",
        """'{"a": [1, 0.1, null, "ø"]}'::jsonb""": {"a": [1, 0.1, None, "ø"]},
        "array[date '2026-03-02', null]": ["2026-03-02", None],
        "true": True,
        "null": None,
    },
    "mysql": {
        "19.90": 19.9,
        "12345678901234567890.123456789": "12345678901234567890.123456789",
        "cast(18446744073709551615 as unsigned)": 18446744073709551615,
        "date '2026-03-02'": "2026-03-02",
        "timestamp '2026-03-02 07:10:00.5'": "2026-03-02 07:10:00.5",
        "time '25:00:00'": "25:00:00",
        "unhex('00ff')": "00ff",
        "json_array(0.1, 'ø')": '[0.1, "ø"]',  # To MariaDB, JSON is text.
        "'007'": "007",
    },
    "sqlite": {"19.90": 19.9, "1e999": "Infinity", "x'00ff'": "00ff", "'007'": "007", "null": None},
}


async def test_values_lose_nothing(connect, shop):
    wanted = VALUES[shop.dialect]
    (row,) = (await connect()(f"select {', '.join(f'{each} as v' for each in wanted)}"))["rows"]
    assert dict(zip(wanted, row.values(), strict=True)) == wanted
    assert list(row)[:3] == ["v", "v_1", "v_2"]


@only("postgresql")
async def test_a_list_is_an_array_or_json_as_its_place_demands(connect):
    items = ['a"b', "c\\d,{}", None]
    found = await connect()("select :a::text[] as a, :b::jsonb as b", a=items, b=items)
    assert found["rows"] == [{"a": items, "b": items}]


@only("postgresql", "mysql")
async def test_an_admin_login_must_be_allowed(connect, shop):
    assert "Allow an admin login" in await failure(connect(address=shop.admin_address)("select 1"))
    assert await connect(address=shop.admin_address, allow_admin_login=True)("select 1")


@only("postgresql", "mysql")
async def test_a_failure_to_connect_names_its_cause(connect, shop):
    elsewhere = f"{shop.dialect}://clerk@127.0.0.1:{free_port()}/shop"
    assert "Connection refused" in await failure(connect(address=elsewhere)("select 1"))
    assert "set TLS to unchecked or off" in await failure(connect(tls="checked")("select 1"))


@only("postgresql")
async def test_no_address_leads_to_waylines_own_postgresql(connect, postgres):
    own = postgres.new_database()
    with psycopg.connect(own, autocommit=True) as admin:
        admin.execute("create user outsider")
    respelled = own.replace("127.0.0.1", "LOCALHOST").replace("/test", "/%74est")
    for address in (own, respelled, own.replace("wayline@", "outsider@")):
        sql = connect(address=address, allow_admin_login=True)
        assert "Wayline's own database" in await failure(sql("select 1"))


@only("sqlite")
async def test_no_path_leads_to_waylines_own_sqlite(workspace, connect, empty_database, tmp_path):
    own = workspace.home / "wayline.db"
    (tmp_path / "link").symlink_to(own)
    os.link(own, tmp_path / "hard")
    shutil.copy(empty_database, tmp_path / "copy")
    roundabout = f"{workspace.home}/../{workspace.home.name}/wayline.db"
    for address in (f"sqlite:///{own}", roundabout, *map(str, tmp_path.iterdir())):
        assert "Wayline's own database" in await failure(connect(address=address)("select 1"))
    sql = connect(allow_writes=True)
    for query in (f"attach '{own}' as own", f"vacuum into '{tmp_path}/out'"):
        assert "cannot start with" in await failure(sql(query))
    assert "SQLite's settings" in await failure(sql("pragma query_only = 0"))


@only("sqlite")
async def test_sqlite_makes_no_file_and_takes_no_unknown_name_for_text(
    workspace, connect, tmp_path
):
    assert "no such column" in await failure(connect()('select "nmae" from customers'))
    connect(address=str(tmp_path / "typo.db"), allow_writes=True)
    with pytest.raises(Refusal, match="There is no file"):
        await workspace.connections.test("shop")
    assert not list(tmp_path.iterdir())
