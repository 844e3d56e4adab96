"""A finished run, loaded from its folder alone."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import nn

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.core.words import Words, from_columns, to_words
from metacomp.datamodules.example import check_length
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.config.building import build, code_behind, construct, target_class
from metacomp.experiments.run.models import assemble_stored, load_network, load_predictor
from metacomp.experiments.store.folder import RunFolder
from metacomp.experiments.store.identity import is_outside
from metacomp.experiments.store.provenance import edited_modules
from metacomp.lightning_modules.decoding.network import Network
from metacomp.lightning_modules.predictor import Prediction, Predictor, Search, ranked_predictions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainedRun:
    model: Any
    """An `nn.Module`, or the `Predictor` of a run that is not a network."""
    vocabulary: Vocabulary | None
    search: Search
    config: dict[str, Any]
    result: dict[str, Any]
    """As in `result.json`. Empty if the run is not finished."""
    path: Path | None = None

    @cached_property
    def predictor(self) -> Predictor:
        """The model, with the run's parser and its way back to the published targets, if it has those."""
        model = (
            self.model if self.vocabulary is None else Network(self.model, self.vocabulary, usual_search=self.search)
        )
        return model if self.path is None else assemble_stored(RunFolder(self.path), self.config, model)

    def words(self, sentence: str, what: str = "A sentence") -> Words:
        """If the run's sources have several columns, tabs separate them."""
        columns = self.config["dataset"].get("source")
        if not isinstance(columns, list) or not sentence.strip():
            return to_words(sentence)
        cells = sentence.strip().split("\t")
        if len(cells) != len(columns):
            raise MetacompError(
                f"{what} has {len(cells)} column(s). Give the source's {len(columns)}, in order, separated by tabs."
            )
        return from_columns(list(map(to_words, cells)))

    def predict(self, sentences: Iterable[str], **search: Any) -> list[str]:
        """The best prediction for each sentence. Keywords such as `beam` replace the run's search settings."""
        return [best[0].text for best in self.nbest(sentences, count=1, **search)]

    def derivations(self, sentences: Iterable[str]) -> list[str]:
        """How the run's grammar derives each sentence, or its network anchors it. "" where there is no answer."""
        found = [self.predictor.explain(self.words(sentence)) for sentence in sentences]
        if None in found:
            raise MetacompError(
                "This run has no derivations to show. They come with the grammar, and with model=anchored."
            )
        return [each or "" for each in found]

    def nbest(self, sentences: Iterable[str], count: int | None = None, **search: Any) -> list[list[Prediction]]:
        """Up to `count` predictions for each sentence (by default `beam`), best first, each with its score."""
        if isinstance(sentences, str):
            raise MetacompError("Give a list of sentences, not one string.")
        predictor, sources = self.predictor, [self.words(sentence) for sentence in sentences]
        for number, source in enumerate(sources, 1):
            check_length(predictor.tokens(source), f"Sentence {number}")
        settings = construct(Search, dict(self.search) | search, "")
        found = ranked_predictions(predictor, sources, settings.for_best(count or settings.beam))
        return [ranked[:count] for ranked in found]


def load_run(
    path: str | Path, checkpoint: str | Path | Sequence[str | Path] | None = None, device: str = "cpu"
) -> TrainedRun:
    """The run with the weights that it was scored with, or a named checkpoint's, or the average of several."""
    folder = RunFolder(Path(path).expanduser())
    config, record, result = folder.config(), folder.record(), folder.result()
    if config is None or record is None:
        holds_runs = any(folder.path.glob("**/result.json"))
        cure = f"`metacomp report runs={path}` names its best run." if holds_runs else "Name a run's output_dir."
        raise MetacompError(f"{path} is not a run folder. {cure}")
    if is_outside(config):
        raise MetacompError(
            f"{path} holds another system's predictions, and no model. To score them by another metric, "
            f"use `metacomp report runs={path} metric=NAME`."
        )
    if not result and not checkpoint:
        raise MetacompError(f"The run in {path} is not finished. Repeat its training command, or set checkpoint=last.")
    predicting = {"model": config["model"], "parser": config["parser"], "via": config["dataset"].get("via")}
    predicting["search"] = config["search"]
    if edited := edited_modules(code_behind(predicting), folder):
        log.warning("Your module %s has changed since it made %s, so its predictions may differ.", edited[0], path)
    constraint = build(config["search"].get("constraint"), "search.constraint", Settings)
    search = Search(**record.search, constraint=constraint and constraint.with_notes(record.constraint_notes))
    as_dict = result.model_dump() if result else {}

    if issubclass(target_class(config["model"], "model", (nn.Module, Predictor)), Predictor):
        if checkpoint:
            raise MetacompError(f"The run in {path} is not a network, so it has no checkpoints. Leave checkpoint out.")
        predictor = load_predictor(folder.predictor_path, config["model"])
        return TrainedRun(predictor, None, search, config, as_dict, folder.path)
    checkpoint = checkpoint or as_dict["checkpoint"]["name"]
    network = load_network(folder, [checkpoint] if isinstance(checkpoint, str | Path) else checkpoint, device)
    return TrainedRun(network.model, network.vocabulary, search, config, as_dict, folder.path)
