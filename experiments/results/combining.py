"""Comparisons on the same data, as one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from metacomp.core.files import digest
from metacomp.datamodules.datasets.set_names import main_set
from metacomp.experiments.results.comparisons import Comparison


def by_data(comparisons: Sequence[Comparison]) -> list[list[Comparison]]:
    """In groups that have the same training set and the same main test set."""
    groups = defaultdict(list)
    for comparison in comparisons:
        if comparison.finished:
            checksums = comparison.finished[0].result.data
            groups[checksums.get("train"), checksums.get(main_set(checksums.keys() - {"train"}))].append(comparison)
    return list(groups.values())


def combined(parts: Sequence[Comparison]) -> Comparison:
    """The methods of all the parts. A name that several have gets its part's name before it."""
    part_names = [part.name for part in parts]
    uses = Counter(method.name for part in parts for method in part.methods)
    dataset = parts[0].finished[0].config["dataset"]["name"]
    whole = Comparison(f"{dataset}, all runs", digest([part.mark for part in parts]))
    for number, part in enumerate(parts, 1):
        origin = f"{part.name} {number}" if part_names.count(part.name) > 1 else part.name
        names = {each.name: f"{origin}: {each.name}" if uses[each.name] > 1 else each.name for each in part.methods}
        whole.methods += [replace(method, name=names[method.name], own_name=method.name) for method in part.methods]
        whole.grids += [replace(grid, method=names[grid.method]) for grid in part.grids]
        whole.notes += [f"{origin}: {note}" for note in part.notes]
    return whole
