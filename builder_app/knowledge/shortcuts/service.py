"""A workspace's shortcuts: answering from their examples, and moving those in and out of files."""

from __future__ import annotations

import asyncio
import hashlib
from collections import OrderedDict
from collections.abc import Container, Mapping, Sequence
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.knowledge.encoders import Encoder, embedder
from builder_app.knowledge.shortcuts.classifier import Classifier
from builder_app.knowledge.shortcuts.texts import fixed_digest, text_of
from builder_app.lazy_numpy import np
from builder_app.models import background_loop
from builder_app.off_loop import calls_database
from builder_app.services import Prediction
from builder_app.store.database import Database
from builder_app.store.runs.deletion import Deletion
from builder_app.store.shortcuts import ShortcutStore
from builder_app.template.analysis.overview import Analysis
from builder_app.template.files.read_write import with_examples
from builder_app.template.files.shortcut_examples import MAX_TEXT_LENGTH, ExampleSet
from builder_app.template.schema import Template
from builder_app.template.shortcuts import other_model, shortcut_of, shortcuts_in, why_retired
from builder_app.values.wording import counted

UNREADABLE = "The text is empty, too long or in a script that the embedding model does not read."
LEAST_LEFT = 0.9
"""The threshold was set for all the examples, and does not hold for far fewer."""
SETS_IN_MEMORY = 8
_ABSENT = "Its examples are not here. Import a file that was exported with them."
_DIFFERS = "A value differs that was the same in all the runs learnt from."
_DEPLETED = "Over a tenth of its examples were deleted."


@dataclass(frozen=True)
class _Loaded:
    count: int
    learnt: ExampleSet
    """Without its examples, whose text must not outlast a deletion in a server's memory."""
    classifier: Classifier | None
    """None if too few of its examples are left."""


