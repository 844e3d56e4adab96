import pytest
from hypothesis import given, strategies as st

from metacomp.core.words import to_words
from metacomp.datamodules.example import Example
from metacomp.datamodules.segmenters import BytePairs, Text

LETTERS = "ab\u2581<>@\u00e9"
PIECES = BytePairs.learn([Example((LETTERS, "ab", "\u2581a"), ("a\u2581b", "\u2581"))] * 5, 30)


@given(st.lists(st.text(LETTERS, min_size=1, max_size=6), max_size=5).map(tuple))
def test_bpe_gives_the_words_back_even_with_its_own_space_mark(words):
    assert PIECES.join(PIECES.split(words)) == words


@given(st.lists(st.text("aAbß\u01c5\u0130?'(_<>\u093f", min_size=1, max_size=5) | st.text(), max_size=5))
def test_text_is_given_back_as_it_was_written(words):
    words = to_words(" ".join(words))
    assert Text().join(Text().split(words)) == words


@pytest.mark.parametrize("word", ["kai", "Kai", "KAI", "kai?", '("Kai"),', "Kai's", "\u00bfKai"])
def test_a_name_is_one_token_whatever_its_case_and_punctuation(word):
    assert "kai" in Text().split((word,))


@pytest.mark.parametrize("word", ["event.start", "_from_2", "sharedWithMe", "\u0915\u093f\u0924\u093e", "..."])
def test_words_that_stay_whole(word):
    assert Text().split((word,)) == [word]


def test_marks_in_the_wrong_place_are_dropped():
    assert Text().join(["<first capital>", "\u200a?", "a", "(\u200a"]) == ("?", "a", "(")
