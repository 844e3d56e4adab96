"""From examples to a derivation for each, with as short a set of rules as can be found."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from metacomp.core.progress import progress
from metacomp.datamodules.grammar.brackets import Brackets
from metacomp.datamodules.grammar.deriving import derive
from metacomp.datamodules.grammar.lexicon import Lexicon, Template, cut_template, find_lexicon
from metacomp.datamodules.grammar.model import RuleModel, count_links
from metacomp.datamodules.grammar.operators import count_lookalikes
from metacomp.datamodules.grammar.outliers import without_outliers
from metacomp.datamodules.grammar.rules import Derivation, Rule, is_slot
from metacomp.datamodules.grammar.shortening import RuleSet
from metacomp.datamodules.grammar.splits import splits_of

ROUNDS = 4
TEMPLATES_IN_A_ROUND = 500
TRANSLATIONS_TRIED = 5
LONGEST_TEMPLATE = 30
LONGEST_TEMPLATE_TARGET = 200
MOST_RULES_WITH_SLOTS = 400
"""Past this the rules are mostly whole examples, and another round would only add more."""

SETTLED_SHARE = 0.8
SETTLED_USES = 20
"""Once this share of the examples has a derivation, rules with this many uses no longer change."""
CONSISTENCY_PASSES = 3
CHECKED_EXAMPLES = 1_500
GOOD_ENOUGH = 0.995
TRIAL_EXAMPLES = 3_000
MOST_SPLITS = 400_000
"""A bound on the search for rules, of about 15 seconds. Regular data needs far fewer: COGS takes 152,000."""
LOOKALIKES = (1, 2, 4, 8)
"""Each trial keeps in the lexicon only the words with so many look-alikes."""

Derivations = dict[Rule, Derivation]
"""By example."""


class Induced(NamedTuple):
    derivations: Derivations
    outliers: int
    """The examples that were set aside for contradicting the rest."""
    accuracy: float
    """On the examples that are kept: see `_accuracy`. It only serves to choose among grammars."""
    work: int


def induce(examples: Sequence[Rule], brackets: Brackets, alphabet_size: int) -> Induced:
    """First with the whole lexicon. If that falls short, see whether operators should be kept out of it."""
    lexicon = find_lexicon(examples, brackets)
    induced = _induce_with(lexicon, examples, brackets, alphabet_size)
    if induced.accuracy >= GOOD_ENOUGH:
        return induced

    sample = evenly(examples, TRIAL_EXAMPLES)
    lookalikes = count_lookalikes(sample, lexicon)
    tried, best, best_lexicon, work = [lexicon], induced, lexicon, induced.work
    for fewest in LOOKALIKES:
        smaller = {word: translation for word, translation in lexicon.items() if lookalikes.get(word, fewest) >= fewest}
        if smaller not in tried and best.accuracy < GOOD_ENOUGH and work + induced.work < MOST_SPLITS:
            tried.append(smaller)
            trial = _induce_with(smaller, sample, brackets, alphabet_size, f"Trying lexicon {len(tried)}")
            work += trial.work
            if trial.accuracy > best.accuracy:
                best, best_lexicon = trial, smaller
    if best is induced or len(sample) == len(examples):
        return best
    return _induce_with(best_lexicon, examples, brackets, alphabet_size, "Inducing rules with the best lexicon")


def _induce_with(
    lexicon: Lexicon, examples: Sequence[Rule], brackets: Brackets, alphabet_size: int, title: str = "Inducing rules"
) -> Induced:
    """Each round makes rules of some templates, and then parses the examples that are left.

    So the costly search for rules has a bound, and only parsing grows with the number of examples.
    """
    templates = {example: cut_template(example, lexicon) for example in examples}
    rules = RuleSet(brackets)
    for word, translation in lexicon.items():
        rules.add(Rule(word, translation))

    derivations: Derivations = {}
    with progress(title, len(examples)) as advance:
        for round_number in range(ROUNDS):
            left = {example: template for example, template in templates.items() if example not in derivations}
            chosen = _choose_templates(list(left.values()), only_the_best=round_number == 0)
            if not chosen or sum(len(rule.source) > 1 for rule in rules.rules) > MOST_RULES_WITH_SLOTS:
                break
            uses = _count_uses(derivations)
            if len(derivations) >= SETTLED_SHARE * len(examples):  # What is left may be wrong, and must not undo it.
                for rule in [rule for rule in uses if uses[rule] >= SETTLED_USES and rule in rules.rules]:
                    rules.settle(rule)
            _learn(rules, chosen, uses)
            derivations = _update(derivations, left, rules)
            rules.drop_redundant(_count_uses(derivations))
            derivations = _update(derivations, {}, rules)
            derivations |= _parse_all(
                [example for example in left if example not in derivations], derivations, alphabet_size
            )
            advance(len(derivations) - (len(examples) - len(left)))

    kept = _made_consistent(without_outliers(derivations, examples, alphabet_size), alphabet_size)
    outliers = len(derivations) - len(kept)
    fit = _accuracy(kept, alphabet_size) * len(kept) / (len(examples) - outliers)
    return Induced(kept, outliers, fit, rules.splits_made)


def _parse_all(examples: Sequence[Rule], derivations: Derivations, alphabet_size: int) -> Derivations:
    """The examples that the model of these derivations gets right, each with its parse."""
    model = RuleModel(count_links(derivations.values()), alphabet_size)
    parses = {example: model.parse(example.source) for example in examples}
    return {e: parse.derivation for e, parse in parses.items() if parse and parse.derivation.gives(e.target)}


def _made_consistent(derivations: Derivations, alphabet_size: int) -> Derivations:
    """Where two derivations give the same target, let all examples take the likelier. A mixture blurs the slots."""
    for _ in range(CONSISTENCY_PASSES):
        sample = evenly(list(derivations), CHECKED_EXAMPLES)
        parses = _parse_all(sample, derivations, alphabet_size)
        if all(parse == derivations[example] for example, parse in parses.items()):
            break
        derivations = derivations | _parse_all(list(derivations), derivations, alphabet_size)
    return derivations


def _accuracy(derivations: Derivations, alphabet_size: int) -> float:
    """The share that parse to their targets, and that need no rule of their own other than a word's."""
    sample = evenly(list(derivations), CHECKED_EXAMPLES)
    model = RuleModel(count_links(derivations.values()), alphabet_size).refuted_by(e.source for e in sample)
    right = 0
    for example in sample:
        parse, own = model.parse(example.source), Counter(derivations[example].rules())
        shared = all(len(rule.source) == 1 or model.uses[rule] > own[rule] for rule in own)
        right += shared and parse is not None and parse.derivation.gives(example.target)
    return right / max(1, len(sample))


