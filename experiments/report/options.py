"""The settings of a report."""

from pathlib import Path

from pydantic import PositiveFloat

from metacomp.core.settings import Settings
from metacomp.experiments.store.records import Spread


class ReportOptions(Settings):
    runs: Path | list[Path]
    output_dir: Path | None = None
    baseline: str | None = None
    set: str | None = None
    metric: str | None = None
    spread: Spread | None = None
    gain: PositiveFloat | None = None
    pair: tuple[str, str] | None = None
    data_dir: Path | None = None

    @property
    def roots(self) -> list[Path]:
        return (self.runs if isinstance(self.runs, list) else [self.runs]) or [Path()]
