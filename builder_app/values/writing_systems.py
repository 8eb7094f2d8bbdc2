"""Writing systems in which spaces do not show where a word ends."""

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Myanmar, Khmer, kana and Chinese characters, as ranges for a character class.

Cascades' stored weights depend on it. The search indexes store words that their own ranges cut.
"""
