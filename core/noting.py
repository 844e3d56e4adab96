"""A part that takes notes on the training set, which its run stores."""

import json
from collections.abc import Sequence
from typing import Any, Self

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings

Notes = dict[str, Any]


class Noting(Settings):
    _notes: Notes = {}  # noqa: RUF012 (pydantic copies defaults)

    @property
    def notes(self) -> Notes:
        return self._notes

    def take_notes(self, train: Sequence[Any]) -> Notes:
        """What the other methods need to know of the training examples, as JSON. They find it in `self.notes`."""
        return {}

    def with_notes(self, notes: Notes) -> Self:
        part = self.model_copy()
        try:
            part._notes = json.loads(json.dumps(notes))  # As a later process will read them.
        except (TypeError, ValueError) as error:
            raise MetacompError(f"{type(self).__name__}.take_notes: {error}. Give only what JSON can hold.") from error
        return part
