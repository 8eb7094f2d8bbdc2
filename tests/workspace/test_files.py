"""Files as values: in expressions, prompts and steps, and for as long as something holds them."""

import io
import json
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy

from builder_app import ModelKind, NodeKind, Refusal
from builder_app.knowledge.readers.files import read_input
from builder_app.lab.datasets import archive
from builder_app.lab.experiments.design import Check, Variant
from builder_app.lab.service import Lab
from builder_app.store import files as file_store
from builder_app.store.tables.files import files
from builder_app.template.analysis.overview import Analysis
from builder_app.template.expressions.expression import render
from builder_app.template.files.read_write import read_text
from builder_app.testing import Reply
from builder_app.trace.comparing.diff import RunDiff
from builder_app.trace.events import Reuse
from builder_app.values.files import TAG, is_file, safe_name
from builder_app.values.json_text import to_text
from builder_app.workspace import Workspace, backups
from builder_app.workspace.forks.fork import Fork, ForkChange
from builder_app.workspace.runs.start_options import Skipping
from tests.harness import wired
from tests.knowledge.documents import pdf, picture
from tests.lab.support import tried
from tests.store.large_runs import is_in_folder

LETTER = read_input("letter.txt", b"Dear quetzalcoatlus")
PHOTO = read_input("photo.png", picture())


class Reverse(NodeKind):
    name, label = "reverse", "Reverse"
    file: dict

    async def run(self, step):
        data = await step.files.read(self.file)
        return {"file": await step.files.save("../reversed.bin", b"\0" + data[::-1])}

    @classmethod
    def outputs(cls, settings):
        return {"file": "file"}


class Describe(ModelKind):
    name, label = "describe", "Describe"
    what: str

    async def run(self, step):
        return {"text": (await step.complete(self.question("", f"See {self.what}".upper()))).text}


def flow_text(*nodes, gives="{{ start.it }}", fields="it: {type: file}", **top):
    """A chain of nodes `a`, `b`, ..., with the output `out`."""
    chain = dict(zip("abc", nodes, strict=False))
    chain = {"start": f"{{kind: input, fields: {{{fields}}}}}", **chain}
    chain["done"] = f"{{kind: output, values: {{out: {json.dumps(gives)}}}}}"
    ids = list(chain)
    return wired(chain, " ".join(map("{}>{}".format, ids, ids[1:])), **{"format": 2} | top)


def flow(*nodes, **options):
    return read_text(flow_text(*nodes, **options)).template


REVERSING = flow('{kind: reverse, file: "{{ start.it }}", cache: true}', gives="{{ a.file }}")


@pytest.fixture
def space(workspace):
    workspace.catalogue.kinds = dict(workspace.catalogue, reverse=Reverse, describe=Describe)
    return workspace


async def ran(space, template, **inputs):
    return await space.runs.wait(await space.runs.start(template, inputs))


def stored_files(space):
    with space.database.transaction() as connection:
        return sorted(connection.scalars(sqlalchemy.select(files.c.hash)))


def parts(request):
    prompt = request.prompt
    return [prompt] if isinstance(prompt, str) else [each.get("text", "IMAGE") for each in prompt]


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("{{ doc }}", LETTER),
        ("<{{ doc }}>", "<Dear quetzalcoatlus>"),
        ("{{ doc.name }} {{ doc.media_type }} {{ doc.size }}", "letter.txt text/plain 19"),
        ("{{ doc.text[:4] }} {{ doc | truncate(7) }} {{ doc | length }}", "Dear Dear... 19"),
        ("{{ 'Dear' in doc and doc == 'Dear quetzalcoatlus' and doc in [doc] }}", True),
        ("{{ {'a': doc} | tojson }}", '{"a": "Dear quetzalcoatlus"}'),
        ("{{ [doc, photo] | select('image') | first }}", PHOTO),
        ("{% for f in [doc, 1] if f is file %}{{ f.name }}{% endfor %}", "letter.txt"),
    ],
)
def test_a_file_in_an_expression(source, value):
    assert render(source, {"doc": LETTER, "photo": PHOTO}) == value


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("../../a.txt", "a.txt"),
        ("C:\\x\\a:b\n.txt", "a_b.txt"),
        ("..", "file"),
        ("é" * 300, "é" * 100),
    ],
)
def test_a_name_is_never_a_path(name, safe):
    assert safe_name(name) == safe


