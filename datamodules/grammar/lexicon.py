"""The words that have a translation of their own, and the templates that are left when they are cut out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from metacomp.core.brackets import is_balanced
from metacomp.datamodules.grammar.brackets import Brackets
from metacomp.datamodules.grammar.rules import MOST_SLOTS, Rule

LEAST_SHARE = 0.85
"""A word's translation is in at least this share of its examples."""
LEAST_REPLACED = 0.1
LONGEST_TRANSLATION = 4
EXAMPLES_FOR_A_PHRASE = 50

Lexicon = dict[str, str]


class Template(NamedTuple):
    rule: Rule
    fillers: tuple[Rule, ...]
    is_clear: bool
    """False if a word was left in, because it was not clear where its translation stands."""


def find_lexicon(examples: Sequence[Rule], brackets: Brackets) -> Lexicon:
    """With translations of one word, or of several if that leaves shorter templates."""
    having: dict[str, list[Rule]] = defaultdict(list)
    for example in examples:
        for word in dict.fromkeys(example.source):
            having[word].append(example)
    single = _translate_words(examples, having, brackets)
    phrases = {word: _widen(single[word], having[word], brackets) for word in single}
    options = [single] if phrases == single else [single, phrases]
    return min((_replaceable(examples, option) for option in options), key=lambda option: option[1])[0]


def _translate_words(examples: Sequence[Rule], having: dict[str, list[Rule]], brackets: Brackets) -> Lexicon:
    """For each word, the target word that best foretells it. Frequent words choose first, and claim their choice."""
    target_counts = Counter(word for example in examples for word in set(example.target))
    lexicon: Lexicon = {}
    for word in sorted(having, key=lambda word: (-len(having[word]), word)):
        own = having[word]
        together = Counter(each for example in own for each in set(example.target))
        least = LEAST_SHARE * len(own)
        candidates = [each for each in sorted(together) if together[each] >= least and is_balanced(each, brackets)]
        claimed = Counter(each for example in own for each in {lexicon.get(other) for other in example.source})
        merits = {each: (together[each] - claimed[each] / 2) / target_counts[each] for each in candidates}
        if merits:
            lexicon[word] = max(merits, key=merits.__getitem__)
    return lexicon


def _widen(translation: str, own: Sequence[Rule], brackets: Brackets) -> str:
    """Add the neighbours that the translation always has beside it. That takes a few examples to tell."""
    targets = [example.target for example in own[:: max(1, len(own) // EXAMPLES_FOR_A_PHRASE)]]
    if len(targets) < 3:
        return translation
    while len(translation) < LONGEST_TRANSLATION:
        size = len(translation) + 1
        pieces = ({target[i : i + size] for i in range(len(target) - size + 1)} for target in targets)
        wider = Counter(piece for each in pieces for piece in each if translation in piece)
        options = [piece for piece in sorted(wider) if is_balanced(piece, brackets)]
        best = max(options, key=wider.__getitem__, default=None)
        if best is None or wider[best] < LEAST_SHARE * len(targets):
            break
        translation = best
    return translation


def _replaceable(examples: Sequence[Rule], lexicon: Lexicon) -> tuple[Lexicon, int]:
    """The words that another word can stand in for, and the length of all the templates."""
    fillers: dict[tuple[Rule, int], Counter[Rule]] = defaultdict(Counter)
    templates = set()
    for example in examples:
        template = cut_template(example, lexicon)
        templates.add(template.rule)
        for slot, filler in enumerate(template.fillers):
            fillers[template.rule, slot][filler] += 1
    shared: Counter[Rule] = Counter()  # A word's occurrences in templates that other examples have too.
    replaced: dict[Rule, float] = defaultdict(float)  # How many of those others have another translation there.
    for counts in fillers.values():
        total = counts.total()
        by_translation: Counter[str] = Counter()
        for filler, count in counts.items():
            by_translation[filler.target] += count
        for filler, count in counts.items() if total > 1 else []:
            shared[filler] += count
            replaced[filler] += count * (total - by_translation[filler.target]) / (total - 1)
    kept = sorted(filler for filler in shared if replaced[filler] >= LEAST_REPLACED * shared[filler])
    return dict(kept), sum(len(rule.source) + len(rule.target) for rule in templates)


def cut_template(example: Rule, lexicon: Lexicon) -> Template:
    """Put a slot for each word of the lexicon, and for every occurrence of its translation."""
    source, target = example
    words = [word for word in source if word in lexicon and lexicon[word] in target]
    translations = [lexicon[word] for word in words]
    clear = [word for word in words if translations.count(lexicon[word]) == 1][:MOST_SLOTS]
    for word in sorted(clear, key=lambda word: -len(lexicon[word])):
        target = target.replace(lexicon[word], chr(clear.index(word)))
    slots = {ord(word): number for number, word in enumerate(clear)}
    if not all(chr(number) in target for number in slots.values()):  # One translation lay within another.
        return Template(example, (), is_clear=False)
    fillers = tuple(Rule(word, lexicon[word]) for word in clear)
    return Template(Rule(source.translate(slots), target), fillers, is_clear=len(clear) == len(words))
