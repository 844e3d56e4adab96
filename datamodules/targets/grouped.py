"""SPARQL with its conjuncts merged (Herzig et al. 2021)."""

from collections import defaultdict
from collections.abc import Sequence

from metacomp.core.words import Words
from metacomp.datamodules.targets.form import Form
from metacomp.datamodules.targets.sparql import Conjunct, read_query, write_query


class GroupedSparql(Form):
    """`?x r M0 . ?x r M1 . ?x s M0 . ?x s M1` becomes `?x r , s M0 , M1`. The way back sorts as CFQ does."""

    trees = "sparql"

    def there(self, source: Words, target: Words) -> Sequence[str]:
        try:
            head, conjuncts = read_query(target)
        except ValueError as error:
            raise ValueError(f"the target is no SPARQL that can be grouped: {error}") from error
        objects = defaultdict(list)  # Of each subject and relation.
        for each in conjuncts:
            if not each.is_filter:
                objects[each.left, each.relation].append(each.right)
        relations = defaultdict(list)  # Of each subject and list of objects.
        for (subject, relation), rights in objects.items():
            relations[subject, " , ".join(rights)].append(relation)
        groups = [f"{subject} {' , '.join(names)} {rights}" for (subject, rights), names in relations.items()]
        return write_query(head, [*groups, *(str(each) for each in conjuncts if each.is_filter)])

    def back(self, source: Words, target: Words) -> Sequence[str]:
        head, conjuncts = read_query(target)
        return write_query(head, list(map(str, sorted(conjuncts, key=_as_first_published))))


def _as_first_published(conjunct: Conjunct) -> str:
    """CFQ was sorted while its relations still began with `ns:`."""
    if conjunct.is_filter or conjunct.relation == "a" or conjunct.relation.startswith("^"):
        return str(conjunct)
    return str(conjunct._replace(relation=f"ns:{conjunct.relation}"))
