"""Replies, each kept in a file as it arrives, so that a stopped run pays for nothing twice."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from metacomp.core.errors import FromLaterRelease, MetacompError
from metacomp.core.files import digest, read_record, with_checksum, write_json
from metacomp.core.words import Words

FORMAT = 1


class Reply(BaseModel):
    text: str
    """As the model wrote it."""
    tokens_in: int
    tokens_out: int
    was_cut: bool
    """Whether it reached the limit on its length."""


class Answer(NamedTuple):
    question: int
    """Its number among those that were asked."""
    dropped_shots: int
    reply: Reply


class Exchange(BaseModel):
    source: str
    prompt: str
    dropped_shots: int
    reply: Reply


class Replies:
    """The folder is a run's, so one source always has one prompt."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, source: Words) -> Exchange | None:
        return self._read(self._path(source))

    def keep(self, source: Words, exchange: Exchange) -> None:
        with suppress(PermissionError):  # Somebody else's run can still predict.
            write_json(self._path(source), with_checksum(FORMAT, exchange.model_dump()))

    def usage(self) -> dict[str, int]:
        totals = Counter(tokens_in=0, tokens_out=0, shortened_prompts=0, cut_replies=0)
        for each in filter(None, map(self._read, self.folder.glob("*.json"))):
            totals.update(tokens_in=each.reply.tokens_in, tokens_out=each.reply.tokens_out)
            totals.update(shortened_prompts=int(each.dropped_shots > 0), cut_replies=int(each.reply.was_cut))
        return dict(totals)

    def _path(self, source: Words) -> Path:
        return self.folder / f"{digest(source)[:24]}.json"

    @staticmethod
    def _read(path: Path) -> Exchange | None:
        """None if it is missing or damaged. It is then asked for again."""
        try:
            return read_record(path, FORMAT, Exchange, "ask again")
        except FromLaterRelease:
            raise
        except MetacompError:
            return None
