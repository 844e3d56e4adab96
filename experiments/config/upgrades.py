"""What has changed since the first release, so that all that it stored keeps its name and its meaning.

Classes that have moved are in `core/moved.py`.
"""

from collections.abc import Iterable
from typing import Any

from metacomp.experiments.config.composing import LEFT_UNSET, Config

# Each config key that the first release lacked, with the value that behaves as that release did.
# A key that has this value is no part of a run's identity. List every new key here, or stored runs are renamed.
ADDED_KEYS: dict[str, Any] = {
    "dataset.via": None,
    "dataset.source_tokens": None,
    "kernel.filler": True,
    "kernel.tie_seed": None,
    "parser._target_": None,
    "trainer.max_examples": None,
    "trainer.max_passes": None,
    "trainer.patience": None,
    "trainer.start_from": None,
    "metric.exact_match._target_": "metacomp.experiments.scoring.metrics.ExactMatch",
    "metric.execution._target_": "metacomp.experiments.scoring.metrics.Execution",
    "metric.bleu._target_": "metacomp.experiments.scoring.metrics.Bleu",
    "metric.bleu.tokenizer": "13a",
    "metric.tokenised_bleu._target_": "metacomp.experiments.scoring.metrics.TokenisedBleu",
    "metric.chrf._target_": "metacomp.experiments.scoring.metrics.Chrf",
}

# The first release's results do not describe their metrics.
FIRST_METRICS = {
    name: {"title": title, "scale": scale, "higher_is_better": True, "decimals": 1}
    for name, title, scale in [
        ("exact_match", "Exact match", 100),
        ("execution", "Execution", 100),
        ("tokenised_bleu", "Tokenised BLEU", 1),
        ("bleu", "BLEU", 1),
        ("chrf", "chrF", 1),
    ]
}

FIRST_KERNEL_DEFAULTS = {"tie_seed": None, "filler": True}

SCORING = 2
"""Raise it when a fault in decoding or in a metric is fixed, and say below which stored scores it touched."""


def upgrade_config(stored: Config) -> Config:
    """A stored config, with the sections that later releases expect."""
    stored = stored | {"parser": stored.get("parser", {"_target_": None})}
    if LEFT_UNSET not in stored:
        kernel = FIRST_KERNEL_DEFAULTS | stored["kernel"]
        left_unset = [key for key, default in FIRST_KERNEL_DEFAULTS.items() if kernel[key] is default]
        stored |= {"kernel": kernel, LEFT_UNSET: left_unset}
    if "unused" in stored:
        return stored
    metrics: Config = {name: {} for name in stored["evaluation"]["metrics"]}
    for key, value in ADDED_KEYS.items():
        match key.split("."):
            case ["metric", name, setting] if name in metrics:
                metrics[name][setting] = value
    # The first release told from these two settings whether a run used its kernel.
    supervised = stored["objective"]["_target_"].endswith(".Supervised")
    unused = ["kernel"] if supervised and stored["noise"].get("partners") != "kernel" else []
    return stored | {"metric": metrics, "unused": unused}


def with_defaults_of(stored: Iterable[Config], config: Config) -> Config:
    """A fresh config, with the defaults that these stored runs began with in place of today's."""
    began_with = {key: each["kernel"][key] for each in stored for key in each[LEFT_UNSET] if key in config[LEFT_UNSET]}
    return config | {"kernel": config["kernel"] | began_with}


def upgrade_result(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored result, with the entries that later releases expect."""
    sets = stored["metrics"]
    scored_by = {name for scores in sets.values() for name in scores}
    return {
        "metric_info": {name: info for name, info in FIRST_METRICS.items() if name in scored_by},
        "set_notes": {},
        "spread": "sd" if "gen_dev" in sets else "ci",  # Only COGS has that set.
        "code": None,
        "cost": None,
        "stopped_early": False,
        "scoring": 1,
    } | stored


def has_faulty_beam(result: dict[str, Any], config: Config) -> bool:
    """Version 1 of the scoring stopped a network's beam search while a better hypothesis was alive."""
    return result["scoring"] == 1 and result["checkpoint"] is not None and config["search"]["beam"] > 1


def has_faulty_execution(result: dict[str, Any]) -> bool:
    """Version 1 of the scoring changed a query's text, and ignored the order of its rows."""
    return result["scoring"] == 1 and any("targets_failing" in scores for scores in result["metrics"].values())
