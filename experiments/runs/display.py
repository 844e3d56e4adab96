"""What the terminal shows of a run."""

import logging
from collections.abc import Mapping
from typing import Any

from metacomp.datamodules.summary import SetSummary
from metacomp.experiments.config.arguments import shell_word
from metacomp.experiments.console import errors, print_table, results
from metacomp.experiments.runs.folder import RunFolder

# A metric's title, and what turns it into a number from 0 to 100.
METRICS = {
    "exact_match": ("Exact match", 100),
    "execution": ("Execution", 100),
    "tokenised_bleu": ("Tokenised BLEU", 1),
    "bleu": ("BLEU", 1),
    "chrf": ("chrF", 1),
}
SAMPLES = 2

log = logging.getLogger(__name__)


def data_summary(sets: Mapping[str, SetSummary]) -> None:
    header = ["Set", "Examples", "Source tokens\nmean, most", "Target tokens\nmean, most", "Unseen %\nsource, target"]
    rows = [
        [
            name,
            f"{summary.examples:,}",
            *(f"{mean:.1f}, {most}" for mean, most in zip(summary.mean_lengths, summary.longest, strict=True)),
            ", ".join(f"{100 * share:.1f}" for share in summary.unseen),
            f"{summary.duplicates:,}",
            "" if summary.in_train is None else f"{summary.in_train:,}",
        ]
        for name, summary in sets.items()
    ]
    print_table([*header, "Duplicates", "Also in\ntrain"], rows, to=errors)
    for name, summary in sets.items():
        if summary.in_train:
            log.warning("%d of the %d sources of %s are also in train.", summary.in_train, summary.examples, name)


def scores(metrics: Mapping[str, Any], roles: Mapping[str, str]) -> None:
    names = [name for name in METRICS if any(name in of_set for of_set in metrics.values())]

    def row(label: str, values: Mapping[str, Any]) -> list[str]:
        numbers = [f"{values[name] * METRICS[name][1]:.1f}" if name in values else "" for name in names]
        return [label, f"{values['examples']:,}", *numbers]

    rows = []
    for name, values in metrics.items():
        rows.append(row(f"{name} ({roles[name]})" if name in roles else name, values))
        if name not in ("gen_dev", "gen_rest"):  # Their cases are gen's.
            parts = [*values.get("groups", {}).items(), *values.get("cases", {}).items()]
            rows += [row(f"  {part or '(no case)'}", numbers) for part, numbers in parts[:50]]
    print_table(["Set", "Examples", *(METRICS[name][0] + " %" * (METRICS[name][1] == 100) for name in names)], rows)
    signatures = {name: text for values in metrics.values() for name, text in values.get("signatures", {}).items()}
    for name, signature in signatures.items():
        results.print(f"{METRICS[name][0]}: {signature}")


def roles(dataset: Mapping[str, Any]) -> dict[str, str]:
    """What a benchmark's sets measure."""
    name, familiar, novel = dataset["name"], "in-distribution", "generalisation"
    if name.startswith("cogs"):
        return {"dev": familiar, "test": familiar, "gen": novel, "gen_rest": "gen without gen_dev"}
    if name.startswith("scan_"):
        return {"dev": novel if "mcd" in name else familiar, "test": familiar if "simple" in name else novel}
    return {}


def finished_run(folder: RunFolder) -> None:
    result, config = folder.result(), folder.config()
    assert result and config
    scores(result["metrics"], roles(config["dataset"]))
    for name in [name for name in ("dev", "test", "gen") if name in result["metrics"]][-2:]:
        pairs = folder.predictions(name)
        pairs = [pair for pair in pairs if len(pair[0].target) <= 12] or pairs
        for example, guess in pairs[len(pairs) // (2 * SAMPLES) :: max(1, len(pairs) // SAMPLES)][:SAMPLES]:
            source, target, _ = example.texts()
            results.print(f"{name}: {source}\n  {'right ' if guess == target else 'wrong '} {guess[:300]}")
            if guess != target:
                results.print(f"  wanted {target}")
    results.print(f"\nThe run is in {folder.path}: result.json, predictions/, metrics.csv, checkpoints/")
    results.print(f"To use it: metacomp predict {shell_word('run', folder.path)} < sentences.txt")
