"""CFQ, TOPv2, Okapi, ATIS, Overnight and text-to-SQL: their published sizes, and that their trees can be read."""

import re

import pytest

from metacomp.core.errors import MetacompError
from metacomp.datamodules.splits.templates import by_template
from metacomp.datamodules.targets.trees import check_format_fits, is_tree, target_tree
from metacomp.experiments.config.composing import resolve
from metacomp.experiments.config.data_settings import DataSettings


def dataset(words):
    name, *settings = words.split()
    return DataSettings.of(resolve([f"dataset={name}", *(f"dataset.{word}" for word in settings)])).dataset


@pytest.mark.parametrize(
    ("words", "sizes"),
    [
        ("cfq_mcd1", [95_743, 11_968, 11_968]),
        ("topv2 domain=all", [124_597, 17_160, 38_785]),
        ("topv2 domain=weather samples=25", [176, 147, 5_682]),
        ("okapi domain=calendar", [1_145, 200, 1_061]),
        ("okapi domain=document", [2_328, 412, 514]),
        ("okapi domain=email", [2_343, 200, 991]),
        ("atis_funql", [4_017, 942, 331]),
        ("atis_funql split=standard", [4_465, 497, 448]),
        ("overnight", [669, 168]),
        ("overnight split=template_0", [582, 255]),
        ("text2sql domain=atis", [4_812, 121, 347]),
        ("text2sql domain=scholar", [408, 94, 315]),
        ("text2sql domain=advising", [2_040, 515, 1_832]),
    ],
)
def test_sizes_and_trees(store, words, sizes):
    chosen = dataset(words)
    corpus = chosen.read(store)
    assert [len(corpus.train), *map(len, corpus.evaluation.values())] == sizes
    check_format_fits(corpus.train, chosen.trees)
    assert all(is_tree(example, chosen.trees) for example in corpus.evaluation["test"][::25])


def test_values_or_their_names(store):
    def names_in(words, side):
        train = dataset(f"text2sql domain=advising split=question {words}").read(store).train
        return [set(re.findall(r"\b[a-z_]+\d\b", " ".join(getattr(example, side)))) for example in train]

    assert not any(names_in("values=true", "target"))
    in_questions, in_queries = names_in("values=false", "source"), names_in("values=false", "target")
    assert any(in_queries)
    assert all(map(set.issubset, in_queries, in_questions))


def test_one_skeleton_of_top_is_one_template(store):
    examples = dataset("topv2 domain=reminder samples=500").read(store).train
    groups = by_template([[example] for example in examples], "sexpr")
    skeletons = [tuple(word for word in each.target if word[0] in "[]") for each in examples]
    assert len(groups) == len(set(skeletons))


def test_samples_of_a_domain_that_has_none():
    with pytest.raises(MetacompError, match="only reminder and weather"):
        dataset("topv2 domain=alarm samples=25")


def test_grouping_restores_every_target_of_cfq(store):
    chosen = dataset("cfq_mcd1 via=grouped_sparql")
    corpus = chosen.read(store)
    targets = {example.target for examples in (corpus.train, *corpus.evaluation.values()) for example in examples}
    assert all(chosen.via.restore((), chosen.via.there((), target)) == target for target in targets)


def test_every_target_of_atis_is_a_tree_that_holds_its_words(store):
    corpus = dataset("atis_funql").read(store)
    for example in [*corpus.train, *corpus.evaluation["dev"], *corpus.evaluation["test"]]:
        labels = [node.label for node in target_tree(example, "prefix").nodes()]
        assert sorted(labels) == sorted(word for word in example.target if word not in "()")


def test_okapis_documents_are_scored_in_any_order():
    assert resolve(["dataset=okapi", "dataset.domain=document"])["evaluation"]["metrics"][0] == "unordered_match"
    assert resolve(["dataset=okapi"])["evaluation"]["metrics"][0] == "exact_match"
