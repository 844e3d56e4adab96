"""usage: metacomp augment dataset=NAME [output=FILE] [key=value ...]

Writes GECA's new examples as a TSV of source and target, with a header. It takes the settings of train.

  output    the file to write (default: standard output)
  augment   geca (default), with augment.size, augment.count, augment.limit, augment.seed and the rest
"""

import logging
import sys
from dataclasses import replace
from pathlib import Path

from metacomp.core.settings import Settings
from metacomp.datamodules.datasets import scan
from metacomp.datamodules.formats.writers import as_tsv, write_new
from metacomp.experiments.config.arguments import Arguments, parse_override
from metacomp.experiments.config.composing import resolve_one
from metacomp.experiments.config.run_settings import RunSettings

log = logging.getLogger(__name__)


class Augment(Settings):
    output: Path | None = None


def run(arguments: Arguments) -> None:
    settings, rest = arguments.take(Augment)
    plan = RunSettings.of(resolve_one(replace(rest, overrides=[parse_override("augment=geca"), *rest.overrides])))
    new = plan.augment.of_corpus(plan.dataset.load(plan.store), plan.store.cache_dir)
    if settings.output:
        write_new({settings.output: new})
    else:
        sys.stdout.write(as_tsv(new))
    log.info("%s new examples%s.", f"{len(new):,}", f" are in {settings.output}" if settings.output else "")
    if new and isinstance(plan.dataset, scan.Scan):
        right = sum(map(scan.is_right, new))
        log.info("%s of them (%.1f%%) are right by SCAN's grammar.", f"{right:,}", 100 * right / len(new))
