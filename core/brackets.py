"""Whether brackets balance."""

import re
from collections.abc import Iterable, Mapping, Sequence

USUAL_BRACKETS = {"(": ")", "[": "]", "{": "}"}
BRACKET = re.compile(r"[()\[\]{}]")
NEARLY_ALWAYS = 0.98


def is_balanced(symbols: Iterable[str], brackets: Mapping[str, str]) -> bool:
    """`brackets` has the closing symbol of each opening one."""
    expected = []
    for symbol in symbols:
        if symbol in brackets:
            expected.append(brackets[symbol])
        elif expected and symbol == expected[-1]:
            expected.pop()
        elif symbol in brackets.values():
            return False
    return not expected


def balanced_brackets(texts: Sequence[str]) -> dict[str, str]:
    """The usual brackets that these texts use, and nearly always balance."""
    found: dict[str, str] = {}
    for opening, closing in USUAL_BRACKETS.items():
        having = [text for text in texts if opening in text or closing in text]
        balanced = sum(is_balanced(BRACKET.findall(text), found | {opening: closing}) for text in having)
        if having and balanced >= NEARLY_ALWAYS * len(having):
            found[opening] = closing
    return found
