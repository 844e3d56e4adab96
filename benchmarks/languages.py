"""Random languages, and changes to a dataset that a grammar learner must not mind."""

import random
from collections.abc import Sequence
from itertools import count

from metacomp.datamodules.example import Example

Pattern = list[str | int]
"""Words, and the numbers of slots."""


class RandomLanguage:
    """Words of two types, under levels of operators that bind ever more loosely. No source has two meanings.

    The seed also decides whether targets have brackets, whether a word's translation may be several words, and
    whether operators repeat their arguments.
    """

    def __init__(self, seed: int) -> None:
        self.rng = rng = random.Random(seed)
        self._numbers = count()
        self.bracketed, phrases, self.repeats = (rng.random() < 0.5 for _ in range(3))
        self.words = {
            kind: [(self._new("w"), [self._new("W") for _ in range(rng.randint(1, 1 + phrases))]) for _ in range(size)]
            for kind, size in (("thing", rng.randint(6, 40)), ("manner", rng.randint(3, 8)))
        }
        self.levels = [self._level(number) for number in range(1, rng.randint(3, 5))]

    def _new(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def _level(self, number: int) -> list[tuple[Pattern, Pattern, list[int | str]]]:
        """A level's rules: a source, a target, and each slot's level or type of word. All lean to one side."""
        rng, rules = self.rng, []
        leans_left = rng.random() < 0.5
        for _ in range(rng.randint(1, 3)):
            tighter, word = number - 1, self._new("op")
            outer = number if rng.random() < 0.5 else tighter  # With its own level there, the rule is recursive.
            shape: list[int | str] = rng.choice([[word, outer], [tighter, word, outer], ["manner", word, outer]])
            shape = shape[::-1] if leans_left else shape
            slots = [each for each in shape if each != word]
            numbers = count()
            source: Pattern = [word if each == word else next(numbers) for each in shape]
            rules.append((source, self._target(len(slots)), slots))
        return rules

    def _target(self, slots: int) -> Pattern:
        arguments: Pattern = list(self.rng.sample(range(slots), slots))
        if self.repeats and self.rng.random() < 0.4:
            arguments.append(arguments[0])
        if self.bracketed:
            separated = [each for argument in arguments for each in (",", argument)][1:]
            return [self._new("F"), "(", *separated, ")"]
        if len(arguments) == 1 or self.rng.random() < 0.6:
            arguments.insert(self.rng.randint(0, len(arguments)), self._new("F"))
        return arguments

    def _draw(self, level: int | str) -> tuple[list[str], list[str]]:
        if level == 0 or isinstance(level, str):
            word, translation = self.rng.choice(self.words[level or "thing"])
            return [word], translation
        if self.rng.random() < 0.5:
            return self._draw(level - 1)
        *sides, slots = self.rng.choice(self.levels[level - 1])
        children = [self._draw(slot) for slot in slots]
        source, target = (
            [word for each in pattern for word in (children[each][side] if isinstance(each, int) else [each])]
            for side, pattern in enumerate(sides)
        )
        return source, target

    def sample(self, size: int, shortest: int, longest: int) -> list[Example]:
        """Up to `size` distinct examples whose sources have so many words."""
        examples: dict[Example, None] = {}
        for _ in range(100 * size):
            source, target = self._draw(len(self.levels))
            if shortest <= len(source) <= longest and len(target) <= 200:
                examples[Example(tuple(source), tuple(target))] = None
            if len(examples) == size:
                break
        return list(examples)

    def split(self, size: int) -> tuple[list[Example], list[Example]]:
        """Train, and a test set of unseen sources that are up to twice as long."""
        train = self.sample(size, 2, 9)
        seen = set(train)
        return train, [example for example in self.sample(size + 300, 4, 18) if example not in seen][:300]


def renamed(sets: Sequence[Sequence[Example]], seed: int = 0, sources: bool = True) -> list[list[Example]]:
    """With a meaningless name for each target word, brackets too, and for each source word if `sources`."""
    rng = random.Random(seed)

    def new_names(side: str) -> dict[str, str]:
        words = sorted({word for examples in sets for example in examples for word in getattr(example, side)})
        return {word: f"{side[0]}{number}" for number, word in enumerate(rng.sample(words, len(words)))}

    of_source, of_target = new_names("source") if sources else {}, new_names("target")
    return [
        [Example(tuple(of_source.get(w, w) for w in e.source), tuple(of_target[w] for w in e.target)) for e in examples]
        for examples in sets
    ]


def reversed_sources(examples: Sequence[Example]) -> list[Example]:
    return [Example(example.source[::-1], example.target) for example in examples]


def without_brackets(examples: Sequence[Example]) -> list[Example]:
    return [Example(e.source, tuple(word for word in e.target if word not in ("(", ")"))) for e in examples]


def with_wrong_pairs(examples: Sequence[Example], share: float = 0.02, seed: int = 0) -> list[Example]:
    """Half of the wrong pairs replace the right ones, and half stand beside them."""
    rng = random.Random(seed)

    def spoilt(example: Example) -> Example:
        target, other = example.target, rng.choice(examples).target
        place = rng.randrange(len(target))
        before, after = target[:place], target[place + 1 :]
        options = [other, before + after or other, (*before, rng.choice(other), *after), target[::-1]]
        return Example(example.source, rng.choice(options))

    replaced = [spoilt(example) if rng.random() < share / 2 else example for example in examples]
    return replaced + [spoilt(example) for example in examples if rng.random() < share / 2]
