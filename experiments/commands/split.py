"""usage: metacomp split input=FILE by=RULE output_dir=FOLDER [key=value ...]
       metacomp split train=FILE test=FILE
       metacomp split dataset=NAME [dataset.KEY=value ...]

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
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

from metacomp.core.errors import MetacompError
from metacomp.datamodules.example import Example
from metacomp.datamodules.formats.layout import Column
from metacomp.datamodules.formats.readers import FileLayout, Paths
from metacomp.datamodules.formats.writers import write_new
from metacomp.datamodules.segmenters import SEGMENTERS, Columns, ColumnTokenising
from metacomp.datamodules.splits.novelty import KINDS, Familiar
from metacomp.datamodules.splits.parts import CutExample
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
    source_tokens: list[ColumnTokenising] | None = None
    format: Literal["table", "json"] = "table"


def run(arguments: Arguments) -> None:
    places, rest = arguments.partition(["data_dir", "cache_dir"])
    of_dataset = [each for each in rest.overrides if each.key_or_group.startswith("dataset.")]
    settings = replace(rest, overrides=[each for each in rest.overrides if each not in of_dataset]).only(Split)
    if of_dataset and not settings.dataset:
        raise MetacompError(f"{of_dataset[0].key_or_group} goes with dataset=NAME. To read a file, set layout.KEY.")
    if settings.template is not None and (settings.by != "template" or not isinstance(settings.input, Path)):
        raise MetacompError("template=COLUMN goes with by=template, and an input that has columns.")
    given = {name for name in ("input", "output_dir", "train", "test", "dataset") if getattr(settings, name)}
    trees: TreeFormat | None = settings.trees
    sets: dict[str, Sequence[Example]]
    examples: list[Example] = []  # Those of a split that is made here.
    files: dict[Path, Sequence[Example]] = {}
    if given == {"dataset"}:
        from metacomp.experiments.config.data_settings import DataSettings

        of_run = DataSettings.of(resolve([f"dataset={spell(settings.dataset)}", *as_words([*places, *of_dataset])]))
        corpus = of_run.dataset.load(of_run.store)
        trees = trees or of_run.dataset.trees
        as_read = {"train": corpus.train, **corpus.evaluation}
        sets = {name: _in_tokens(of_set, settings) for name, of_set in as_read.items()}
    elif given == {"train", "test"}:
        as_read = {name: settings.layout.examples(getattr(settings, name)) for name in ("train", "test")}
        sets = {name: _in_tokens(of_set, settings) for name, of_set in as_read.items()}
    elif settings.input and settings.output_dir and len(given) == 2:
        examples = _in_tokens(settings.layout.examples(settings.input), settings)
        sets = {**settings.split(examples, _own_templates(examples, settings))}
        files = {settings.output_dir / f"{name}.tsv": of_set for name, of_set in sets.items()}
    else:
        raise MetacompError(
            "To make a split, give input and output_dir. To measure one, give train and test, or dataset."
        )

    rows = _measure(examples, sets, trees, settings.seed)  # First, as it finds the targets that are not trees.
    if settings.output_dir:
        write_new(files)
        log.info("Wrote train.tsv, dev.tsv and test.tsv in %s.", settings.output_dir)
    _show(sets["train"], rows, _count_novelty(sets, trees), settings)


def _in_tokens(examples: Sequence[Example], settings: Split) -> list[Example]:
    if settings.tokens == "words" and not settings.source_tokens:
        return list(examples)
    segmenter = SEGMENTERS[settings.tokens](b"")
    if settings.source_tokens:
        if not isinstance(settings.layout.source, list) or len(settings.layout.source) != len(settings.source_tokens):
            raise MetacompError(
                "source_tokens needs one entry for each column of a source such as layout.source=[1,3]."
            )
        segmenter = Columns.of(settings.source_tokens, settings.tokens)

    def cut(example: Example) -> CutExample:
        source, target = (tuple(segmenter.split(side)) for side in (example.source, example.target))
        return CutExample(**asdict(example), source_tokens=source, target_tokens=target)

    return list(map(cut, examples))


def _own_templates(examples: Sequence[Example], settings: Split) -> GivenTemplates | None:
    """The file is read again, with the templates in the place of its cases."""
    if settings.template is None or settings.input is None:
        return None
    templates = defaultdict(list)
    try:
        named = settings.layout.model_copy(update={"case": settings.template}).examples(settings.input)
    except MetacompError as error:  # The first reading worked, so this setting is the cause.
        cause = str(error).rpartition(" Check ")[0] or error
        raise MetacompError(f"{cause} Check template={settings.template}.") from error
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


def _count_novelty(sets: Mapping[str, Sequence[Example]], trees: TreeFormat | None) -> dict[str, Counter[str]]:
    familiar = Familiar(sets["train"], trees)
    held_out = {name: examples for name, examples in sets.items() if name != "train"}
    kinds = {example: familiar.novelty(example).kinds for example in set().union(*held_out.values())}
    return {
        name: Counter(kind for example in examples for kind in kinds[example]) for name, examples in held_out.items()
    }


def _show(
    train: Sequence[Example], rows: Mapping[str, Mapping[str, float]], new: Mapping[str, Counter[str]], settings: Split
) -> None:
    if settings.format == "json":
        of_sets = {name: {"new": {kind: counts[kind] for kind in KINDS}} for name, counts in new.items()}
        print(json.dumps({name: {**row, **of_sets.get(name, {})} for name, row in rows.items()}, indent=2))
        return
    cells = [["train", f"{len(train):,}", "", "", ""]]
    for name, row in rows.items():
        shared = f"{row['targets_in_train']:,}" if "targets_in_train" in row else ""
        label = "a random test set" if name == "random" else name
        cells.append([label, f"{row['examples']:,}", f"{row['atom']:.3f}", f"{row['compound']:.3f}", shared])
    print_table(["Set", "Examples", "Atom divergence", "Compound divergence", "Targets in train"], cells)
    print_table(
        ["Examples in which this is new", *new],
        [[kind, *(f"{counts[kind]:,}" for counts in new.values())] for kind in KINDS],
    )
