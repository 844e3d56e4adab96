"""The JSON files of a run folder. A field with a default is one that older files lack."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field

from metacomp.core.code import CodeHashes, CodeVersions
from metacomp.experiments.scoring.base import MetricInfo

Spread = Literal["sd", "ci"]


class Cost(BaseModel):
    """Of training. What is not known is None."""

    examples: int | None = None
    passes: int | None = None
    tokens: int | None = None
    seconds: float | None = None
    """Of the steps alone."""
    usage: dict[str, int] = {}
    """What a predictor says that its answers took, such as a prompted model's tokens."""


class Hardware(BaseModel):
    device: str
    processes: int | None = None
    threads: int | None = None


class ScoredCheckpoint(BaseModel):
    name: str
    step: int


class Training(BaseModel):
    steps: int
    stopped_early: bool = False
    checkpoint: ScoredCheckpoint | None
    parameters: int
    trained_parameters: int | None = None
    training_seconds: float
    cost: Cost = Cost()
    hardware: Hardware


class Record(BaseModel):
    """`run.json`: the data and the code that a run started with."""

    id: str
    data: dict[str, str]
    """A checksum for each set."""
    case_groups: dict[str, list[str]]
    search: dict[str, Any]
    constraint_notes: dict[str, Any] = {}
    code: CodeVersions = {}
    accepted_code: CodeVersions = {}
    """Edits that the user has accepted since."""
    git_commit: str | None = None
    start_weights: str | None = None
    """The checksum of those that `trainer.start_from` gave."""
    threads: int | None = None
    training: Training | None = None
    """Present once training has ended."""


class Code(BaseModel):
    """The modules that had a part in a result."""

    model: CodeVersions = {}
    clone: CodeVersions = {}
    metrics: CodeHashes = {}
    git_commit: str | None = None


class _ScoresOfEverySet(BaseModel):
    examples: int
    exact_match: float


def _check_scores(scores: dict[str, Any]) -> dict[str, Any]:
    _ScoresOfEverySet.model_validate(scores, strict=True)
    return scores


class Result(Training):
    """`result.json`. It is written last, and so marks a run as complete."""

    seed: int
    metrics: dict[str, Annotated[dict[str, Any], AfterValidator(_check_scores)]]
    """By set, then by metric."""
    metric_info: dict[str, MetricInfo]
    overlap: dict[str, dict[str, int]] = {}
    """For each set, how many of its sources were trained on."""
    case_groups: dict[str, list[str]]
    set_notes: dict[str, str] = {}
    spread: Spread
    data: dict[str, str]
    database: str | None = None
    code: Code = Code()
    versions: dict[str, str]
    scoring: int
    """The version of the searches and the metrics."""
    has_faulty_predictions: bool = Field(default=False, exclude=True)
    has_faulty_scores: bool = Field(default=False, exclude=True)
    """Whether a fault that has been fixed since touched them. That is found when the file is read."""

    def training(self) -> Training:
        return Training(**{name: getattr(self, name) for name in Training.model_fields})


class Failure(BaseModel):
    """`failure.json`."""

    error: str
    cut_short: bool = False
    """Whether the cause is not known to be the run's settings, as with a kill or a full disk."""


class Verdicts(BaseModel):
    """`verdicts/SET.json`."""

    verdicts: dict[str, list[bool | float]]
    subsets: dict[str, list[bool]] = {}
    predictions: str | None = None
    """Their checksum."""
    written: list[tuple[int, str, str]] = []
    """The number, target and prediction of each row whose spacing the table of predictions does not keep."""
