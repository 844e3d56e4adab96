"""The lexicon swap (Akyürek & Andreas 2023): exchange two words of one type everywhere, with their translations."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from pydantic import PositiveInt

from metacomp.datamodules.augment.base import Augmenter
from metacomp.datamodules.example import Example
from metacomp.datamodules.grammar.brackets import find_brackets
from metacomp.datamodules.grammar.lexicon import cut_template, find_lexicon
from metacomp.datamodules.grammar.rules import Alphabet, Rule

SWAPS_FOR_AN_EXAMPLE = 2
ATTEMPTS_FOR_A_SWAP = 20


class LexiconSwap(Augmenter):
    """Two words have one type if they fill the same slot of a template: an example with its lexicon words cut out."""

    count: PositiveInt | None = None
    """None: two for each distinct training pair."""

    def generate(self, examples: Sequence[Example]) -> list[Example]:
        distinct = sorted({(example.source, example.target) for example in examples})
        sources, targets = (Alphabet.learn(side) for side in zip(*distinct, strict=True))
        pairs = [Rule(sources.encode(source), targets.encode(target)) for source, target in distinct]
        lexicon = find_lexicon(pairs, find_brackets([pair.target for pair in pairs]))

        fillers: dict[tuple[Rule, int], set[str]] = defaultdict(set)
        for pair in pairs:
            template = cut_template(pair, lexicon)
            for slot, filler in enumerate(template.fillers):
                fillers[template.rule, slot].add(filler.source)

        @cache
        def of_its_type(word: str) -> list[str]:
            others = set().union(*(words for words in fillers.values() if word in words))
            return sorted(other for other in others if lexicon[other] != lexicon[word])

        rng, wanted = random.Random(self.seed), self.count or SWAPS_FOR_AN_EXAMPLE * len(pairs)
        known = {pair.source for pair in pairs}
        new: dict[str, str] = {}
        for _ in range(ATTEMPTS_FOR_A_SWAP * wanted):
            if len(new) == wanted:
                break
            source, target = rng.choice(pairs)
            words = [word for word in source if word in lexicon and lexicon[word] in target and of_its_type(word)]
            if not words:
                continue
            word = rng.choice(words)
            other = rng.choice(of_its_type(word))
            translations = lexicon[word], lexicon[other]
            has_synonym = any(lexicon.get(each) in translations for each in source if each not in (word, other))
            # A translation that stands without its word has another cause, which the swap would leave behind.
            if not has_synonym and (other in source) == (lexicon[other] in target):
                swapped = _exchange(source, word, other)
                if swapped not in known:
                    new.setdefault(swapped, _exchange(target, *translations))
        return [Example(sources.decode(source), targets.decode(target)) for source, target in new.items()]


def _exchange(text: str, first: str, second: str) -> str:
    pattern = "|".join(map(re.escape, sorted([first, second], key=len, reverse=True)))
    return re.sub(pattern, lambda match: second if match[0] == first else first, text)
