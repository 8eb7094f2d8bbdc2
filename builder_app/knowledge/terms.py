"""Text as the words that BM25 counts, each as a number."""

from __future__ import annotations

import re
import unicodedata
import zlib
from collections.abc import Iterator
from functools import lru_cache

from builder_app.lazy_numpy import np

# Thai, Lao, kana, Chinese characters and Hangul, in which spaces do not set every word apart.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Its vowel signs are not letters to `re`.
_WORD = rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)"  # Too slow to compile at import.
_ACCENTS = re.compile("[\u0300-\u036f]")
_FUNCTION_WORDS = frozenset(
    """a an the and or of to in on at by for from with as is are was were be been do does did has
    have had i me my we our you your he his she her its they their this that there s t what which
    when where why how""".split()  # noqa: SIM905
)


def terms(text: str) -> np.ndarray:
    """These numbers are stored, so a change to how they are made needs a migration."""
    return np.fromiter(map(_number, _words(text)), "<u4")


def query_terms(query: str) -> np.ndarray:
    """Drops stop words: in a small base even "on" is rare, and would outweigh meaning."""
    words = list(_words(query))
    telling = [word for word in words if word not in _FUNCTION_WORDS]
    return np.fromiter(map(_number, telling or words), "<u4")


def _words(text: str) -> Iterator[str]:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    for unspaced, word in re.findall(_WORD, unicodedata.normalize("NFC", bare)):
        if word:
            yield word
        # Each character and each pair finds any word, with no dictionary to say where words end.
        yield from unspaced
        yield from (unspaced[start : start + 2] for start in range(len(unspaced) - 1))


@lru_cache(maxsize=50_000)
def _number(word: str) -> int:
    from Stemmer import Stemmer  # An idle server needs none.

    # A stemmer may not be shared between threads, and without its cache it costs nothing to make.
    return zlib.crc32(Stemmer("english", 0).stemWord(word).encode())
