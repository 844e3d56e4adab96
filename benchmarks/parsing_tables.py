"""The tables of `parsing_baselines`, `anchored` and `language_models` in `benchmarks/results`."""

from statistics import fmean

from kept_runs import Row, Run, by_name, each_seed, mean, mean_and_deviation, seeds

METRICS = {
    "exact_match": "Exact",
    "unordered_match": "Unordered",
    "well_formed": "Well formed",
    "bracket_f1": "Bracket F1",
}
TASKS = {
    "okapi_calendar": "Okapi calendar, length (development)",
    "okapi_email": "Okapi email, length",
    "okapi_document": "Okapi document, length, in any order",
    "top_weather": "TOPv2 weather, 25 samples (development)",
    "top_reminder": "TOPv2 reminder, 25 samples",
    "atis_length": "ATIS FunQL, length",
    "overnight_calendar": "Overnight calendar, template 0",
    "overnight_blocks": "Overnight blocks, template 0",
    "geoquery_tmcd": "GeoQuery FunQL, TMCD",
    "geoquery_length": "GeoQuery FunQL, length",
    "cfq_mcd1": "CFQ MCD1, grouped, in any order",
}
IN_ANY_ORDER = ("okapi_document", "cfq_mcd1")
VARIANTS = {"lstm": "Copying LSTM", "anchored": "Anchored", "behind_grammar": "Behind the grammar"}
LANGUAGE_MODEL_TASKS = {
    "geoquery_tmcd": "GeoQuery TMCD",
    "geoquery_length": "GeoQuery length",
    "okapi_email": "Okapi email",
}
LANGUAGE_MODEL_VARIANTS = {
    "lstm": "Copying LSTM",
    "anchored": "Anchored",
    "lora": "T5-small with LoRA",
    "random": "Prompted, random examples",
    "bm25": "Prompted, nearest by BM25",
    "cover": "Prompted, covering the words",
}


def baselines_table(runs: list[Run]) -> list[Row]:
    rows = []
    for name, own in by_name(runs).items():
        row = {
            "Run": name,
            "Training minutes": _minutes_each(own),
            "dev, exact": mean_and_deviation(own, "dev.exact_match"),
        }
        for metric, title in METRICS.items():
            row[title] = mean_and_deviation(own, f"test.{metric}") if own[0][f"test.{metric}"] else ""
        rows.append(row)
    return rows


def anchored_table(runs: list[Run]) -> list[Row]:
    """The runs are named TASK-VARIANT-seedN."""
    named, rows = by_name(runs), []
    for task, title in TASKS.items():
        row = {"Task": title}
        for variant, method in VARIANTS.items():
            own = named.get(f"{task}-{variant}")
            row[method] = mean_and_deviation(own, f"test.{_metric(task)}") if own else ""
        rows.append(row)
    return rows


def anchored_seeds_table(runs: list[Run]) -> list[Row]:
    rows = []
    for name, own in by_name(runs).items():
        metric = _metric(name.partition("-")[0])
        scores = {"dev": mean_and_deviation(own, f"dev.{metric}"), "test by seed": each_seed(own, f"test.{metric}")}
        rows.append({"Run": name, "Seeds": seeds(own), **scores, "Training minutes a run": _minutes_each(own)})
    return rows


def language_models_table(runs: list[Run]) -> list[Row]:
    """On the sample of test, and in brackets on all of it. The runs are named TASK-VARIANT-seedN."""
    named, rows = by_name(runs), []
    for variant, method in LANGUAGE_MODEL_VARIANTS.items():
        row = {"Method": method}
        for task, title in LANGUAGE_MODEL_TASKS.items():
            own = named[f"{task}-{variant}"]
            on_all = f" ({mean(own, 'test.exact_match'):.1f})" if own[0]["test.exact_match"] else ""
            row[title] = f"{mean(own, 'sample.exact_match'):.0f}{on_all}"
        rows.append(row)
    return rows


def _metric(task: str) -> str:
    return "unordered_match" if task in IN_ANY_ORDER else "exact_match"


def _minutes_each(runs: list[Run]) -> str:
    return f"{fmean(float(run['training_seconds']) for run in runs) / 60:.1f}"
