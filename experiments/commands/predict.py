"""usage: metacomp predict run=FOLDER [key=value ...] < sentences.txt

Writes one line for each line that it reads, in order. A blank line gives a blank line.
If the source has several columns, separate them by tabs.

  run             a finished run's folder
  input           a file to read in place of standard input
  output          a file to write in place of standard output
  beam            the beam's width (default: the run's)
  nbest           this many predictions on each line, separated by tabs (default 1)
  scores          true puts each prediction's score after it, separated by a tab
  derivation      true puts the grammar's derivation, or each token's anchor, at the end of each line, after a tab
  length_penalty  a score is the log-probability over length ** length_penalty (default: the run's)
  checkpoint      best, last, a .ckpt file, or a list of them to average (default: the one that was scored)
  device          cpu (default) or cuda
"""

import logging
import os
import sys
from contextlib import suppress
from pathlib import Path

from pydantic import PositiveInt

from metacomp.core.errors import MetacompError
from metacomp.core.files import write_output
from metacomp.core.importing import stored_folder_around
from metacomp.datamodules.example import check_length
from metacomp.datamodules.formats.text import read_lines, stream_lines
from metacomp.experiments.commands.run_choice import RunChoice
from metacomp.experiments.config.arguments import Arguments
from metacomp.experiments.config.keys import flatten
from metacomp.experiments.store.folder import RunFolder
from metacomp.lightning_modules.predictor import Prediction

log = logging.getLogger(__name__)


class Predict(RunChoice):
    input: Path | None = None
    output: Path | None = None
    nbest: PositiveInt = 1
    scores: bool = False
    derivation: bool = False


def run(arguments: Arguments) -> None:
    settings = arguments.only(Predict)
    if settings.beam and settings.nbest > settings.beam:
        raise MetacompError(f"nbest={settings.nbest} needs a beam at least as wide. Raise beam.")
    if settings.output:
        _check_output(settings.output, settings)
    trained, name = settings.load(), str(settings.input or "standard input")
    if settings.input is None and sys.stdin.isatty():
        log.info("Type one sentence a line, then Ctrl-D.")
    lines = read_lines(settings.input) if settings.input else stream_lines(sys.stdin.buffer, name)
    predictor = trained.predictor
    tokens = [predictor.tokens(trained.words(line, f"{name}, line {number}")) for number, line in enumerate(lines, 1)]
    for number, of_line in enumerate(tokens, 1):
        check_length(of_line, f"{name}, line {number}: the sentence")
    distinct = dict.fromkeys(token for of_line in tokens for token in of_line)
    if unseen := [token for token in distinct if not predictor.knows(token)]:
        log.warning("Training never saw %d of the input's tokens, such as: %s", len(unseen), " ".join(unseen[:10]))

    def output_line(ranked: list[Prediction], derivation: str) -> str:
        cells = [f"{text}\t{score:.4f}" if settings.scores else text for text, score in ranked]
        return "\t".join([*cells, derivation] if settings.derivation else cells) + "\n"

    derivations = trained.derivations(lines) if settings.derivation else [""] * len(lines)
    found = trained.nbest(lines, settings.nbest, beam=max(trained.search.beam, settings.nbest))
    text = "".join(
        output_line(ranked, derivation) if of_line else "\n"
        for of_line, ranked, derivation in zip(tokens, found, derivations, strict=True)
    )
    if settings.output:
        write_output(settings.output, text)
    else:
        sys.stdout.write(text)


def _check_output(output: Path, settings: Predict) -> None:
    if not output.is_file():
        return
    with suppress(OSError):  # The input may not exist, or be no file.
        read_from = settings.input.stat() if settings.input else os.fstat(sys.stdin.fileno())
        if os.path.samestat(read_from, output.stat()):
            raise MetacompError(f"output={output} would overwrite the input. Name another file.")
    if (folder := stored_folder_around(output)) and RunFolder(folder).owns(output):
        raise MetacompError(f"output={output} would overwrite a file of a run. Name another file.")
    config = RunFolder(settings.run).config()
    dataset = flatten(config["dataset"]).values() if config else []
    names = [name for value in dataset for name in (value if isinstance(value, list) else [value])]
    if any(isinstance(name, str) and Path(name).is_file() and output.samefile(name) for name in names):
        raise MetacompError(f"output={output} would overwrite the run's own data. Name another file.")
