"""usage: metacomp augment dataset=NAME [output=FILE] [key=value ...]

Writes an augmenter's new examples as a TSV of source and target, with a header. It takes the settings of train.

  output    the file to write (default: standard output)
  augment   geca (default), grammar, lexicon or your own, with its augment.KEY settings
"""

import logging
import sys
from dataclasses import replace
from pathlib import Path

from metacomp.core.settings import Settings
from metacomp.datamodules.formats.writers import as_tsv, write_new
from metacomp.experiments.config.arguments import Arguments, parse_override
from metacomp.experiments.config.composing import check_top_level_keys, resolve_one

log = logging.getLogger(__name__)


class Augment(Settings):
    output: Path | None = None


def run(arguments: Arguments) -> None:
    check_top_level_keys(arguments, Augment.model_fields)
    options, rest = arguments.take(Augment)
    config = resolve_one(replace(rest, overrides=[parse_override("augment=geca"), *rest.overrides]))

    from metacomp.datamodules.augment.base import log_overlap
    from metacomp.experiments.config.data_settings import DataSettings

    settings = DataSettings.of(config)
    corpus = settings.dataset.load_as_learned(settings.store)
    new = settings.augment.of_corpus(corpus, settings.store.cache_dir)
    log_overlap(new, corpus)
    if options.output:
        write_new({options.output: new})
    else:
        sys.stdout.write(as_tsv(new))
    log.info("%s new examples%s.", f"{len(new):,}", f" are in {options.output}" if options.output else "")
    right = settings.dataset.count_right(new)
    if new and right is not None:
        log.info("%s of them (%.1f%%) are right by the dataset's own rules.", f"{right:,}", 100 * right / len(new))
