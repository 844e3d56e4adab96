"""usage: metacomp split input=FILE by=RULE output_dir=FOLDER [key=value ...]
       metacomp split train=FILE test=FILE
       metacomp split dataset=NAME

The first form writes train.tsv, dev.tsv and test.tsv. The others only measure a split that exists.
All print its atom and compound divergence beside a random split's.

  input       a file of examples, or [source file,target file]
  by          mcd (default), length, word, template or random
  words       for by=word: what to hold out, such as jump or ['around right',jump]
  template    for by=template: a column of your own that names each example's template
  side        for by=length: target (default) or source
  test_share, dev_share   of the examples (default 0.1 each)
  seed        default 0
  trees       the targets' format, to take compounds from trees:
              cogs, variable_free, brackets, sexpr, sql, sparql, clauses or prefix
  tokens      what must occur in train if it is held out: words (default), text or characters
  source_tokens   the same for each column of a source such as layout.source=[1,3]; also tags
  layout.KEY  how to read the files: format, source, target, case, header, delimiter, quoted
  format      table (default) or json
"""

import json
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from metacomp.core.errors import MetacompError
from metacomp.core.words import Words
from metacomp.datamodules.example import Example
from metacomp.datamodules.formats.layout import Column
from metacomp.datamodules.formats.readers import FileLayout, Paths
from metacomp.datamodules.formats.writers import write_new
from metacomp.datamodules.segmenters import SEGMENTERS, Columns, ColumnTokenising
from metacomp.datamodules.splits.splitter import Splitter
from metacomp.datamodules.splits.templates import GivenTemplates
from metacomp.datamodules.targets.trees import TreeFormat, check_format_fits
from metacomp.experiments.config.arguments import Arguments, as_words, spell
from metacomp.experiments.config.composing import resolve
from metacomp.experiments.console import print_table

log = logging.getLogger(__name__)


class Split(Splitter):
    input: Paths | None = None
    output_dir: Path | None = None
    train: Paths | None = None
    test: Paths | None = None
    dataset: str | None = None
    layout: FileLayout = FileLayout()
    template: Column | None = None
    tokens: Literal["words", "text", "characters"] = "words"
    source_tokens: list[ColumnTokenising] | None = None
    format: Literal["table", "json"] = "table"


def run(arguments: Arguments) -> None:
    places, rest = arguments.partition(["data_dir", "cache_dir"])
    settings = rest.only(Split)
    if settings.template is not None and (settings.by != "template" or not isinstance(settings.input, Path)):
        raise MetacompError("template=COLUMN goes with by=template, and an input that has columns.")
    given = {name for name in ("input", "output_dir", "train", "test", "dataset") if getattr(settings, name)}
    trees: TreeFormat | None = settings.trees
    sets: dict[str, Sequence[Example]]
    examples: list[Example] = []  # Those of a split that is made here.
    files: dict[Path, Sequence[Example]] = {}
    if given == {"dataset"}:
        from metacomp.experiments.config.data_settings import DataSettings

        of_run = DataSettings.of(resolve([f"dataset={spell(settings.dataset)}", *as_words(places)]))
        corpus = of_run.dataset.load(of_run.store)
        trees = trees or of_run.dataset.trees
        as_read = {"train": corpus.train, **corpus.evaluation}
        sets = {name: _in_tokens(of_set, settings, trees) for name, of_set in as_read.items()}
    elif given == {"train", "test"}:
        as_read = {name: settings.layout.examples(getattr(settings, name)) for name in ("train", "test")}
        sets = {name: _in_tokens(of_set, settings, trees) for name, of_set in as_read.items()}
    elif settings.input and settings.output_dir and len(given) == 2:
        originals = settings.layout.examples(settings.input)
        examples = _in_tokens(originals, settings, trees)
        sets = {**settings.split(examples, _own_templates(examples, settings))}
        for name, of_set in sets.items():
            sources = {example.source for example in of_set}
            pairs = zip(originals, examples, strict=True)
            files[settings.output_dir / f"{name}.tsv"] = [original for original, cut in pairs if cut.source in sources]
    else:
        raise MetacompError(
            "To make a split, give input and output_dir. To measure one, give train and test, or dataset."
        )

    rows = _measure(examples, sets, trees, settings.seed)  # First, as it finds the targets that are not trees.
    if settings.output_dir:
        write_new(files)
        log.info("Wrote train.tsv, dev.tsv and test.tsv in %s.", settings.output_dir)
    _show(sets["train"], rows, settings)


def _in_tokens(examples: Sequence[Example], settings: Split, trees: TreeFormat | None) -> list[Example]:
    """With tokens in the place of words. A target that is read as a tree keeps its words."""
    segmenter = SEGMENTERS[settings.tokens](b"")
    if settings.source_tokens:
        if not isinstance(settings.layout.source, list) or len(settings.layout.source) != len(settings.source_tokens):
            raise MetacompError(
                "source_tokens needs one entry for each column of a source such as layout.source=[1,3]."
            )
        segmenter = Columns.of(settings.source_tokens, settings.tokens)

    def cut(words: Words) -> Words:
        return tuple(segmenter.split(words))

    return [
        replace(each, source=cut(each.source), target=each.target if trees else cut(each.target)) for each in examples
    ]


def _own_templates(examples: Sequence[Example], settings: Split) -> GivenTemplates | None:
    """The file is read again, with the templates in the place of its cases."""
    if settings.template is None or settings.input is None:
        return None
    templates = defaultdict(list)
    named = settings.layout.model_copy(update={"case": settings.template}).examples(settings.input)
    for example, row in zip(examples, named, strict=True):
        if not row.case:
            raise MetacompError(f"{row.origin}: the template is empty. Fill it in, or delete the row.")
        templates[example.source].append(row.case)
    return templates


def _measure(
    examples: Sequence[Example], sets: Mapping[str, Sequence[Example]], trees: TreeFormat | None, seed: int
) -> dict[str, dict[str, float]]:
    """Each set against train, and a random test set against its own. Without `examples`, that is of train and test."""
    from metacomp.datamodules.splits.divergence import divergences, of_random_split

    train = sets["train"]
    if trees:
        check_format_fits(train, trees)
    rows, trained_targets = {}, {example.target for example in train}
    for name, of_set in sets.items():
        if name != "train":
            rows[name] = {"examples": len(of_set), **divergences(train, of_set, trees)._asdict()}
            rows[name]["targets_in_train"] = sum(example.target in trained_targets for example in of_set)
    test = sets["test"] if "test" in sets else list(sets.values())[-1]
    dev = sets["dev"] if examples else []
    rows["random"] = {"examples": len(test), **of_random_split(train, test, trees, seed, dev, examples)._asdict()}
    return rows


def _show(train: Sequence[Example], rows: Mapping[str, Mapping[str, float]], settings: Split) -> None:
    if settings.format == "json":
        print(json.dumps(rows, indent=2))
        return
    cells = [["train", f"{len(train):,}", "", "", ""]]
    for name, row in rows.items():
        shared = f"{row['targets_in_train']:,}" if "targets_in_train" in row else ""
        label = "a random test set" if name == "random" else name
        cells.append([label, f"{row['examples']:,}", f"{row['atom']:.3f}", f"{row['compound']:.3f}", shared])
    print_table(["Set", "Examples", "Atom divergence", "Compound divergence", "Targets in train"], cells)
