"""A prompted language model as a predictor."""

import logging
import re
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt, PositiveInt

from metacomp.core.files import TRAIN_AGAIN, read_record, with_checksum, write_json
from metacomp.core.importing import import_extra
from metacomp.core.progress import progress
from metacomp.core.words import Words
from metacomp.datamodules.example import Example
from metacomp.kernels.base import Kernel
from metacomp.lightning_modules.models.hugging_face import load_tokenizer
from metacomp.lightning_modules.models.sizes import checked
from metacomp.lightning_modules.predictor import Prediction, Predictor, Search
from metacomp.lightning_modules.prompting.local import LocalModel
from metacomp.lightning_modules.prompting.replies import Exchange, Replies
from metacomp.lightning_modules.prompting.server import Server, guess_prompt_tokens, guess_tokens
from metacomp.lightning_modules.prompting.shots import Shots
from metacomp.lightning_modules.prompting.text import Layout, Prompt, TargetStyle

FORMAT = 1
PLAIN_ADDRESS = re.compile(r"https?://[^@?#\s]+")
ROOM_FOR_CHATTER = 32
ESTIMATED_FROM = 100

log = logging.getLogger(__name__)


class _Stored(BaseModel):
    seed: int
    pairs: list[tuple[Words, Words]]


class _Prompts(Sequence[Prompt]):
    """One source's prompts, each with one example fewer than the last. They are written when they are needed."""

    def __init__(self, layout: Layout, source: Words, shots: Sequence[Example]) -> None:
        self.layout, self.source, self.shots = layout, source, shots

    def __len__(self) -> int:
        return len(self.shots) + 1

    def __getitem__(self, dropped: int) -> Prompt:  # type: ignore[override]
        if dropped > len(self.shots):
            raise IndexError(dropped)
        return self.layout.prompt(self.source, self.shots[: len(self.shots) - dropped])


class Prompted(Predictor):
    @checked
    def __init__(
        self,
        *,
        name: str,
        instruction: str,
        template: str,
        shots: NonNegativeInt,
        similarity: Kernel | None,
        cover: bool = False,
        address: str | None = None,
        revision: str | None = None,
        context: PositiveInt | None = None,
        longest_reply: PositiveInt | None = None,
        at_once: PositiveInt = 8,
    ) -> None:
        if similarity is not None and similarity.reads != "source":
            raise ValueError("this kernel compares targets, and a new source has none. Use kernel=bm25")
        if address is not None and not PLAIN_ADDRESS.fullmatch(address):
            raise ValueError("write the address as http://HOST:PORT/v1, and put any key in METACOMP_API_KEY")
        self.name, self.address, self.revision, self.context = name, address, revision, context
        self.count, self.similarity, self.cover = shots, similarity, cover
        self.layout, self.longest_reply, self.at_once = Layout(instruction, template), longest_reply, at_once

    def fit(self, examples: Sequence[Example], folder: Path, seed: int) -> None:
        if self.address:
            import_extra("openai", "prompted", "model.address")
        else:
            load_tokenizer(self.name, self.revision)  # So that a wrong name is found now.
        pairs = sorted({(example.source, example.target) for example in examples})
        write_json(folder / "examples.json", with_checksum(FORMAT, {"seed": seed, "pairs": pairs}))

    def load(self, folder: Path) -> None:
        stored = read_record(folder / "examples.json", FORMAT, _Stored, TRAIN_AGAIN)
        self.shots = Shots(
            [Example(*pair) for pair in stored.pairs], self.count, self.similarity, self.cover, stored.seed
        )
        self.targets = TargetStyle([target for _, target in stored.pairs])
        self.replies = Replies(folder / "replies")

    def predict(self, sources: Sequence[Words], search: Search) -> list[list[Prediction]]:
        exchanges = {source: found for source in sources if (found := self.replies.get(source))}
        if missing := [source for source in sources if source not in exchanges]:
            prompts = self._prompts(missing, self.shots)
            with progress("Prompting", len(sources), len(sources) - len(missing)) as advance:
                for answers in self._model.answer(prompts):
                    for number, dropped, reply in answers:
                        source, prompt = missing[number], prompts[number][dropped].text
                        exchanges[source] = Exchange(
                            source=" ".join(source), prompt=prompt, dropped_shots=dropped, reply=reply
                        )
                        self.replies.keep(source, exchanges[source])
                    advance(len(answers))
        _tell_of_limits(exchanges.values())
        return [[Prediction(self.layout.answer(exchanges[source].reply.text, self.targets))] for source in sources]

    def usage(self) -> dict[str, int]:
        return self.replies.usage()

    def expected_usage(self, train: Sequence[Example], sources: Sequence[Words]) -> dict[str, int]:
        sample = sources[:: 1 + len(sources) // ESTIMATED_FROM]
        prompts = self._prompts(sample, Shots(train, self.count, self.similarity, self.cover, seed=0))
        of_prompt = sum(guess_prompt_tokens(each[0]) for each in prompts) / len(sample)
        of_reply = sum(guess_tokens(" ".join(example.target)) for example in train) / len(train)
        return {"tokens_in": round(of_prompt * len(sources)), "tokens_out": round(of_reply * len(sources))}

    def _prompts(self, sources: Sequence[Words], shots: Shots) -> list[_Prompts]:
        return [_Prompts(self.layout, *pair) for pair in zip(sources, shots.choose(sources), strict=True)]

    @cached_property
    def _model(self) -> LocalModel | Server:
        longest_target = max(guess_tokens(" ".join(example.target)) for example in self.shots.examples)
        limits = self.context, self.longest_reply or 2 * longest_target + ROOM_FOR_CHATTER, self.at_once
        return (
            Server(self.address, self.name, *limits) if self.address else LocalModel(self.name, self.revision, *limits)
        )


def _tell_of_limits(exchanges: Collection[Exchange]) -> None:
    if shortened := sum(each.dropped_shots > 0 for each in exchanges):
        log.warning(f"{shortened:,} of {len(exchanges):,} prompts dropped examples, to fit the model's context.")
    if cut := sum(each.reply.was_cut for each in exchanges):
        log.warning(f"{cut:,} of {len(exchanges):,} replies reached model.longest_reply, and were cut there.")