class Shortcuts:
    """May be used from any event loop."""

    def __init__(self, database: Database, encoder: Encoder) -> None:
        self._store, self._deletion = ShortcutStore(database), Deletion(database)
        self._encoder = encoder
        self._loaded: OrderedDict[str, _Loaded] = OrderedDict()
        self._loading = asyncio.Lock()
        self.of_other_workflows = self._store.of_other_workflows

    @calls_database
    async def predict(self, id: str, values: Sequence[Any]) -> Prediction:
        if not (loaded := await self._load(id)):
            return Prediction(obstacle=_ABSENT, is_retired=True)
        if not loaded.classifier:
            return Prediction(obstacle=_DEPLETED, is_retired=True)
        learnt = loaded.learnt
        if fixed_digest(values, learnt.varying) != learnt.fixed:
            return Prediction(obstacle=_DIFFERS)
        text = text_of(values, learnt.varying)
        (vector,) = await self._embed([text], learnt.embedding_model)
        if not len(vector):
            return Prediction(obstacle=UNREADABLE)
        return loaded.classifier.guess(text, vector)

    @calls_database
    async def classifier(self, id: str) -> Classifier | None:
        loaded = await self._load(id)
        return loaded and loaded.classifier

    @calls_database
    async def vectors(self, texts: Sequence[tuple[str, str]], model: str) -> list[np.ndarray]:
        """For each run and text. One that the model cannot read whole has an empty vector."""
        name = embedder(model)
        keys = [
            (run, hashlib.sha256(f"{name}\n{text}".encode(errors="replace")).hexdigest()[:32])
            for run, text in texts
        ]
        known = self._store.vectors(keys)
        new = {key: text for key, (_, text) in zip(keys, texts, strict=True) if key not in known}
        made = [each.astype("<f4").tobytes() for each in await self._embed([*new.values()], model)]
        self._store.keep_vectors(added := dict(zip(new, made, strict=True)))
        known |= added
        return [np.frombuffer(known[key], "<f4") for key in keys]

    def why_retired(self, analysis: Analysis, node: str, default_model: str) -> str:
        """As the template's own reason, but it also knows the model and the examples here."""
        settings = analysis.nodes[node].node.settings
        if not (shortcut := shortcut_of(settings)):
            return ""
        model = "" if settings.get("model") else default_model
        reason = why_retired(analysis, node) or other_model(shortcut, model)
        return reason or self.why_unusable(shortcut.examples)

    def why_unusable(self, id: str) -> str:
        """Empty if enough of that set's examples are here."""
        if (size := self._store.size(id)) is None:
            return _ABSENT
        return _DEPLETED if _are_too_few(self._store.count(id), size) else ""

    def keep(self, learnt: ExampleSet) -> str:
        """Stores what was just learnt from the runs here, and gives its id."""
        id = hashlib.sha256(learnt.model_dump_json().encode()).hexdigest()[:32]
        self._store.add(id, learnt)
        # A run may have been deleted since it was read.
        sources = {each.run for each in learnt.examples}
        self._erase(sources - self._store.still_here(list(sources)))
        return id

    def take_in(self, carried: Mapping[str, ExampleSet], sparing: Container[str] = ()) -> None:
        """Stores a file's examples, and erases those that it says were deleted, but for these."""
        for id, each in carried.items():
            deleted = [run for run in each.deleted if run not in sparing]
            self.forget([*deleted, *(run for run in each.also_deleted if run not in sparing)])
            self._store.add(id, each.model_copy(update={"deleted": deleted}))

    def deleted_runs(self) -> list[str]:
        """For another workspace to `forget`."""
        return self._store.deleted_runs()

    def forget(self, runs: Sequence[str]) -> None:
        """Erases these runs' examples from every set here, and from any that comes later."""
        if runs:
            self._store.mark_deleted(runs)
            self._erase(self._store.with_examples(runs))

    def carrying(self, text: str, template: Template, only: Container[str] | None = None) -> str:
        """The template's text as a file, with the examples of its shortcuts."""
        ids = (id for id in _ids_in(template) if only is None or id in only)
        sets = {id: each for id in ids if (each := self._store.get(id))}
        if first := next(iter(sets), None):  # Once in a file is enough.
            others = sorted(set(self.deleted_runs()) - set(sets[first].deleted))
            sets[first] = sets[first].model_copy(update={"also_deleted": others})
        return with_examples(text, sets)

    def count_in(self, template: Template) -> int:
        return sum(map(self._store.count, _ids_in(template)))

    def export_notice(self, template: Template) -> str:
        """What a person must be told before the template leaves with its examples, if anything."""
        if not (count := self.count_in(template)):
            return ""
        return (
            f"{template.name} carries {counted(count, 'example')} taken from real runs. "
            "They are your users' text, so share it as you would those runs."
        )

    def deletion_notice(self, runs: Sequence[str]) -> str:
        """What a person must be told before these runs are deleted, if anything."""
        if not (counts := self._store.counts_from(runs)):
            return ""
        for id, lost in counts.items():
            left, size = self._store.count(id), self._store.size(id) or 0
            if _are_too_few(left - lost, size) and not _are_too_few(left, size):
                return (
                    f"A shortcut loses {counted(lost, 'example')} and retires, also in a release. "
                    "Its model then answers everything, until you learn it again."
                )
        return f"A shortcut also loses {counted(max(counts.values()), 'example')}."

    def _erase(self, runs: set[str]) -> None:
        if runs:
            self._deletion.erase_examples(list(runs))
            self._deletion.finish()

    async def _load(self, id: str) -> _Loaded | None:
        count = self._store.count(id)
        # Parallel steps want the same set, which only the first of them should fit.
        async with background_loop.holding(self._loading):
            loaded = self._loaded.pop(id, None)
            if not (loaded and loaded.count == count):
                learnt = self._store.get(id)
                loaded = learnt and _Loaded(
                    len(learnt.examples),
                    learnt.model_copy(update={"examples": []}),
                    await self._fit(learnt),
                )
            if loaded:
                self._loaded[id] = loaded
            while len(self._loaded) > SETS_IN_MEMORY:
                self._loaded.popitem(last=False)
        return loaded

    async def _fit(self, learnt: ExampleSet) -> Classifier | None:
        texts = [(each.run, each.text) for each in learnt.examples]
        vectors = await self.vectors(texts, learnt.embedding_model)
        pairs = [pair for pair in zip(learnt.examples, vectors, strict=True) if len(pair[1])]
        fitted = sum(not example.is_kept_apart for example, _ in pairs)
        if fitted < 2 or _are_too_few(len(pairs), learnt.size):
            return None
        examples, rows = zip(*pairs, strict=True)
        return await asyncio.to_thread(Classifier, examples, np.array(rows))

    async def _embed(self, texts: Sequence[str], model: str) -> list[np.ndarray]:
        short = [text for text in dict.fromkeys(texts) if 0 < len(text) <= MAX_TEXT_LENGTH]
        whole = await self._encoder.read_whole(short, model) if short else []
        made = await self._encoder.embed(whole, model, are_queries=True) if whole else []
        vectors = dict(zip(whole, made, strict=True))
        return [vectors.get(text, np.empty(0)) for text in texts]


def _ids_in(template: Template) -> list[str]:
    return list(dict.fromkeys(each.examples for each in shortcuts_in(template).values()))


def _are_too_few(left: int, learnt: int) -> bool:
    return left < LEAST_LEFT * learnt
