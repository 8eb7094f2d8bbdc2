"""A workspace with a million made-up runs, all within the longest period that has a bar a day.

One day's runs are drawn one by one, and the database copies them to the other days. They have rows
and figures but no events, so a list looks up their outputs and finds none.
"""

import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from sqlalchemy import insert, literal, literal_column, select, text

from builder_app.records.monitor import HOURS_KEPT, TallyKey, add, latency, start_of
from builder_app.store.monitor.counting import figures_row
from builder_app.store.monitor.used import UsedSet, keep_sets
from builder_app.store.tables.monitor import figures
from builder_app.store.tables.runs import runs
from builder_app.template.schema import Template

DAYS, RUNS_A_DAY, WORKFLOWS, DAYS_A_RELEASE = 89, 11_236, 20, 7
MODELS = {"triage": "openai/gpt-4o-mini", "draft": "anthropic/claude", "check": "gemini/flash"}
NODES = ["start", "triage", "look_up", "find", "draft", "check", "tidy", "post", "done"]
RARE_NODE = "escalate"
SOURCES = [("rest", None), ("webhook", "ticket")]
chance = random.Random(0)


def seed(workspace):
    """Gives the id of the busiest workflow, which has half of the runs."""
    workflows = [published(workspace, f"Desk {n}") for n in range(WORKFLOWS)]
    today = start_of("day", datetime.now(UTC))
    first = today - timedelta(days=DAYS)
    rows, hours, used = [], defaultdict(dict), []
    for number in range(1, RUNS_A_DAY + 1):
        started = first + timedelta(days=(number - 1) / RUNS_A_DAY)
        workflow = workflows[0] if number % 2 else chance.choice(workflows[1:])
        origin, trigger = chance.choice(SOURCES)
        row, tally = made_up(is_rare=number == 1)
        row |= {"number": number, "id": f"{number:024}", "started": started, "updated": started}
        used.append(UsedSet.of(workflow, tally))
        row["used"] = used[-1].digest
        rows.append(row | {"workflow": workflow, "origin": origin, "trigger": trigger})
        add(hours[workflow, started.hour, origin, trigger or ""], tally)
    sums = list(figure_rows(hours, first, today))  # PostgreSQL ends a transaction that idles.
    with workspace.database.transaction() as connection:
        connection.execute(insert(runs), rows)
        keep_sets(connection, used)
        for day in range(1, DAYS):
            connection.execute(copying(day, workspace.database.is_postgres))
        connection.execute(insert(figures), sums)
        if workspace.database.is_postgres:
            connection.execute(text(f"SELECT setval('runs_number_seq', {DAYS * RUNS_A_DAY})"))
            connection.execute(text("ANALYZE"))  # As it does by itself while runs arrive.
    return workflows[0]


def published(workspace, name):
    nodes = {id: {"kind": "transform", "value": id} for id in [*NODES, RARE_NODE]}
    nodes |= {"start": {"kind": "input"}, "done": {"kind": "output"}}
    pairs = [*pairwise(NODES), ("check", RARE_NODE)]
    edges = [{"from": source, "to": target} for source, target in pairs]
    id = workspace.workflows.create(Template(name=name)).id
    for release in range(release_on(DAYS - 1) if name == "Desk 0" else 1):
        nodes["tidy"] = {"kind": "transform", "value": f"Release {release}"}
        template = Template.model_validate({"name": name, "nodes": nodes, "edges": edges})
        workspace.workflows.save(id, template, workspace.workflows.revision(id))
        workspace.publishing.releases.publish(id)
    return id


def release_on(day):
    return day // DAYS_A_RELEASE + 1


def made_up(is_rare):
    """A run's row and its tally. One in twenty fails, for one of many causes."""
    failed = int(chance.random() < 0.05)
    nodes, models, spent, seconds = {}, {}, {}, 0
    for id in NODES + [RARE_NODE] * is_rare:
        took = chance.lognormvariate(0 if id in MODELS else -4, 0.6)
        seconds += took
        own = {"runs": 1, "microseconds": round(took * 1e6), "latency": latency(took)}
        if id in MODELS:
            tokens = chance.randint(200, 2000)
            add(spent, usage := {"calls": 1, "tokens": tokens, "picodollars": tokens * 10**6})
            own |= usage
            models[MODELS[id]] = own | {"failed": failed}
        nodes[id] = own | {"steps": 1}
    totals = {"runs": 1, "failed": failed, "latency": {} if failed else latency(seconds), **spent}
    edges = {f"{source}:next:{target}": 1 for source, target in pairwise(NODES)}
    tally = {"totals": totals, "nodes": nodes, "models": models, "edges": edges}
    row = {
        **{"name": "Desk", "inputs": "Can we bring our dog? " * 7, "release": 1, "version": 1},
        **{"status": "succeeded", "error": "", "seconds": seconds, "sequence": 30, "calls": 3},
        **{"input_tokens": spent["tokens"], "output_tokens": 0, "usd": spent["tokens"] / 1e6},
        **{"is_interrupted": False, "is_counted": True, "failed_at": None, "cause": None},
    }
    if failed:
        node, cause = chance.choice(NODES[1:-1]), f"cause{int(chance.expovariate(0.5))}"
        nodes[node] |= {"failed": 1, "errors": 1}
        tally["failures"] = {node: {cause: 1}}
        row |= {"status": "failed", "error": f"{node}: {cause}", "failed_at": node, "cause": cause}
    return row, tally


def copying(day, is_postgres):
    later = (
        f"started + interval '{day} days'"
        if is_postgres
        else f"date(started, '+{day} days') || substr(started, 11)"
    )
    changed = {
        "number": runs.c.number + day * RUNS_A_DAY,
        "id": literal(f"{day:02}") + runs.c.id,
        "started": literal_column(later),
        "release": literal(release_on(day)),
    }
    columns = [changed.get(column.name, column) for column in runs.c]
    first_day = select(*columns).where(runs.c.number <= RUNS_A_DAY).order_by(runs.c.number)
    return insert(runs).from_select(runs.c.keys(), first_day)


def figure_rows(hours, first, today):
    overall = defaultdict(dict)
    for cell, tally in cells(hours, first, today):
        add(overall[cell.overall], {"models": tally["models"]})
        yield figures_row(cell, tally)
    yield from (figures_row(cell, tally) for cell, tally in overall.items())


def cells(hours, first, today):
    whole_day, days_in_month = defaultdict(dict), defaultdict(int)
    for (workflow, _, *source), tally in hours.items():
        add(whole_day[workflow, *source], tally)
    for day in range(DAYS):
        start, release = first + timedelta(days=day), release_on(day)
        days_in_month[start_of("month", start), release] += 1
        for (workflow, *source), tally in whole_day.items():
            yield TallyKey("day", workflow, start, release, *source), tally
        for (workflow, hour, *source), tally in hours.items() if today - start < HOURS_KEPT else ():
            cell = TallyKey("hour", workflow, start.replace(hour=hour), release, *source)
            yield cell, tally
    for (start, release), days in days_in_month.items():
        for (workflow, *source), tally in whole_day.items():
            add(month := {}, tally, days)
            yield TallyKey("month", workflow, start, release, *source), month
