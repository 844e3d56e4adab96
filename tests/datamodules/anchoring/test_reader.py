from hypothesis import given, strategies as st

from metacomp.datamodules.anchoring.reader import Reader
from metacomp.datamodules.example import Example
from metacomp.datamodules.segmenters import Characters, Segmenter


def reader_of(*pairs):
    return Reader.learn([Example.from_text(*pair) for pair in pairs], Segmenter())


words = st.lists(st.text("aB1([)],'\"?_=\u4e2d", min_size=1, max_size=5), min_size=1, max_size=5).map(tuple)


@given(st.lists(st.builds(Example, words, words), min_size=1, max_size=6), words, st.booleans())
def test_any_target_comes_back_as_it_was_written(train, new, by_character):
    reader = Reader(Reader.learn(train, Characters() if by_character else Segmenter()).model)
    for target in new, *(example.target for example in train):
        assert reader.join(reader.split_target(target)) == target


def test_sources_are_cut_where_targets_copy_them():
    reader = reader_of(("at 5pm?", "T 5 pm"), ("mail a.b now", "M a.b"))
    assert reader.split(("7am?", "c.d.")) == ["7", "am", "?", "c.d", "."]


def test_words_that_go_together_are_one_label():
    reader = reader_of(
        *((f"{verb} n{n}", f"( call {verb.upper()}.x n{n} )") for verb in ("go", "be") for n in range(9))
    )
    assert reader.split_target(("(", "call", "GO.x", "zed", ")")) == ["( call GO.x", "zed", ")"]


def test_brackets_that_are_only_copied_are_words():
    assert reader_of(("say ( hi )", "[ SAY ( hi ) ]")).lexicon.brackets == {"[": "]"}


def test_a_value_is_cut_from_its_name_and_a_label_stays_whole():
    reader = reader_of(*((f"to n{n} x", f"[IN:GO to=n{n} ]") for n in range(5)))
    assert reader.split_target(("[IN:GO", "to=O'Neil2", "]"))[-2:] == ["O'Neil2", "]"]
    assert reader.lexicon.joints == "="


def test_brackets_that_do_not_nest_are_words():
    assert reader_of(("a", ") A (")).lexicon.brackets == {}
    assert reader_of(("a", "( [ A ) ]")).lexicon.brackets == {"(": ")"}
