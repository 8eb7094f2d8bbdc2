"""What a query gives. These call the worker's function, to spare the suite a process for each."""

import base64

import pytest

from builder_app import Refusal
from builder_app.tools.tables.database import answer
from builder_app.tools.tables.operations import Operation, to_sql
from tests.knowledge.documents import xlsx

ORDERS = "id,customer,amount\n007,2,100\n008,1,20.10\n009,2,0.2\n010,3,\n011,1,0.1\n"
CUSTOMERS = [{"id": 1, "name": "ann"}, {"id": 2, "name": "Bo"}]


def source(given, **options):
    if isinstance(given, list):
        return {"records": given}
    name, data = ("t.csv", given.encode()) if isinstance(given, str) else ("t.xlsx", given)
    file = {"name": name, "encoding": None, "data": base64.b64encode(data)}
    return {"files": [file], "options": options}


def query(sql, params=None, as_text=(), decimal=None, **tables):
    sources = {n: t if isinstance(t, dict) else source(t) for n, t in tables.items()}
    result = answer(sql, params or {}, sources, as_text, decimal)
    rows = zip(*result["columns"], strict=True)
    return [dict(zip(result["names"], row, strict=True)) for row in rows]


def column(*cells, delimiter=","):
    return "\n".join(
        f'{n}{delimiter}"{cell}"' for n, cell in zip("nabcdefg", ["v", *cells], strict=False)
    )


def values(rows):
    return [list(row.values())[-1] for row in rows]


@pytest.mark.parametrize(
    "cells",
    [
        ["12", "007"],
        ["4111111111111111111", "4111111111111111112"],
        ["1.1", "1.10"],
        ["+4712345678"],
        ["912 345 678"],
        ["1e3", "2e5"],
        ["1,2", "3,4"],
        ["$1,200.00", "$5.00"],
        ["NA", "null", "true"],
    ],
)
def test_text_that_is_no_plain_number_passes_through_unchanged(cells):
    assert values(query("from t", t=column(*cells))) == cells


def test_records_come_back_as_they_went_in():
    records = [
        {"zip": "10001", "id": 2**70, "x": 0.1 + 0.2, "ok": True, "tags": ["a"], "who": {"n": 1}},
        {"zip": "9", "id": 1, "x": 1e-30, "ok": None, "tags": None, "who": "nobody"},
    ]
    assert query("from t order by zip desc", t=records) == records


@pytest.mark.parametrize(
    ("cells", "delimiter", "total"),
    [
        (["0.1", "0.2"], ",", 0.3),
        (["20", "1,200.50"], ",", 1220.5),
        (["20", "1.200,5"], ";", 1220.5),
        (["0.125", "1.234"], ",", 1.359),
        (["$(3.00)", "$20", "$1,200.00"], ",", 1217),
        (["−5 €", "1 200,50 €"], ";", 1195.5),
        (["7.5%", "20%"], ",", 0.275),
    ],
)
def test_amounts_sort_compare_and_sum_as_numbers(cells, delimiter, total):
    text = column(*cells[::-1], delimiter=delimiter)
    assert values(query("select sum(v) from t", t=text)) == [total]
    in_order = query("select v as w, n from t order by w desc", t=text)
    assert values(in_order) == list("abc"[: len(cells)])
    assert values(query("select count(*) from t where v > :most", {"most": "1300"}, t=text)) == [0]


def test_what_is_nested_alike_can_be_looked_into():
    records = [
        {"who": {"id": "007", "n": n, "x": 0.1 + 0.2}, "lines": [{"cost": 0.1}, {"cost": 0.2}]}
        for n in (2, 10)
    ]
    assert query("from t where who.id = '007' order by who.n desc", t=records) == records[::-1]
    total = "select sum(line.cost) from (select unnest(lines) as line from t)"
    assert values(query(total, t=records)) == [0.6]


def test_money_has_no_float_noise():
    records = [{"price": 19.99, "n": 3, "tax": "0.1"}]
    sql = "select price * n as a, tax + :more as b, 0.3 / 0.1 as c, n / 0 as d from t"
    assert query(sql, {"more": 0.2}, t=records) == [{"a": 59.97, "b": 0.3, "c": 3, "d": None}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (column("950", "1,200"), "Row 3 of t has '1,200' under 'v', which may be 1200 or 1.2"),
        (column("1.200", delimiter=";"), "may be 1.2 or 1200"),
        (column("5", "n/a", "20"), "Row 3 of t has 'n/a' under 'v'"),
        (column("1.5", "2,5"), "Row 3 of t has '2,5'"),
        (column("$5", "€20"), r"both \$ and €"),
        (column("01/02/2024", "02/01/2024"), "the day or the month first"),
    ],
)
def test_what_is_ambiguous_is_refused_only_if_it_is_computed_with(text, message):
    with pytest.raises(Refusal, match=message):
        query("from t order by 2, v", t=text)
    assert query("from t", t=text) == query("from t", as_text=["V"], t=text)
    assert query("from t order by v", as_text=["v"], t=text)


