"""A finished run, loaded from its folder alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import nn

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.core.words import to_words
from metacomp.datamodules.example import check_length
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.config.building import construct
from metacomp.experiments.config.run_settings import build_model
from metacomp.experiments.runs.folder import RunFolder
from metacomp.lightning_modules import checkpoints
from metacomp.lightning_modules.decoding.network import Prediction, Search, predict


@dataclass(frozen=True)
class TrainedRun:
    model: nn.Module
    vocabulary: Vocabulary
    search: Search
    config: dict[str, Any]
    result: dict[str, Any]

    def predict(self, sentences: Iterable[str], **search: Any) -> list[str]:
        """The best prediction for each sentence. Keywords such as `beam` replace the run's search settings."""
        return [best[0].text for best in self.nbest(sentences, **search)]

    def nbest(self, sentences: Iterable[str], **search: Any) -> list[list[Prediction]]:
        """Up to `beam` predictions for each sentence, best first, each with its score."""
        if isinstance(sentences, str):
            raise MetacompError("Give a list of sentences, not one string.")
        sources = [to_words(sentence) for sentence in sentences]
        for number, source in enumerate(sources, 1):
            check_length(self.vocabulary.segmenter.split(source), f"Sentence {number}")
        return predict(self.model, self.vocabulary, sources, construct(Search, self.search.model_dump() | search, ""))


def load_run(
    path: str | Path, checkpoint: str | Path | Sequence[str | Path] | None = None, device: str = "cpu"
) -> TrainedRun:
    """The run with the weights that it was scored with, or a named checkpoint's, or the average of several."""
    folder = RunFolder(Path(path).expanduser())
    config, record, result = folder.config(), folder.record(), folder.result()
    if config is None or record is None:
        inside = next(folder.path.glob("**/result.json"), None)
        cure = f"`metacomp report runs={path}` names its best run." if inside else "Name a training run's output_dir."
        raise MetacompError(f"{path} is not a run folder. {cure}")
    if result is None and not checkpoint:
        raise MetacompError(f"The run in {path} is not finished. Repeat its training command, or set checkpoint=last.")
    names = [checkpoint] if isinstance(checkpoint, str | Path) else checkpoint or [result["checkpoint"]["name"]]  # type: ignore[index]
    paths = [Path(name) if Path(name).suffix == ".ckpt" else folder.checkpoint(str(name)) for name in names]
    weights = checkpoints.average(paths) if len(paths) > 1 else checkpoints.load(paths[0])

    vocabulary = Vocabulary.load(folder.vocabulary_path)
    model = build_model(weights["model"], vocabulary)
    as_saved = nn.ModuleDict({"model": model})
    checkpoints.check_fit(weights, as_saved.state_dict(), vocabulary.fingerprint(), f"{paths[0]} does not fit {path}")
    as_saved.load_state_dict(weights["state_dict"])
    return TrainedRun(model.to(device).eval(), vocabulary, Search(**record["search"]), config, result or {})


class RunChoice(Settings):
    """The settings that the commands on a finished run share."""

    run: Path
    beam: PositiveInt | None = None
    length_penalty: NonNegativeFloat | None = None
    checkpoint: str | list[str] | None = None
    device: Literal["cpu", "cuda"] = "cpu"

    def load(self) -> TrainedRun:
        if self.device == "cuda" and not torch.cuda.is_available():
            raise MetacompError("PyTorch sees no CUDA GPU. Use device=cpu.")
        trained = load_run(self.run, self.checkpoint, self.device)
        changes = self.model_dump(include={"beam", "length_penalty"}, exclude_none=True)
        return replace(trained, search=trained.search.model_copy(update=changes))
