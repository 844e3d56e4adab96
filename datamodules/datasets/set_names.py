"""What the name of an evaluation set says about it.

A set named `x_dev` is a sample of `x` to tune on, and `x_rest` is the remainder of `x`.
"""

from collections.abc import Collection, Mapping, Set

from metacomp.core.words import Words

# Benchmarks with an in-distribution test set follow COGS in naming their generalisation set `gen`.
MAIN_SETS = ("gen", "test")


def may_select_on(name: str) -> bool:
    """Whether a setting or a checkpoint may be chosen on this evaluation set."""
    return name == "dev" or name.endswith("_dev")


def main_set(names: Collection[str]) -> str:
    """The set that methods are compared on, unless the user names another."""
    for name in MAIN_SETS:
        if name in names:
            return name
    test_sets_first = sorted(names, key=may_select_on)
    return test_sets_first[0] if test_sets_first else "test"


def sample_of(name: str) -> str:
    return f"{name}_dev"


def rest_of(name: str) -> str:
    return f"{name}_rest"


def is_part(name: str, names: Collection[str]) -> bool:
    """Whether this is the sample or the remainder of one of the other sets."""
    return any(name in (sample_of(whole), rest_of(whole)) for whole in names)


def set_title(name: str, names: Collection[str]) -> str:
    """What a table calls the set."""
    whole = name.rpartition("_")[0]
    if name == sample_of(whole) and whole in MAIN_SETS:
        return f"{whole.title()} Dev"
    if name == rest_of(whole) and sample_of(whole) in names:
        return f"{whole} without {set_title(sample_of(whole), names)}"
    return name


def mostly_shared_with(chooser: str, sources: Mapping[str, Set[Words]]) -> str | None:
    """A test set that is mostly the same as this set, so that nothing may be chosen on it."""
    for name, tested_on in sources.items():
        if may_select_on(name) or chooser == sample_of(name):  # Such a sample's overlap is declared by its name.
            continue
        shared = len(sources[chooser] & tested_on)
        if 2 * shared > len(sources[chooser]) or (name in MAIN_SETS and 2 * shared > len(tested_on)):
            return name
    return None
