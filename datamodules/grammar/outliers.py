"""Setting aside the examples that contradict far better supported rules. They are most likely mislabelled."""

from collections import Counter
from collections.abc import Sequence

from metacomp.datamodules.grammar.chart import NONE
from metacomp.datamodules.grammar.model import RuleModel, count_links
from metacomp.datamodules.grammar.rules import Derivation, Rule, is_slot

FAR_MORE = 10
"""How many times as often a rule must be used, to overrule another."""


def without_outliers(
    derivations: dict[Rule, Derivation], examples: Sequence[Rule], alphabet_size: int
) -> dict[Rule, Derivation]:
    """An example that needs a rare rule for common words is parsed again without it, the rarest rules first."""
    word_counts = Counter(word for example in examples for word in example.source)
    derivations = dict(derivations)
    links = count_links(derivations.values())
    rare = 1
    while rare * FAR_MORE**2 <= len(derivations):
        model = RuleModel(+links, alphabet_size)
        doubtful = {
            rule
            for rule, uses in model.uses.items()
            if uses <= rare and all(is_slot(word) or word_counts[word] >= FAR_MORE * rare for word in rule.source)
        }
        if doubtful:
            scores = model.scores.copy()
            scores[:, [model.rule_numbers[rule] for rule in doubtful]] = NONE
            for example, derivation in list(derivations.items()):
                parse = None if doubtful.isdisjoint(derivation.rules()) else model.parse(example.source, scores)
                if parse and _overrules(parse.derivation, derivation, model, doubtful):
                    links.subtract(count_links([derivations.pop(example)]))
                    if parse.derivation.gives(example.target):
                        derivations[example] = parse.derivation
                        links.update(count_links([parse.derivation]))
        rare *= 4
    return derivations


def _overrules(new: Derivation, old: Derivation, model: RuleModel, doubtful: set[Rule]) -> bool:
    old_rules = set(old.rules())
    least_uses = FAR_MORE * min(model.uses[rule] for rule in old_rules & doubtful)
    return all(model.uses[rule] >= least_uses or rule in old_rules or not rule.slots for rule in new.rules())
