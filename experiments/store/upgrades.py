"""All that it takes to open what earlier releases stored. A file is upgraded once, as it is read, and never on disk."""

from collections.abc import Callable, Iterable
from typing import Any

from metacomp.core.code import CodeVersions, is_ours
from metacomp.experiments.config.building import parts
from metacomp.experiments.config.keys import LEFT_UNSET, Config

Stored = dict[str, Any]
"""A JSON file as it was written."""

# The path by which runs were first stored, and the path today.
MOVED_CLASSES = {
    "metacomp.datamodules.cogs.Cogs": "metacomp.datamodules.datasets.cogs.Cogs",
    "metacomp.datamodules.cogs.CogsFolder": "metacomp.datamodules.datasets.cogs.CogsFolder",
    "metacomp.datamodules.files.Files": "metacomp.datamodules.datasets.files.Files",
    "metacomp.datamodules.geoquery.GeoQuery": "metacomp.datamodules.datasets.geoquery.GeoQuery",
    "metacomp.datamodules.scan.Scan": "metacomp.datamodules.datasets.scan.Scan",
    "metacomp.datamodules.translation.FairseqFolder": "metacomp.datamodules.datasets.translation.FairseqFolder",
    "metacomp.datamodules.translation.Multi30k": "metacomp.datamodules.datasets.translation.Multi30k",
    "metacomp.datamodules.geca.Augmentation": "metacomp.datamodules.augment.base.Augmenter",
    "metacomp.datamodules.geca.Geca": "metacomp.datamodules.augment.geca.Geca",
    "metacomp.datamodules.noise.Noise": "metacomp.datamodules.batching.noise.Noise",
    "metacomp.datamodules.noise.SeqMix": "metacomp.datamodules.batching.noise.SeqMix",
    "metacomp.datamodules.noise.SwitchOut": "metacomp.datamodules.batching.noise.SwitchOut",
    "metacomp.datamodules.noise.WordDrop": "metacomp.datamodules.batching.noise.WordDrop",
    "metacomp.experiments.runs.outside.OutsideSystem": "metacomp.experiments.run.outside.OutsideSystem",
}
FIRST_PATHS = {today: first for first, today in MOVED_CLASSES.items()}

VARIABLE_FREE = "metacomp.datamodules.targets.variable_free.VariableFree"
"""It was first stored as `dataset.via: variable_free`."""

# Each config key that the first release lacked, with the value that behaves as that release did.
# A key that has this value is no part of a run's identity. List every new key here, or stored runs are renamed.
ADDED_KEYS: dict[str, Any] = {
    "dataset.via": None,
    "dataset.source_tokens": None,
    "kernel.filler": True,
    "kernel.tie_seed": None,
    "model.count_floor": 3e-4,
    "model.lora_rank": None,
    "model.order_weight": 2.0,
    "model.revision": None,
    "parser._target_": None,
    "search.constraint": None,
    "sampler._target_": "metacomp.datamodules.batching.sampler.Sampler",
    "trainer.callbacks": {},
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

# Nor do they state their cost. These are the passes of one example, by objective or by MAML's gradient.
FIRST_PASSES = {"Supervised": 3, "Joint": 6, "exact": 12, "finite_difference": 9, "first_order": 6}

FIRST_KERNEL_DEFAULTS = {"tie_seed": None, "filler": True}

SCORING = 2
"""Raise it when a fault in decoding or in a metric is fixed, and say below which stored scores it touched."""


def upgrade_config(stored: Config) -> Config:
    """A stored config, with the sections that later releases expect."""
    for _, part in parts(stored):
        part["_target_"] = MOVED_CLASSES.get(part["_target_"], part["_target_"])
    stored = {**stored, "parser": stored.get("parser", {"_target_": None})}
    stored.setdefault("sampler", {"_target_": ADDED_KEYS["sampler._target_"]})
    added_choices = {"parser": "none", "sampler": "none", "constraint": "none"}
    added_choices["via"] = stored["dataset"].get("via") or "none"
    stored["choices"] = added_choices | stored["choices"]
    if stored["dataset"].get("via") == "variable_free":
        stored["dataset"] = stored["dataset"] | {"via": {"_target_": VARIABLE_FREE}}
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


def upgrade_record(stored: Stored, config: Callable[[], Config | None]) -> Stored:
    """`config` reads the folder's config, which only old files need."""
    training = stored.get("training")
    return stored | {"code": _recorded(stored.get("code", {})), "training": training and _with_cost(training, config)}


def upgrade_result(stored: Stored, config: Callable[[], Config | None]) -> Stored:
    sets = stored["metrics"]
    scored_by = {name for scores in sets.values() for name in scores}
    defaults = {
        "metric_info": {name: info for name, info in FIRST_METRICS.items() if name in scored_by},
        "spread": "sd" if "gen_dev" in sets else "ci",  # Only COGS has that set.
        "scoring": 1,
    }
    code = stored.get("code") or {}
    result = defaults | _with_cost(stored, config) | {"code": code | {"model": _recorded(code.get("model", {}))}}
    if result["scoring"] == 1:
        # Its beam search stopped while a better hypothesis was alive.
        settings = config() if result["checkpoint"] else None
        has_beam = settings is not None and settings["search"]["beam"] > 1
        # Its execution accuracy changed a query's text, and ignored the order of its rows.
        result |= {"has_faulty_predictions": has_beam, "has_faulty_scores": has_beam or "targets_failing" in scored_by}
    return result


def _recorded(code: CodeVersions) -> CodeVersions:
    return {module: hashes for module, hashes in code.items() if hashes != ["not recorded"]}


def _with_cost(training: Stored, config: Callable[[], Config | None]) -> Stored:
    """Where none was stored, the settings may tell the examples and the passes."""
    if training.get("cost"):
        return training
    settings = config() if training["steps"] else None
    if settings is None or settings["batch"]["tokens"]:
        return training | {"cost": {}}
    batch, objective = settings["batch"], settings["objective"]
    module, _, name = objective["_target_"].rpartition(".")
    if not is_ours(module):
        return training | {"cost": {}}
    kind = objective.get("gradient", name)
    passes = 15 if kind == "exact" and batch["accumulate"] > 1 else FIRST_PASSES[kind]
    drawn = training["steps"] * batch["size"] * batch["accumulate"]
    return training | {"cost": {"examples": drawn if name == "Supervised" else 2 * drawn, "passes": drawn * passes}}