def test_a_doubt_is_settled_by_a_setting_another_column_or_the_query():
    total = "select sum(v) from t"
    assert values(query(total, decimal="point", t=column("950", "1,200"))) == [2150]
    assert values(query(total, t="v;w\n1.200;0,5\n3;1")) == [1203]
    own = "select sum(v) from (select try_cast(v as int) as v from t)"
    assert values(query(own, t=column("5", "n/a", "20"))) == [25]


@pytest.mark.parametrize(
    "days",
    [
        ["13/01/2024", "02/02/2024"],
        ["12/13/23", "1/2/24"],
        ["2 Jan 2024", "14 Feb 2024"],
        ["3/14/2024 9:05", "3/14/2024 10:00", "12/1/2024 0:00"],
        ["3/14/2024 12:05 AM", "3/14/2024 9:05 AM", "3/14/2024 12:05 PM", "3/14/2024 1:00 PM"],
    ],
)
def test_dates_sort_as_dates_and_keep_their_spelling(days):
    assert values(query("from t order by v", t=column(*days[::-1]))) == days


DAYS = column("14/03/2024", "02/04/2024", "25/12/2023")
SORT = {"do": "sort", "column": "v"}


def operated(*operations, **tables):
    return query(*to_sql("t", [Operation(**each) for each in operations]), **tables)


def where(test, value):
    return {"column": "v", "test": test, "value": value}


@pytest.mark.parametrize("more", [[], [SORT]])
def test_dates_are_filtered_and_joined_in_any_spelling_whether_sorted_or_not(more):
    for day in ("14/03/2024", "2024-03-14"):
        assert values(operated(where("equals", day), *more, t=DAYS)) == ["14/03/2024"]
    for day in ("01/04/2024", "2024-04-01", "1 Apr 2024"):
        assert values(operated(where("is at least", day), *more, t=DAYS)) == ["02/04/2024"]
    iso = column("2024-03-14", "2023-01-01")
    assert values(operated(where("is more than", "13/01/2024"), *more, t=iso)) == ["2024-03-14"]
    join = {"do": "join", "table": "u", "column": "v", "matches": "day", "unmatched": "drop"}
    for day in ("14/03/2024", "2024-03-14"):
        assert values(operated(join, *more, t=DAYS, u=f"day,x\n{day},found")) == ["found"]


def test_what_would_compare_dates_or_amounts_as_other_text_is_refused():
    for operations, table, reason in [
        ([SORT], f"{DAYS}\nd,TBD", "Row 5 of t has 'TBD' under 'v', which is not a date"),
        ([where("is at least", "01/02/2024")], column("2024-03-14"), "day or the month first"),
        ([where("contains", "/2024"), SORT], DAYS, "searched as text and used as dates"),
        ([where("contains", "1,2"), SORT], column("$1,200.50", "$5"), "and used as numbers"),
    ]:
        with pytest.raises(Refusal, match=reason):
            operated(*operations, t=table)
    with pytest.raises(Refusal, match="write '14/03/2024' as '2024-03-14'"):
        query("from t where v = '14/03/2024' order by v", t=DAYS)
    assert values(query("from t where v in ('2024-03-14')", t=DAYS)) == ["14/03/2024"]


def test_true_matches_a_spreadsheets_spelling():
    assert values(operated(where("equals", True), t=column("TRUE", "FALSE"))) == ["TRUE"]


@pytest.mark.parametrize("format", ["[$₹-4009] #,##0.00", r"#\ ###\ ##0", '0.00;"-"0.00'])
def test_an_amount_is_exact_in_any_country(format):
    assert values(query("from t", t=xlsx(A=[["v"], [(1234.5678, format)]]))) == [1234.5678]


def test_a_row_of_totals_is_pointed_out():
    (note,) = answer("from t", {}, {"t": source("a,b\nx,1\nTotal,1")}, [], None)["notes"]
    assert "Row 3 looks like a total" in note


