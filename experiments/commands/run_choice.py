"""The settings that the commands on a finished run share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import PositiveInt

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.lightning_modules.predictor import LengthPenalty

if TYPE_CHECKING:
    from metacomp.experiments.run.load import TrainedRun


class RunChoice(Settings):
    run: Path
    beam: PositiveInt | None = None
    length_penalty: LengthPenalty | None = None
    checkpoint: str | list[str] | None = None
    device: Literal["cpu", "cuda"] = "cpu"

    def load(self) -> "TrainedRun":
        import torch

        from metacomp.experiments.run.load import load_run

        if self.device == "cuda" and not torch.cuda.is_available():
            raise MetacompError("PyTorch sees no CUDA GPU. Use device=cpu.")
        trained = load_run(self.run, self.checkpoint, self.device)
        changes = self.model_dump(include={"beam", "length_penalty"}, exclude_none=True)
        return replace(trained, search=trained.search.model_copy(update=changes))