def evenly(examples: Sequence[Rule], most: int) -> list[Rule]:
    """A sample that is the same for the same examples."""
    return list(examples) if len(examples) <= most else random.Random(0).sample(examples, most)


def _choose_templates(templates: Sequence[Template], only_the_best: bool) -> list[Rule]:
    """The clear ones first, then the frequent ones, then the short ones."""
    counts: dict[Rule, int] = defaultdict(int)
    is_clear = {}
    for template in templates:
        if len(template.rule.source) <= LONGEST_TEMPLATE and len(template.rule.target) <= LONGEST_TEMPLATE_TARGET:
            counts[template.rule] += 1
            is_clear[template.rule] = template.is_clear
    ranked = sorted(counts, key=lambda rule: (not is_clear[rule], -counts[rule], len(rule.source), rule))
    if only_the_best:  # A wrong example seldom shares its template, and an unclear one may parse later.
        clear = [rule for rule in ranked if is_clear[rule]]
        clear_and_shared = [rule for rule in clear if counts[rule] > 1]
        for best in (clear_and_shared, clear):
            if 4 * sum(counts[rule] for rule in best) > len(templates):
                return best[:TEMPLATES_IN_A_ROUND]
    return ranked[:TEMPLATES_IN_A_ROUND]


def _learn(rules: RuleSet, templates: Sequence[Rule], uses: Counter[Rule]) -> None:
    known = list(rules.rules)
    known_words = {word for rule in known for word in rule.source}
    for template in templates:
        if template in rules or rules.splits_made > MOST_SPLITS / 2:  # Shortening them makes about as many again.
            continue
        if len(template.source) == 1 and is_slot(template.source):
            if template.target == template.source:  # A word of the lexicon, standing alone.
                rules.replace(template, Derivation(template))
        elif uses and (derivation := derive(template, known, uses)):
            rules.replace(template, derivation)
        elif not (uses and _learn_word(rules, template, known, known_words, uses)):
            rules.add(template)
    rules.shorten()


def _learn_word(rules: RuleSet, template: Rule, known: list[Rule], known_words: set[str], uses: Counter[Rule]) -> bool:
    """If a template has one new word, look for a translation of it that makes the rest follow from the rules."""
    new_words = [word for word in template.source if not is_slot(word) and word not in known_words]
    if len(new_words) != 1:
        return False
    splits = [split for split in splits_of(template, rules.brackets) if split.child.source == new_words[0]]
    known_targets = {word for rule in known if rule.slots for word in rule.target}
    for split in [split for split in splits if known_targets.isdisjoint(split.child.target)][:TRANSLATIONS_TRIED]:
        if derivation := derive(split.parent, known, uses):
            if split.parent not in rules:
                rules.replace(split.parent, derivation)
            rules.add(split.child)
            rules.replace(template, split.derivation())
            return True
    return False


def _update(derivations: Derivations, templates: dict[Rule, Template], rules: RuleSet) -> Derivations:
    """Rewrite derivations in the present rules, and add those of the examples whose templates are now known."""

    def rewrite(derivation: Derivation) -> Derivation:
        return rules.expand(derivation.rule, map(rewrite, derivation.children))

    updated = {example: rewrite(derivation) for example, derivation in derivations.items()}
    for example, template in templates.items():
        if example not in updated and template.rule in rules:
            updated[example] = rules.expand(template.rule, map(Derivation, template.fillers))
    return updated


def _count_uses(derivations: Derivations) -> Counter[Rule]:
    return Counter(rule for derivation in derivations.values() for rule in derivation.rules())
