from datetime import timedelta

import pytest

from builder_app.ui.words import ago, matches


@pytest.mark.parametrize(
    ("query", "text", "is_found"),
    [
        ("", "Anything", True),
        ("triage SUPPORT", "Support triage", True),
        ("support billing", "Support triage", False),
        ("確認　請求", "請求書の確認", True),
        ("ﾃｽﾄ", "テスト", True),
        ("cafe\u0301", "Café", True),
        (".*", "Anything", False),
    ],
)
def test_search(query, text, is_found):
    assert matches(query, text) is is_found


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(-5, "just now"), (59, "just now"), (60, "1 minute ago"), (200_000, "2 days ago")],
)
def test_ages(seconds, words):
    assert ago(timedelta(seconds=seconds)) == words
