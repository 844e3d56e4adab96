"""Making a compositional split of a set of examples."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from metacomp.core.errors import MetacompError, suggestion
from metacomp.core.settings import Settings
from metacomp.core.words import to_words
from metacomp.datamodules.example import Example
from metacomp.datamodules.splits.holding_out import Unit, deal, hold_out_all, hold_out_at_random, unit_atoms, units_of
from metacomp.datamodules.splits.parts import compounds, tokens
from metacomp.datamodules.splits.templates import GivenTemplates, by_template
from metacomp.datamodules.targets.trees import TreeFormat, check_format_fits

Share = Annotated[float, Field(gt=0, lt=0.5)]


log = logging.getLogger(__name__)


class Splitter(Settings):
    """Holds out examples by a rule, then divides them at random between dev and test.

    Examples with one source stay together, and every held-out word occurs in train.
    """

    by: Literal["mcd", "length", "word", "template", "random"] = "mcd"
    words: str | list[str] | None = None
    side: Literal["source", "target"] = "target"
    test_share: Share = 0.1
    dev_share: Share = 0.1
    seed: NonNegativeInt = 0
    trees: TreeFormat | None = None
    tokens: Literal["words", "text", "characters"] = "words"

    def split(self, examples: Sequence[Example], templates: GivenTemplates | None = None) -> dict[str, list[Example]]:
        if (self.by == "word") != bool(self.words):
            raise MetacompError("by=word and words=... go together. Give both, as in by=word words=jump.")
        if "side" in self.model_fields_set and self.by != "length":
            log.warning("side=%s does nothing, because it is for by=length.", self.side)
        if self.trees:
            check_format_fits(examples, self.trees)
        rng = np.random.default_rng(self.seed)
        units = units_of(examples)
        size = max(2, round(len(units) * (self.test_share + self.dev_share)))
        if self.by == "mcd":
            held = self._most_divergent(units, size, rng)
        elif self.by == "template":
            held = hold_out_at_random(units, by_template(units, self.trees, templates), size, rng)
        else:
            held = self._by_rule(units, size, rng)
        if len(held) < 2:
            raise MetacompError(
                f"by={self.by} holds out {len(held)} source(s) whose words all occur in train, too few for dev and "
                "test. Try another rule, more examples, or tokens=characters."
            )
        dev_size = round(len(held) * self.dev_share / (self.dev_share + self.test_share))
        dev_size = max(1, min(dev_size, len(held) - 1))  # Neither dev nor test may be empty.
        return deal(examples, units, held, dev_size, rng)

    def _most_divergent(self, units: list[Unit], size: int, rng: np.random.Generator) -> list[int]:
        # These are slow to import, and the command's help needs this class.
        from metacomp.datamodules.splits.divergence import count_matrix
        from metacomp.datamodules.splits.mcd import most_divergent

        def unit_compounds(unit: Unit) -> Iterator[Hashable]:
            for example in unit:
                yield from compounds(example, self.trees)

        atom_counts = count_matrix(units, unit_atoms)
        compound_counts = count_matrix(units, unit_compounds)
        is_held = most_divergent(atom_counts, compound_counts, size, rng)
        return np.flatnonzero(is_held).tolist()

    def _by_rule(self, units: list[Unit], size: int, rng: np.random.Generator) -> list[int]:
        """The numbers of the units to hold out. `size` is about how many are wanted."""
        if self.by == "word":
            return hold_out_all(units, self._with_phrase(units))
        if self.by == "length":
            return hold_out_all(units, self._longest(units, size))
        return hold_out_at_random(units, [[number] for number in range(len(units))], size, rng)

    def _with_phrase(self, units: list[Unit]) -> list[int]:
        """The units whose source contains one of `words`. As in SCAN's jump split, the phrase alone stays in train."""
        given = [self.words] if isinstance(self.words, str) else self.words or []
        phrases = [" ".join(to_words(phrase)) for phrase in given]
        sources = [" ".join(unit[0].source) for unit in units]
        cut_sources = [set(tokens(unit[0], "source")) for unit in units]  # A tag is a token, as in `;PST`.
        numbers: set[int] = set()
        for phrase in phrases:
            found = {number for number, source in enumerate(sources) if f" {phrase} " in f" {source} "}
            found |= {number for number, of_unit in enumerate(cut_sources) if {phrase, f";{phrase}"} & of_unit}
            if not found:
                known = {word for unit in units for word in unit[0].source}
                hint = suggestion(phrase, known, most_listed=0)
                raise MetacompError(f"words: no source has '{phrase}'. {hint or 'Check its spelling and case.'}")
            numbers |= found
        return sorted(number for number in numbers if sources[number] not in phrases)

    def _longest(self, units: list[Unit], size: int) -> list[int]:
        """About `size` of the longest units. Units of one length stay together."""
        by_length: dict[int, list[int]] = defaultdict(list)
        for number, unit in enumerate(units):
            by_length[max(map(self._length, unit))].append(number)
        numbers: list[int] = []
        for length in sorted(by_length, reverse=True)[:-1]:  # The shortest length always stays in train.
            has_half = len(numbers) >= size / 2
            would_overshoot = len(numbers) + len(by_length[length]) / 2 > size
            if has_half and would_overshoot:
                break
            numbers += by_length[length]
        return numbers

    def _length(self, example: Example) -> int:
        return len(tokens(example, self.side) if self.tokens == "characters" else getattr(example, self.side))
