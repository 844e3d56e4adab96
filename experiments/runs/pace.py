"""A run's place among the many of a study or a sweep, and the time that they still need."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from metacomp.experiments.config.run_settings import RunSettings
from metacomp.experiments.runs.cost import DEFAULT_STEPS, counts


@dataclass(frozen=True)
class Pace:
    """Jobs may be in other processes, so each one tells the time left from the clock and its own progress."""

    whole: str
    """What the runs make up: a study or a sweep."""
    work: Sequence[float]
    """What each run has left, in the order in which they start."""
    later_work: float
    """Of the runs that are launched after these."""
    at_once: int
    started: float

    def time_left(self, number: int, share_done: float) -> str:
        """When this run is so far. Runs that started with it are taken to be as far, and earlier ones to be done."""
        first = number - number % self.at_once
        done = sum(self.work[:first]) + share_done * sum(self.work[first : first + self.at_once])
        if not done:
            return ""
        seconds = (time.time() - self.started) * (sum(self.work) + self.later_work - done) / done
        return f"  ({self.whole}: about {timedelta(seconds=round(seconds))} left)"


@dataclass(frozen=True)
class Job:
    title: str
    pace: Pace
    number: int

    def time_left(self, share_done: float) -> str:
        return self.pace.time_left(self.number, share_done)


def rough_passes(settings: RunSettings, examples: int, steps_done: int = 0) -> float:
    """A guess at the rest of a run's work that builds no batches. It is good enough to tell the time left."""
    if not settings.is_network:
        return examples
    trainer, batch = settings.trainer, settings.batch
    each = counts(settings.objective, batch.accumulate, 1)
    limits = [  # In meta-train examples.
        trainer.max_steps and trainer.max_steps * batch.size * batch.accumulate,
        trainer.max_epochs and trainer.max_epochs * examples,
        trainer.max_examples and trainer.max_examples / each["examples"],
        trainer.max_passes and trainer.max_passes / each["passes"],
    ]
    limit = min(filter(None, limits), default=DEFAULT_STEPS * batch.size)
    examples_done = steps_done * batch.size * batch.accumulate
    return max(limit - examples_done, 0) * each["passes"]
