"""A run's place among the many of a study or a sweep, and the time that they still need."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class Pace:
    """Jobs may be in other processes, so each one tells the time left from the clock and its own progress."""

    whole: str
    """What the runs make up: a study or a sweep."""
    work: Sequence[float]
    """Of each run, in the order in which they start."""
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
