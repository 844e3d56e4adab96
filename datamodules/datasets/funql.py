"""GeoQuery in FunQL (Kate, Wong & Mooney 2005), as Shaw et al. 2021 prepare it, with their and Qiu et al.'s splits."""

import json
import re
from collections.abc import Iterator
from typing import Literal
from xml.etree import ElementTree

from metacomp.core.trees import Tree
from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus, Example

QUESTIONS = 880
KINDS = ("capital", "city", "lake", "major", "mountain", "place", "river", "state")
"""`city(all)` is the kind itself, and `city(x)` its intersection with x."""
NAMED_FUNCTIONS = {"largest_one": 1, "smallest_one": 1, "most": 2, "fewest": 2}
"""How many of the functions nested in each are really its arguments."""
ENTITY = re.compile(r"\w+id\([^()]*\)")
NAMES_OF_THE_USA = ("america", "continental us", "united states", "us", "usa", "country")


class GeoQueryFunql(Dataset):
    split: Literal[
        "nqg_standard",
        "nqg_template_1",
        "nqg_tmcd_1",
        "nqg_length_1",
        "csl_template_1",
        "csl_template_2",
        "csl_template_3",
        "csl_tmcd_1",
        "csl_tmcd_2",
        "csl_tmcd_3",
        "csl_length",
    ]

    def read(self, store: BenchmarkStore) -> Corpus:
        examples = all_examples(store)
        numbers = json.loads(store.read(f"geoquery_funql/{self.split}.json"))
        sets = {name: [examples[int(n)] for n in numbers[name]] for name in ("train", "dev", "test") if name in numbers}
        return Corpus(sets.pop("train"), sets)


def all_examples(store: BenchmarkStore) -> list[Example]:
    facts = store.read("geoquery_funql/geobase").decode("latin-1")
    states = {short: name for name, short in re.findall(r"^(?:state|city)\('([^']+)', ?'(\w+)'", facts, re.MULTILINE)}
    examples = []
    for element in ElementTree.fromstring(store.read("geoquery_funql/geoquery_multilingual.xml"))[:QUESTIONS]:
        question = element.findtext("nl[@lang='en']", "").lower()
        query = element.findtext("mrl[@lang='geo-funql']", "").strip()
        question = " ".join(re.sub(r"[^\w\s]", "", question.replace(" 's", "s")).split())
        question, query = _hide_entities(question, query, states)
        examples.append(Example.from_text(question, _write(_normalise(_parse(query)))))
    return examples


def _hide_entities(question: str, query: str, states: dict[str, str]) -> tuple[str, str]:
    """Each entity that the question names becomes m0, m1 and so on, on both sides, the longest first."""
    named = [(name, entity) for entity in ENTITY.findall(query) for name in _names(entity, states)]
    hidden = 0
    for name, entity in sorted(named, key=lambda pair: (-len(pair[1]), -len(pair[0]))):
        pattern = rf"\b{re.escape(name)}\b"
        if entity in query and re.search(pattern, question):
            question = re.sub(pattern, f"m{hidden}", question)
            query = query.replace(entity, f"m{hidden}")
            hidden += 1
    return question, query


def _names(entity: str, states: dict[str, str]) -> Iterator[str]:
    if entity.startswith("countryid"):
        yield from NAMES_OF_THE_USA
        return
    name, *state = re.findall(r"'([^']*)'", entity)
    yield from [f"{name} {states[state[0]]}", f"{name} {state[0]}"] if state else [name]


def _parse(query: str) -> Tree:
    stack: list[tuple[str, list[Tree]]] = [("", [])]
    for name, opens, closes in re.findall(r"([^(),]+)(\(?)|(\))", query):
        if closes:
            label, children = stack.pop()
            stack[-1][1].append(Tree(label, tuple(children)))
        elif opens:
            stack.append((name.strip(), []))
        else:
            stack[-1][1].append(Tree(name.strip()))
    return stack[0][1][0]


def _normalise(tree: Tree) -> Tree:
    """Write out the intersections and the arguments that FunQL leaves implicit."""
    if tree.label in KINDS:
        [child] = tree.children
        return Tree(tree.label) if child.label == "all" else Tree("intersection", (Tree(tree.label), _normalise(child)))
    named, children = [], tree.children
    for _ in range(NAMED_FUNCTIONS.get(tree.label, 0)):
        named.append(Tree(children[0].label))
        children = children[0].children
    return Tree(tree.label, (*named, *map(_normalise, children)))


def _write(tree: Tree) -> str:
    return f"{tree.label} ( {' , '.join(map(_write, tree.children))} )" if tree.children else tree.label
