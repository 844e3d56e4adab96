"""usage: metacomp neighbours dataset=NAME kernel=NAME [query="'A sentence .'"] [key=value ...]

Without a query, builds the neighbour cache of the training set. It takes the settings of train, and:

  query       a source whose neighbours to show; it need not be in the training set
  target      the query's target, for a tree or derivation kernel (default: looked up in the dataset)
  top         how many to show (default 10)
  statistics  true shows the mean length of the top 10, 100 and 1,000 neighbours, and how many are the example's atoms
  format      table (default) or json
"""

import json
import logging
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import PositiveInt

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.datamodules.example import Corpus, Example
from metacomp.datamodules.neighbour_statistics import neighbour_statistics
from metacomp.experiments.config.arguments import Arguments
from metacomp.experiments.config.composing import check_top_level_keys, resolve_one
from metacomp.experiments.console import print_table
from metacomp.kernels.base import Kernel

if TYPE_CHECKING:
    from metacomp.kernels.partners import Partners

log = logging.getLogger(__name__)


class Query(Settings):
    query: str | None = None
    target: str | None = None
    top: PositiveInt = 10
    statistics: bool = False
    format: Literal["table", "json"] = "table"


def run(arguments: Arguments) -> None:
    check_top_level_keys(arguments, Query.model_fields)
    options, rest = arguments.take(Query)
    config = resolve_one(rest)

    from metacomp.datamodules.augment.base import new_examples
    from metacomp.datamodules.neighbours import check_readable, comparable_rows, find_neighbours, kernel_items
    from metacomp.experiments.config.data_settings import DataSettings

    settings = DataSettings.of(config)
    kernel, cache_dir = settings.kernel.similarity, settings.store.cache_dir
    if kernel is None:
        raise MetacompError(
            "kernel=uniform has no neighbours. Choose levenshtein, string, tree, tree_edit or derivation."
        )
    check_readable(kernel, settings.dataset.learned_trees)
    corpus = settings.dataset.load_as_learned(settings.store)
    trees, characters = settings.dataset.learned_trees, settings.dataset.tokens == "characters"
    new = [example for group in new_examples(settings.augment, corpus, cache_dir) for example in group.examples]
    examples = [*corpus.train, *new]
    examples = [examples[row] for row in comparable_rows(examples, len(corpus.train), kernel, trees)]

    if options.query is not None:
        examples.append(_query_example(options, corpus, kernel))
        items = kernel_items(kernel, examples, trees, characters)
        _show(_nearest_to_last(examples, items, settings.kernel, options.top), ["score", "source", "target"], options)
        return
    choices = settings.kernel.model_dump(include={"tie_seed", "filler"})
    k = settings.kernel.top_k
    ids, _ = find_neighbours(examples, kernel, k, cache_dir=cache_dir, trees=trees, characters=characters, **choices)
    log.info("The neighbours of %s examples are in %s.", f"{len(examples):,}", cache_dir / "neighbours")
    if options.statistics:
        _show(neighbour_statistics(examples, ids), ["top", "length", "atoms"], options)


def _nearest_to_last(
    examples: Sequence[Example], items: Sequence[Any], partners: "Partners", k: int
) -> list[dict[str, Any]]:
    from metacomp.kernels.cache import group_numbers
    from metacomp.kernels.top_k import drop_filler, tie_salts, top_k

    groups = group_numbers([example.source for example in examples])
    last = np.array([len(examples) - 1])
    kernel = partners.similarity
    assert kernel is not None
    salts = tie_salts(last, partners.tie_seed)
    best = top_k(kernel.tie_scorer(items, groups, k)(last), k, groups[last], groups, salts)
    if not partners.filler:
        drop_filler(best, kernel.unrelated)
    return [
        {"source": examples[row].texts()[0], "target": examples[row].texts()[1], "score": round(float(score), 6)}
        for row, score in zip(best.ids[0], best.scores[0], strict=True)
        if row >= 0
    ]


def _show(rows: list[dict[str, Any]], columns: list[str], options: Query) -> None:
    if options.format == "json":
        print(json.dumps(rows, indent=2, ensure_ascii=False))
        return
    cells = [
        [f"{row[name]:.2f}" if isinstance(row[name], float) else str(row[name]) for name in columns] for row in rows
    ]
    print_table([name.title() for name in columns], cells, left=3)


def _query_example(options: Query, corpus: Corpus, kernel: Kernel) -> Example:
    example = Example.from_text(str(options.query), options.target or "?", origin="The query")
    if options.target or kernel.reads == "source":
        return example
    for known in chain(corpus.train, *corpus.evaluation.values()):
        if known.source == example.source:
            return known
    raise MetacompError("This kernel compares targets, and the query is not in the dataset. Give its target=\"'...'\".")
