"""usage: metacomp neighbours dataset=NAME kernel=NAME [query="'A sentence .'"] [key=value ...]

Without a query, builds the neighbour cache of the training set. It takes the settings of train, and:

  query       a source whose neighbours to show; it need not be in the training set
  target      the query's target, for a tree kernel (default: looked up in the dataset)
  top         how many to show (default 10)
  statistics  true shows the mean length of the top 10, 100 and 1,000 neighbours, and how many are the example's atoms
  format      table (default) or json
"""

import json
import logging
from collections.abc import Sequence
from itertools import chain
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.datamodules.batching.pool import find_neighbours, kernel_items
from metacomp.datamodules.example import Corpus, Example
from metacomp.experiments.config.arguments import Arguments
from metacomp.experiments.config.composing import resolve_one
from metacomp.experiments.config.run_settings import RunSettings
from metacomp.experiments.console import print_table
from metacomp.kernels.base import Kernel
from metacomp.kernels.cache import group_numbers
from metacomp.kernels.top_k import top_k

log = logging.getLogger(__name__)


class Query(Settings):
    query: str | None = None
    target: str | None = None
    top: PositiveInt = 10
    statistics: bool = False
    format: Literal["table", "json"] = "table"


def run(arguments: Arguments) -> None:
    settings, rest = arguments.take(Query)
    plan = RunSettings.of(resolve_one(rest))
    if (kernel := plan.kernel.similarity) is None:
        raise MetacompError("kernel=uniform has no neighbours. Choose levenshtein, string, tree or tree_edit.")
    corpus = plan.dataset.load(plan.store)
    examples = [*corpus.train, *plan.augmented(corpus)]
    trees, characters = plan.dataset.trees, plan.dataset.tokens == "characters"

    if settings.query is not None:
        examples.append(_query_example(settings, corpus, kernel))
        groups, row = group_numbers([example.source for example in examples]), np.array([len(examples) - 1])
        scores = kernel.top_scorer(kernel_items(kernel, examples, trees, characters), groups, settings.top)(row)
        best = top_k(scores, settings.top, groups[row], groups)
        rows: list[dict[str, Any]] = [
            {"source": examples[i].texts()[0], "target": examples[i].texts()[1], "score": round(float(value), 6)}
            for i, value in zip(best.ids[0], best.scores[0], strict=True)
            if i >= 0
        ]
    else:
        cache_dir, k = plan.store.cache_dir, plan.kernel.top_k
        ids, _ = find_neighbours(examples, kernel, k, cache_dir=cache_dir, trees=trees, characters=characters)
        log.info("The neighbours of %s examples are in %s.", f"{len(examples):,}", cache_dir / "neighbours")
        if not settings.statistics:
            return
        rows = statistics(examples, ids)

    if settings.format == "json":
        print(json.dumps(rows, indent=2, ensure_ascii=False))
    else:
        columns = ["score", "source", "target"] if settings.query is not None else ["top", "length", "atoms"]
        cells = [
            [f"{row[name]:.2f}" if isinstance(row[name], float) else str(row[name]) for name in columns] for row in rows
        ]
        print_table([name.title() for name in columns], cells, left=3)


def _query_example(settings: Query, corpus: Corpus, kernel: Kernel) -> Example:
    example = Example.from_text(str(settings.query), settings.target or "?", origin="The query")
    if settings.target or kernel.reads == "source":
        return example
    for known in chain(corpus.train, *corpus.evaluation.values()):
        if known.source == example.source:
            return known
    raise MetacompError("This kernel compares targets, and the query is not in the dataset. Give its target=\"'...'\".")


def statistics(examples: Sequence[Example], ids: np.ndarray) -> list[dict[str, Any]]:
    """Table 5 of Conklin et al. An atom is a one-word neighbour whose word occurs in the example's source.

    It may occur inside a word, as `change` does in `changed`.
    """
    lengths = np.array([len(example.texts()[0]) for example in examples])
    single = np.array([len(example.source) == 1 for example in examples])
    atom_ranks = [
        rank
        for example, row in zip(examples, ids, strict=True)
        for rank in np.flatnonzero(single[row] & (row >= 0))
        if examples[row[rank]].source[0] in example.texts()[0]
    ]
    return [
        {
            "top": top,
            "length": float(lengths[ids[:, :top][ids[:, :top] >= 0]].mean()),
            "atoms": float(np.less(atom_ranks, top).sum() / len(examples)),
        }
        for top in sorted({min(top, ids.shape[1]) for top in (10, 100, 1000)})
    ]
