"""Text as a tuple of words."""

import sys
import unicodedata

Words = tuple[str, ...]


def to_words(text: str) -> Words:
    return tuple(map(sys.intern, unicodedata.normalize("NFC", text).split()))
