"""Telling from the curves of MAML runs that their inner step did next to nothing."""

from collections.abc import Iterable
from statistics import median

from metacomp.experiments.runs.folder import RunFolder

LEAST_INNER_EFFECT = 0.02


def only_joint_warning(subject: str, folders: Iterable[RunFolder]) -> str | None:
    """None if the inner step has an effect, or if the runs logged none. `subject` names the runs."""
    effects = [row["inner_effect"] for folder in folders for row in folder.curves() if "inner_effect" in row]
    if not effects or median(effects) >= LEAST_INNER_EFFECT:
        return None
    return (
        f"The inner step changed the gradient by only {100 * median(effects):.2g}% (the median inner_effect), "
        f"so {subject} is nearly objective=joint. Try a larger objective.inner_lr."
    )