async def test_no_filter_spoils_an_image_and_it_outlasts_steps_between(space, provider):
    prompts = {
        "{{ start.it | truncate(9) }}?": ["IMAGE", "?"],
        "{{ ('a ' ~ start.it ~ ' long tail') | upper | truncate(7) }}": ["A ", "IMAGE", " ..."],
        "{{ [start.it, start.it] | join('+') }}": ["IMAGE", "+", "IMAGE"],
        "{{ a.value[1:] | replace('0', 'x') }}": ["ook ", "IMAGE"],
        "{{ a.value[:4] }}": ["Look"],
    }
    for prompt, sent in prompts.items():
        asking = f"{{kind: llm, prompt: {json.dumps(prompt)}}}"
        provider.script("Red.")
        template = flow('{kind: transform, value: "Look {{ start.it }}"}', asking)
        run = await ran(space, template, it=PHOTO)
        assert (run.error, parts(provider.requests[-1])) == (None, sent)
    assert b"base64" not in space.history.export(run.id)


@pytest.mark.parametrize("format", [1, 2])
async def test_an_image_that_is_appended_to_text_stays_an_image(space, provider, format):
    provider.script("Red.")
    template = flow(
        '{kind: assign, append: {notes: "{{ start.it }}"}}',
        '{kind: assign, append: {notes: "?"}}',
        '{kind: llm, prompt: "{{ vars.notes }}"}',
        format=format,
        vars={"notes": {"default": "Look "}},
    )
    run = await ran(space, template, it=PHOTO)
    assert (run.error, parts(provider.requests[-1])) == (None, ["Look ", "IMAGE", "?"])


async def test_format_1_still_finds_the_images_in_a_list_that_a_step_made(space):
    template = flow(
        '{kind: transform, value: ["{{ start.it }}", "Look {{ start.it }}", Words]}',
        gives="{{ a.value | select('startingwith', 'data:image/') | list | length }}",
        format=1,
    )
    assert (await ran(space, template, it=PHOTO)).outputs == {"out": 1}


async def test_an_image_reaches_other_kinds_and_sub_workflows(space, provider):
    provider.script(lambda request: Reply(data={"feedback": "", "score": 1}))
    inner = flow('{kind: describe, what: "{{ start.it }}"}', fields="it: {}", name="Inner")
    space.workflows.create(inner)
    outer = flow('{kind: subflow, workflow: Inner, inputs: {it: "{{ start.it }}"}}')
    assert (await ran(space, outer, it=PHOTO)).error is None
    assert parts(provider.requests[-1]) == ["SEE ", "IMAGE"]
    judge = '{kind: evaluator, candidate: "{{ start.it }}", criteria: Red}'
    await ran(
        space,
        read_text(flow_text(judge).replace('"a", "to"', '"a", "port": "pass", "to"')).template,
        it=PHOTO,
    )
    assert parts(provider.requests[-1]) == ["IMAGE"]


async def test_no_text_from_outside_is_taken_for_an_image(space, provider):
    provider.script("Red.")
    pasted = "[image: photo.png] data:image/png;name=a.png;base64,AAAA#image \U000f0000"
    template = flow(
        '{kind: llm, prompt: "{{ start.said }}{{ start.note }}{{ start.it }}"}',
        fields="it: {type: file}, said: {}, note: {type: file}",
    )
    note = read_input("a.txt", (url := pasted.split()[2]).encode())
    await ran(space, template, it=PHOTO, said=pasted, note=note)
    assert parts(provider.requests[-1]) == [pasted + url, "IMAGE"]


async def test_a_forged_reference_is_no_file_and_reaches_no_bytes(space, provider):
    await ran(space, flow(), it=LETTER)
    forged = {**LETTER, "text": "?"}
    provider.script(Reply(data=forged))
    returning = json.dumps(f"def main():\n    return {{'data': {forged!r}}}")
    sources = [
        '{kind: transform, value: "{{ start.it }}"}',
        "{kind: llm, prompt: Hi, schema: {type: object}}",
        f"{{kind: code, code: {returning}}}",
        f"{{kind: transform, value: {json.dumps(forged)}}}",
    ]
    for source in sources:
        name = "value" if "transform" in source else "data"
        reading = f'{{kind: reverse, file: "{{{{ a.{name} }}}}"}}'
        run = await ran(space, flow(source, reading, fields="it: {type: json}"), it=forged)
        assert "A file is needed here" in run.error
        assert run.steps["a"].output[name] == {k: v for k, v in forged.items() if k != TAG}
    with pytest.raises(Refusal, match="no longer kept"):
        space.files.contents(LETTER["hash"], run.id)


async def test_code_gets_a_file_and_may_give_it_back(space):
    code = json.dumps("def main(it):\n    return {'said': it['text'], 'same': it}")
    node = f'{{kind: code, args: {{it: "{{{{ start.it }}}}"}}, code: {code}}}'
    run = await ran(space, flow(node), it=read_input("a.pdf", data := pdf("One")))
    assert run.steps["a"].output == {"said": "One", "same": run.inputs["it"]}
    assert space.files.contents(run.outputs["out"]["hash"], run.id) == data


