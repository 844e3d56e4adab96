"""What has changed since the first release, so that all that it stored keeps its name and its meaning.

Classes that have moved are in `core/moved.py`.
"""

from typing import Any

from metacomp.experiments.config.composing import Config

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


def upgrade_config(stored: Config) -> Config:
    """A stored config, with the sections that later releases expect."""
    stored = stored | {"parser": stored.get("parser", {"_target_": None})}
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
    } | stored
