"""An embedder or reranker on ONNX Runtime, from the file that `models/local/bert.py` writes."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from builder_app.lazy_numpy import np
from builder_app.services import ModelError

MAX_CHARACTERS = 20_000
"""Far more than a model's tokens hold. The tokenizer would read all of a text before cutting it."""
MOST_UNKNOWN = 0.1
"""The share of a text's tokens. Texts in a script that a model lacks all get the same vector."""
_UNKNOWN = ("[UNK]", "<unk>")


class LocalEncoder:
    """Loading and encoding both block."""

    def __init__(self, file: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        # By default idle threads spin, which takes the processor from everything else.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # No two batches have the same shape.
        try:
            self._session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        except Exception:
            raise ModelError(f"{file} is damaged. Delete it to download it again.") from None
        about = self._session.get_modelmeta().custom_metadata_map
        self.is_reranker = about["pooling"] == "score"
        self._tokenizer = Tokenizer.from_str(about["tokenizer"])
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(int(about["tokens"]))

    def reads_whole(self, text: str) -> bool:
        """Whether its vector stands for all of the text."""
        encoding = self._tokenizer.encode(_usable(text))
        unknown = sum(token in _UNKNOWN for token in encoding.tokens)
        is_cut = len(text) > MAX_CHARACTERS or bool(encoding.overflowing)
        return not is_cut and unknown <= MOST_UNKNOWN * len(encoding)

    def encode(self, texts: Sequence[str], query: str | None = None) -> np.ndarray:
        """A row for each text: its vector or, from a reranker, its one score for the query."""
        cut = [_usable(text) for text in texts]
        encode = self._tokenizer.encode
        encodings = [encode(t) if query is None else encode(_usable(query), t) for t in cut]
        by_length = defaultdict[int, list[int]](list)
        for index, encoding in enumerate(encodings):
            by_length[len(encoding)].append(index)
        rows: dict[int, np.ndarray] = {}
        for length, indexes in by_length.items():
            inputs = {
                "ids": [encodings[index].ids for index in indexes],
                "types": [encodings[index].type_ids for index in indexes],
                "places": [range(length)] * len(indexes),
            }
            feed = {name: np.array(values, np.int64) for name, values in inputs.items()}
            rows.update(zip(indexes, np.asarray(self._session.run(None, feed)[0]), strict=True))
        return np.array([rows[index] for index in range(len(texts))])


def _usable(text: str) -> str:
    return text[:MAX_CHARACTERS].encode(errors="replace").decode()