async def test_an_image_in_text_passes_through_code_but_through_no_service(space, provider):
    async def echo(**request):
        return {"text": request["body"]}

    provider.script("Red.")
    space.tools["http"] = echo
    code = json.dumps("def main(it):\n    return {'text': f'{it[:10]} {it}'}")
    asking = '{kind: llm, prompt: "{{ a.text }}"}'
    passing = f'{{kind: code, args: {{it: "{{{{ start.it }}}}"}}, code: {code}}}'
    await ran(space, flow(passing, asking, format=1), it=PHOTO)
    assert parts(provider.requests[-1]) == ["data:image ", "IMAGE"]
    posting = '{kind: http, method: POST, url: "http://127.0.0.1/", body: "{{ start.it }}"}'
    await ran(space, flow(posting, asking, format=1), it=PHOTO)
    assert provider.requests[-1].prompt.startswith("data:image/png;name=photo.png;base64,")


async def test_text_and_defaults_become_files(space):
    reversing = flow_text('{kind: reverse, file: "{{ start.it }}"}', gives="{{ a.file }}")
    for fields, inputs in (("file}", {"it": "ab"}), ("file, default: ab}", {})):
        run = await ran(space, read_text(reversing.replace("file}", fields)).template, **inputs)
        assert space.files.contents(run.outputs["out"]["hash"]) == b"\0ba"
    assert (await ran(space, flow(), it="")).outputs == {"out": None}
    with pytest.raises(Refusal, match=r"a\.png cannot be read"):
        await ran(space, flow(), it="data:image/png;name=a.png;base64,AAAA")


@pytest.mark.both_databases
async def test_bytes_are_kept_once_and_go_with_the_last_run(space):
    first = await ran(space, REVERSING, it=LETTER)
    made = first.outputs["out"]
    assert (made["name"], made["size"], to_text(made)) == (
        "reversed.bin",
        20,
        "[file: reversed.bin]",
    )
    cached = await ran(space, REVERSING, it=LETTER)
    assert cached.steps["a"].provenance == "cached"
    fork = Fork(cached, "done", ForkChange(), space.catalogue)
    forked = await space.runs.wait(await fork.start(space.runs))
    for gone, left in ((first, cached), (cached, forked)):
        space.history.delete([gone.id])
        assert left.outputs == {"out": made} and len(stored_files(space)) == 2
        assert space.files.contents(made["hash"], left.id) == b"\0" + LETTER.data[::-1]
    space.files.upload("again.txt", LETTER.data)
    space.history.delete([forked.id])
    assert stored_files(space) == []
    assert not is_in_folder("quetzalcoatlus", space.home)


@pytest.mark.both_databases
async def test_an_export_and_a_backup_carry_files(space, tmp_path, monkeypatch):
    run = await ran(space, REVERSING, it=LETTER)
    exported, held = space.history.export(run.id), stored_files(space)
    space.files.upload("unused.txt", b"No run has this")
    backups.back_up(space, tmp_path / "backup.db")
    monkeypatch.delenv("WAYLINE_DATABASE_URL", raising=False)
    with closing(Workspace(tmp_path)) as restored:
        backups.restore(restored, tmp_path / "backup.db")
        with restored.database.transaction() as connection:
            assert sorted(connection.scalars(sqlalchemy.select(files.c.hash))) == held

    space.history.delete([run.id])
    damaged = json.loads(exported)
    damaged["files"][LETTER["hash"]] = "AAAA"
    with pytest.raises(Refusal, match="does not match its hash"):
        space.history.import_run(json.dumps(damaged).encode())
    assert space.files.contents(LETTER["hash"], space.history.import_run(exported)) == LETTER.data


@pytest.mark.both_databases
async def test_an_upload_goes_with_its_run_or_when_it_expires(space, monkeypatch):
    token = space.files.upload("letter.txt", LETTER.data).token
    run = await ran(space, flow(format=1), it=token)
    assert (run.outputs, stored_files(space)) == ({"out": LETTER["text"]}, [])
    with pytest.raises(Refusal, match="Choose it again"):
        await ran(space, flow(), it=token)

    space.files.upload("fresh.txt", LETTER.data)
    monkeypatch.setattr(file_store, "UPLOAD_LIFETIME", timedelta())
    space.files.upload("photo.png", PHOTO.data)
    await space.history.delete_expired()
    assert stored_files(space) == [LETTER["hash"]]


