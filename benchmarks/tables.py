"""Write the docs' score tables from the `runs.csv` files of `benchmarks/results`.

`make tables` fills each marked place in README.md, docs/results.md and benchmarks/results/*/README.md:

    <!-- table: FOLDER KIND -->
    <!-- end -->

FOLDER is a folder of `benchmarks/results`, and KIND is one of:

    results   a study's scores, with the tests against its baseline
    runs      its seeds, training minutes and CPUs
    tuning    its grid
    cases     its scores by COGS's cases
    shares    the differences that split its gain
    probes    the scores of a folder of runs that are outside any study
    samples, funql, seeds   the scores of the folder `grammar`
    scores    those of the folders `parsing_baselines`, `language_models` and `anchored`, which also has `seeds`

`<!-- table: headline -->` has a row for each entry of `HEADLINES` and `GRAMMAR_HEADLINES`.
`LAYOUTS`, in study_tables.py, says which scores a study shows, and beside which published figures.
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from grammar_tables import geoquery_table, samples_table, seeds_table
from kept_runs import (
    Row,
    Run,
    by_method,
    by_name,
    devices,
    each_seed,
    mean,
    mean_and_deviation,
    minutes,
    read_runs,
    seeds,
)
from parsing_tables import anchored_seeds_table, anchored_table, baselines_table, language_models_table
from study_tables import cases_table, layout_of, p_values, results_table, runs_table, shares_table, tuning_table

from metacomp.core.errors import MetacompError
from metacomp.core.files import write_text

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "benchmarks" / "results"


class Headline(NamedTuple):
    title: str
    study: str
    method: str


class GrammarHeadline(NamedTuple):
    title: str
    task: str
    set_name: str


HEADLINES = [
    Headline("SCAN MCD1, the DG-MAML authors' LSTM", "mcd1_claim", "Lev-MAML"),
    Headline("The same", "mcd1_claim", "Joint"),
    Headline("Variable-free COGS gen, small Transformer, equal examples", "cogs_equal", "Tree-MAML"),
    Headline("SCAN jump, the SeqMix paper's LSTM", "jump_paper", "SeqMix"),
    Headline("SCAN jump, small LSTM", "jump", "GECA"),
    Headline("GeoQuery SQL, small LSTM", "geoquery", "SeqMix"),
    Headline("Multi30k BLEU, small Transformer", "multi30k", "SeqMix"),
]
GRAMMAR_HEADLINES = [
    GrammarHeadline("SCAN MCD1, small LSTM", "scan_mcd1", "test"),
    GrammarHeadline("COGS gen, small Transformer", "cogs", "gen"),
]

# Optional: a probe's title. A probe's name is its runs' folder name without the seed.
PROBE_TITLES = {
    "cogs_variable_free-transformer_small-supervised-460e0ce2": "Supervised, 256,000 examples",
    "cogs_variable_free-transformer_small-supervised-ef0faeec": "Supervised, 512,000 examples",
    "cogs_variable_free-transformer_small-supervised-9ecc89b4": "Supervised, 1,024,000 examples",
    "cogs_variable_free-transformer_small-supervised-546661a7": "Supervised, 2,048,000 examples",
    "cogs_variable_free-transformer_small-supervised-cf8798d4": "Supervised, 4,096,000 examples",
    "small_regularised": "SeqMix, our small model with their dropout and embedding size, embeddings scaled",
    "scan_mcd1-lstm_small-supervised-geca-69a30797": "GECA, `augment.size=2`",
}

TEXT_COLUMNS = {
    *("Method", "Settings", "Choice", "Case", "Kind", "Probe", "CPU", "Task and model", "Run"),
    *("Share", "Against", "Task"),
}

OPENING = "<!-- table:"
# The body holds only table rows, so a forgotten end marker cannot swallow the prose after it.
MARKED = re.compile(r"^<!-- table: (?P<name>.+) -->\n(?:\|.*\n)*<!-- end -->$", re.MULTILINE)


def probes_table(runs: list[Run]) -> list[Row]:
    probes = by_name(runs)
    titled = [name for name in PROBE_TITLES if name in probes]
    untitled = [name for name in probes if name not in PROBE_TITLES]
    rows = []
    for name in titled + untitled:
        own = probes[name]
        scored = [each for each in ("gen", "test", "gen_dev", "dev") if own[0].get(f"{each}.exact_match")]
        main_set = scored[0]
        row = {"Probe": PROBE_TITLES.get(name, name), "Seeds": seeds(own)}
        if "dev" in scored:
            row["dev"] = mean_and_deviation(own, "dev.exact_match")
        row[main_set] = mean_and_deviation(own, f"{main_set}.exact_match")
        if len(own) > 1:
            row[f"{main_set} by seed"] = each_seed(own, f"{main_set}.exact_match")
        row["Training minutes"] = minutes(own)
        row["CPU"] = devices(own)
        rows.append(row)
    return rows


def headline_row(title: str, method: str, baseline: list[Run], own: list[Run], column: str) -> Row:
    counts = str(len(own)) if len(own) == len(baseline) else f"{len(baseline)}, {len(own)}"
    return {
        "Task and model": title,
        "Method": method,
        "Seeds": counts,
        "Without": f"{mean(baseline, column):.1f}",
        "With": f"{mean(own, column):.1f}",
    }


def headline_table(kept: Path) -> list[Row]:
    rows = []
    for title, study, method in HEADLINES:
        methods = by_method(read_runs(kept / study))
        column = layout_of(study).compared_on
        row = headline_row(title, method, methods["Supervised"], methods[method], column)
        row["p"] = p_values(methods, column).get(method, "")
        rows.append(row)
    named = by_name(read_runs(kept / "grammar"))
    for title, task, set_name in GRAMMAR_HEADLINES:
        plain = named[f"{task}-plain"]
        sampled = named[f"{task}-samples"]
        rows.append(headline_row(title, "Grammar samples", plain, sampled, f"{set_name}.exact_match"))
    return rows


def table(name: str, kept: Path) -> list[Row]:
    """The rows that a marker asks for. There are none if the folder has no such table."""
    if name == "headline":
        return headline_table(kept)
    folder, _, kind = name.partition(" ")
    runs = read_runs(kept / folder)
    layout = layout_of(folder)
    match kind:
        case "results":
            return results_table(runs, layout)
        case "runs":
            return runs_table(runs)
        case "tuning":
            return tuning_table(runs, layout)
        case "cases":
            return cases_table(runs, layout)
        case "shares":
            return shares_table(runs, layout)
        case "probes":
            return probes_table(runs)
        case "samples" if folder == "grammar":
            return samples_table(runs)
        case "funql" if folder == "grammar":
            return geoquery_table(runs)
        case "seeds" if folder == "grammar":
            return seeds_table(runs)
        case "scores" if folder == "parsing_baselines":
            return baselines_table(runs)
        case "scores" if folder == "language_models":
            return language_models_table(runs)
        case "scores" if folder == "anchored":
            return anchored_table(runs)
        case "seeds" if folder == "anchored":
            return anchored_seeds_table(runs)
    return []


def markdown(rows: list[Row]) -> str:
    """A column with nothing to show is left out, such as the p-values of a study with one seed."""
    header = []
    for row in rows:
        header += [title for title in row if title not in header]
    header = [title for title in header if any(row.get(title) for row in rows)]
    rule = ["---" if title in TEXT_COLUMNS else "--:" for title in header]
    body = [[row.get(title, "") for title in header] for row in rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, rule, *body])


def regenerate(text: str, kept: Path = RESULTS) -> str:
    """A page's text, with each marked table made afresh."""

    def fill(marked: re.Match[str]) -> str:
        name = marked["name"]
        rows = table(name, kept)
        if not rows:
            raise MetacompError(f"There is no table '{name}'. The top of benchmarks/tables.py lists the kinds.")
        return f"{OPENING} {name} -->\n{markdown(rows)}<!-- end -->"

    filled, count = MARKED.subn(fill, text)
    if count != text.count(OPENING):
        raise MetacompError("Each table marker needs a line of its own, then only table rows, then <!-- end -->.")
    return filled


def pages() -> list[Path]:
    return [ROOT / "README.md", ROOT / "docs" / "results.md", *sorted(RESULTS.glob("*/README.md"))]


def main() -> None:
    for page in pages():
        old = page.read_text(encoding="utf-8")
        try:
            new = regenerate(old)
        except MetacompError as error:
            sys.exit(f"{page}: {error}")
        if new != old:
            write_text(page, new)
            print(f"Updated {page}")


if __name__ == "__main__":
    main()