def test_a_code_matches_only_itself():
    codes = "id\n007\n7\nA1"
    assert values(query("select a.id from a join b using (id)", a=codes, b=[{"id": 7}])) == ["7"]
    assert values(query("from t where id = :id", {"id": 7}, t=codes)) == ["7"]
    assert query("from t where id = :id", {"id": "007"}, t="id\n7\n8") == []
    assert values(query("from t where id like '1%'", t="id\n12\n21")) == ["12"]
    both = query("from a join b on a.id = b.id", a="id\n7", b=[{"id": "7"}])
    assert both == [{"id": 7, "id_1": 7}]


def test_a_sheets_numbers_are_unrounded_and_its_text_stays_text():
    book = xlsx(
        A=[["x"], [1]], B=[["id", "zip", "cost"], ["12", (2134, "00000"), (2.675, "$0.00")]]
    )
    assert query("from t", t=source(book, sheet="B")) == [
        {"id": "12", "zip": "02134", "cost": 2.675}
    ]
    with pytest.raises(Refusal, match=r"Say which \(reading\.t\.delimiter\)"):
        query("from t", t="a,b;c\n1,5;2\n")


def test_several_files_are_one_table():
    files = [source(text)["files"][0] for text in ("a,b\n1,x", "B,c\ny,2")]
    rows = query("from t", t={"files": files, "options": {}})
    assert rows == [{"a": 1, "b": "x", "c": None}, {"a": None, "b": "y", "c": 2}]


def test_a_parameter_is_never_sql():
    sql = "select ':a' as \":a\", :a::varchar as b, $a as c -- :none"
    text = "'; drop table t; --"
    assert query(sql, {"a": text, "unused": 1}, t=[]) == [{":a": ":a", "b": text, "c": text}]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("from read_csv('{file}')", "cannot reach files"),
        ("from glob('{folder}/*')", "cannot reach files"),
        ("from '{file}'", "cannot reach files"),
        ("copy t to '{file}'", "one SELECT"),
        ("set enable_external_access = true", "one SELECT"),
        ("select 1; select 2", "one SELECT"),
        ("select amuont from t", "no column 'amuont' here. Did you mean 'amount'"),
        ("from s", "no table 's'"),
        ("select sum(id) from t", "codes such as 007"),
        ("selec 1", "syntax error"),
    ],
)
def test_a_query_that_cannot_run_has_its_reason(tmp_path, sql, message):
    (file := tmp_path / "own.csv").write_text("a\n1")
    with pytest.raises(Refusal, match=message):
        query(sql.format(file=file, folder=tmp_path), t=ORDERS)
    assert file.read_text() == "a\n1"


def done(*operations, orders=ORDERS, customers=CUSTOMERS):
    sql, params = to_sql("orders", [Operation(**each) for each in operations])
    return query(sql, params, orders=orders, customers=customers)


JOIN = {"do": "join", "table": "customers", "column": "customer", "matches": "id"}
GROUP = {
    "do": "group",
    "columns": ["name"],
    "totals": {"amount": {"take": "sum", "column": "amount"}, "orders": {}},
}


@pytest.mark.parametrize(
    ("operations", "ids"),
    [
        ([{"column": "amount", "test": "is more than", "value": 20}], "7 8"),
        ([{"column": "amount", "test": "does not equal", "value": 0.2}], "7 8 10 11"),
        ([{"column": "amount", "test": "is empty"}], "10"),
        ([{"column": "id", "value": "009"}], "9"),
        ([{"column": "id", "test": "does not contain", "value": 1}], "7 8 9"),
        ([{"do": "sort", "column": "amount", "order": "descending"}], "7 8 9 11 10"),
        ([{"do": "sort", "column": c} for c in ("customer", "amount")], "11 8 9 7 10"),
        ([JOIN, {"do": "sort", "column": "name"}, {"do": "limit", "count": 3}], "8 11 7"),
        ([JOIN | {"unmatched": "drop"}], "7 8 9 11"),
        ([{"do": "remove duplicates", "columns": ["customer"]}], "7 8 10"),
    ],
)
def test_operations_keep_the_order_of_the_rows(operations, ids):
    assert [row["id"] for row in done(*operations)] == [id.zfill(3) for id in ids.split()]


def test_operations_that_change_the_columns():
    assert done(JOIN, GROUP) == [
        {"name": "Bo", "amount": 100.2, "orders": 2},
        {"name": "ann", "amount": 20.2, "orders": 2},
        {"name": None, "amount": None, "orders": 1},
    ]
    picked = done({"do": "pick", "columns": ["customer"]}, {"do": "remove duplicates"})
    assert picked == [{"customer": 2}, {"customer": 1}, {"customer": 3}]
    assert done(JOIN, GROUP, orders=[]) == []
    assert len(done(JOIN, customers=[])) == 5