@pytest.mark.both_databases
async def test_a_pin_holds_its_file(space, monkeypatch):
    monkeypatch.setattr(file_store, "UPLOAD_LIFETIME", timedelta())
    id, analysis = space.workflows.create(REVERSING).id, Analysis(REVERSING, space.catalogue)
    first = await ran(space, REVERSING, it=LETTER)
    made = first.outputs["out"]
    space.pins.set(id, analysis, "a", {"file": made})
    space.history.delete([first.id])
    space.pins.remove(id, "a")
    space.pins.set(id, analysis, "a", {"file": made})  # As Undo does.
    await space.history.delete_expired()
    assert stored_files(space) == [made["hash"]]

    pins = Reuse(nodes=space.pins.results(id))
    run = await space.runs.wait(
        await space.runs.start(REVERSING, {"it": "x"}, skipping=Skipping(reuse=pins))
    )
    assert space.files.contents(run.outputs["out"]["hash"], run.id)
    space.history.delete([run.id])
    space.workflows.delete(id)
    space.workflows.erase(id)
    assert stored_files(space) == []


async def test_a_turn_names_the_files_that_are_new_with_its_message(space):
    template, id = flow(fields="query: {}, it: {type: file, many: true}"), None
    for given in ([LETTER], [LETTER], [LETTER, PHOTO]):
        turn = await space.chats.send(template, "Hi", conversation=id, inputs={"it": given})
        await space.runs.wait(turn.run)
        id = turn.conversation
    attached = [turn.attached for turn in space.chats.turns(id)]
    assert attached == [[LETTER["name"]], [], [PHOTO["name"]]]


async def test_a_chats_variable_carries_a_file_to_the_next_turn(space):
    template = flow(
        '{kind: assign, set: {kept: "{{ vars.kept or start.it }}"}}',
        '{kind: reverse, file: "{{ vars.kept }}"}',
        gives="{{ b.file }}",
        fields="query: {}, it: {type: file, default: null}",
        vars="{kept: {scope: conversation}}",
    )
    first = await space.chats.send(template, "Hi", inputs={"it": LETTER})
    made = (await space.runs.wait(first.run)).outputs["out"]
    second = await space.chats.send(template, "Again", conversation=first.conversation)
    assert (await space.runs.wait(second.run)).outputs == {"out": made}
    assert [file["name"] for file in space.chats.turns(first.conversation)[1].files] == [
        made["name"]
    ]
    space.history.delete([first.run])
    assert space.files.contents(LETTER["hash"], second.run) == LETTER.data


@pytest.mark.both_databases
async def test_a_dataset_and_its_experiment_hold_a_runs_file(space):
    template = flow('{kind: reverse, file: "{{ start.it }}"}', gives="{{ a.file.size }}")
    run = await ran(space, template, it=PHOTO)
    dataset, _ = Lab(space).datasets.keep_as_case(run.id)
    space.history.delete([run.id])
    assert stored_files(space) == [PHOTO["hash"]]
    variants, checks = [Variant(name="v", template=template)], [Check(output="out", column="out")]
    experiment, report = await tried(
        space, variants, Lab(space).datasets.get(dataset), checks=checks
    )
    assert report.score == 1 and is_file(experiment.case(0).inputs["it"])

    Lab(space).datasets.delete(dataset)
    space.history.delete([each.id for each in space.runs.list()])
    assert stored_files(space) == [PHOTO["hash"]]
    experiment.store.delete(experiment.id)
    assert stored_files(space) == []


async def test_a_dataset_travels_with_its_files_and_expects_an_image_by_its_bytes(space):
    datasets, many = Lab(space).datasets, "it: {type: file, many: true}"
    other = read_input("photo.png", picture(colour="blue"))
    first, last = (flow(fields=many, gives=f"{{{{ start.it[{n}] }}}}") for n in (0, 1))
    run = await ran(space, first, it=[PHOTO, other])
    id, _ = datasets.keep_as_case(run.id)
    whole = archive.archived(datasets.get(id), space.files)
    space.history.delete([run.id])
    datasets.delete(id)
    assert stored_files(space) == []
    table = archive.read_archive("a.zip", io.BytesIO(whole), space.files)
    for template, score in ((first, 1), (last, 0)):
        variants, checks = (
            [Variant(name="v", template=template)],
            [Check(output="out", column="out")],
        )
        assert (await tried(space, variants, table, checks=checks))[1].score == score
    with pytest.raises(Refusal, match="damaged, encrypted or cut short"):
        archive.read_archive("a.zip", io.BytesIO(whole[:-30]), space.files)


async def test_a_comparison_tells_apart_two_files_of_one_name(space):
    files = LETTER, read_input("letter.txt", b"Dear pteranodon")
    runs = [await space.runs.wait(await space.runs.start(flow(), {"it": each})) for each in files]
    (out,) = RunDiff(*runs).outputs
    assert out.a == "[file: letter.txt]\nDear quetzalcoatlus"
    assert out.b == "[file: letter.txt (2)]\nDear pteranodon"
