"""A grammar in a folder: `grammar.json`, `rules.txt` for people to read, and `loose.npz` if it has loose rules."""

import hashlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

from metacomp.core.errors import MetacompError
from metacomp.core.files import TRAIN_AGAIN, read_record, replacing, with_checksum, write_json, write_text
from metacomp.datamodules.grammar.grammar import Grammar, Summary
from metacomp.datamodules.grammar.loose.layout import Layout, State
from metacomp.datamodules.grammar.loose.parser import LooseParser
from metacomp.datamodules.grammar.loose.priors import Priors
from metacomp.datamodules.grammar.model import Links, RuleModel
from metacomp.datamodules.grammar.rules import Alphabet, Rule, is_slot

FORMAT = 2

Spelt = list[str | int]
"""Words, and the numbers of slots, from 1."""


class _StoredRule(BaseModel):
    source: Spelt
    target: Spelt


class _Stored(BaseModel):
    checksum: str
    summary: dict[str, Any]
    rules: list[_StoredRule]
    links: list[list[int]]
    missed_chances: list[list[int]]
    source_words: list[str]
    target_words: list[str]
    loose: dict[str, Any] | None
    precision: float
    doubts: list[tuple[Spelt, float]]
    brackets: dict[str, str]


def save(grammar: Grammar, folder: Path) -> None:
    model, sources, targets = grammar.model, grammar.sources, grammar.targets
    content = {
        "summary": grammar.summary._asdict(),
        "rules": [
            {"count": model.uses[rule], "source": _spell(rule.source, sources), "target": _spell(rule.target, targets)}
            for rule in model.rules
        ],
        "links": _number_links(model.links, model),
        "missed_chances": _number_links(model.missed_chances, model),
        "source_words": sources.words,
        "target_words": targets.words,
        "loose": _save_loose(grammar.loose, grammar, folder) if grammar.loose else None,
        "precision": grammar.precision,
        "doubts": [[_spell(sign, sources), share] for sign, share in grammar.doubts.items()],
        "brackets": grammar.brackets,
    }
    write_json(folder / "grammar.json", with_checksum(FORMAT, content))
    lines = [f"{model.uses[rule]}\t{grammar.show_rule(rule)}\n" for rule in model.rules]
    write_text(folder / "rules.txt", "count\trule\n" + "".join(lines))


def load(folder: Path) -> Grammar:
    content = read_record(folder / "grammar.json", FORMAT, _Stored, TRAIN_AGAIN, _upgraded)
    sources, targets = Alphabet(content.source_words), Alphabet(content.target_words)
    rules = [Rule(_read(rule.source, sources), _read(rule.target, targets)) for rule in content.rules]

    def links(rows: list[list[int]]) -> Links:
        return {((rules[parent], slot - 1) if slot else None, rules[child]): n for parent, slot, child, n in rows}

    model = RuleModel(links(content.links), len(sources), links(content.missed_chances))
    loose = _load_loose(content.loose, sources, targets, folder) if content.loose else None
    doubts = {_read(sign, sources): share for sign, share in content.doubts}
    summary = Summary(**content.summary)
    return Grammar(sources, targets, model, loose, summary, content.precision, doubts, content.brackets)


def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 gave each plausible strict parse the grammar's accuracy."""
    return {"precision": stored["summary"]["accuracy"], "doubts": [], "brackets": {}} | stored


def _spell(text: str, alphabet: Alphabet) -> Spelt:
    return [ord(symbol) + 1 if is_slot(symbol) else alphabet.word(symbol) for symbol in text]


def _read(spelt: Spelt, alphabet: Alphabet) -> str:
    return "".join(chr(each - 1) if isinstance(each, int) else alphabet.encode([each]) for each in spelt)


def _number_links(links: Links, model: RuleModel) -> list[list[int]]:
    """Each as the parent's number, its slot, the child's number and a count. The root is slot 0 of rule 0."""
    numbers = model.rule_numbers
    rows = [[numbers[slot[0]], slot[1] + 1] if slot else [0, 0] for slot, _ in links]
    return sorted([*row, numbers[rule], count] for row, ((_, rule), count) in zip(rows, links.items(), strict=True))


def _save_loose(loose: LooseParser, grammar: Grammar, folder: Path) -> dict[str, Any]:
    arrays = {f"prior_{name}": values for name, values in loose.priors._asdict().items()} | loose.tables
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **{name: values.numpy() for name, values in arrays.items()})  # type: ignore[arg-type]
    with replacing(folder / "loose.npz") as scratch:
        scratch.write_bytes(buffer.getvalue())
    states = zip(loose.layout.states, loose.layout.labels, strict=True)
    return {
        "states": [[_spell(text, grammar.targets) for text in (*state, label)] for state, label in states],
        "word_pairs": [_spell(pair, grammar.sources) for pair in loose.word_pairs],
        "checksum": hashlib.sha256(buffer.getvalue()).hexdigest(),
    }


def _load_loose(record: dict[str, Any], sources: Alphabet, targets: Alphabet, folder: Path) -> LooseParser:
    path = folder / "loose.npz"
    content = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != record["checksum"]:
        raise MetacompError(f"{path} is missing or damaged. Restore it from a copy, or {TRAIN_AGAIN}.")
    tables = {
        name: torch.from_numpy(values) for name, values in np.load(io.BytesIO(content), allow_pickle=False).items()
    }
    priors = Priors(*(tables.pop(f"prior_{name}") for name in Priors._fields))
    rows: Sequence[list[str]] = [[_read(spelt, targets) for spelt in row] for row in record["states"]]
    layout = Layout([State(frame, leaf) for frame, leaf, _ in rows], [label for *_, label in rows])
    return LooseParser(layout, [_read(pair, sources) for pair in record["word_pairs"]], priors, tables)
