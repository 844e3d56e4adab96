"""A model behind a server that speaks the OpenAI protocol."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager

from metacomp.core.errors import MetacompError
from metacomp.core.importing import import_extra
from metacomp.lightning_modules.prompting.replies import Answer, Reply
from metacomp.lightning_modules.prompting.text import Prompt, does_not_fit

KEY_VARIABLE = "METACOMP_API_KEY"
"""Not OPENAI_API_KEY, which would then go to any server that a run names."""
RETRIES = 6
SECONDS = 600
CHARACTERS_A_TOKEN = 3
TEMPLATE_TOKENS, TEMPLATE_TOKENS_A_TURN = 30, 6
"""What a chat template adds."""
TOO_LONG = re.compile(r"context[ _](length|size|window)|maximum model length|too long", re.IGNORECASE)

log = logging.getLogger(__name__)


def guess_tokens(text: str) -> int:
    return -(-len(text.encode()) // CHARACTERS_A_TOKEN)


def guess_prompt_tokens(prompt: Prompt) -> int:
    return guess_tokens(prompt.text) + TEMPLATE_TOKENS + TEMPLATE_TOKENS_A_TURN * len(prompt.messages)


@contextmanager
def _without_openais_variables() -> Iterator[None]:
    """The client would send the keys and headers that they hold to this server, whichever it is."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        yield
    finally:
        os.environ.update(hidden)


class Server:
    def __init__(self, address: str, name: str, context: int | None, longest_reply: int, at_once: int) -> None:
        self.address, self.name, self.context = address, name, context
        self.longest_reply, self.at_once = longest_reply, at_once
        self.openai = import_extra("openai", "prompted", "model.address")
        key = os.environ.get(KEY_VARIABLE, "").strip() or "none"
        with _without_openais_variables():
            self.client = self.openai.OpenAI(base_url=address, api_key=key, max_retries=RETRIES, timeout=SECONDS)
        log.info("Sending training examples and sources to %s, for the model %s.", address, name)

    def answer(self, choices: Sequence[Sequence[Prompt]]) -> Iterator[list[Answer]]:
        """As `LocalModel.answer`. After a failure nothing more is sent, and the replies on their way still arrive."""
        pool, failure = ThreadPoolExecutor(self.at_once), None
        try:
            numbers = {pool.submit(self._ask, prompts): number for number, prompts in enumerate(choices)}
            for request in as_completed(numbers):
                if request.cancelled():
                    continue
                if not request.exception():
                    yield [Answer(numbers[request], *request.result())]
                elif failure is None:
                    failure = request.exception()
                    for other in numbers:
                        other.cancel()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if failure:
            raise failure

    def _ask(self, prompts: Sequence[Prompt]) -> tuple[int, Reply]:
        for place, prompt in enumerate(prompts):
            if self.context and guess_prompt_tokens(prompt) + self.longest_reply > self.context:
                continue
            try:
                if reply := self._request(prompt):
                    return place, reply
            except self.openai.BadRequestError as error:
                if not TOO_LONG.search(str(error)):
                    raise self._failure(error) from None
            except (self.openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError) as error:
                raise self._failure(error) from None
        raise does_not_fit(prompt, self.name, "raise the server's context")

    def _request(self, prompt: Prompt) -> Reply | None:
        """None if the prompt left the reply too little room. llama.cpp then cuts the reply, with no error."""
        response = self.client.chat.completions.create(
            model=self.name, messages=prompt.messages, temperature=0, max_tokens=self.longest_reply
        )
        choice, usage = response.choices[0], response.usage
        text, was_cut = choice.message.content or "", choice.finish_reason == "length"
        if was_cut and usage and usage.completion_tokens < self.longest_reply:
            return None
        return Reply(
            text=text,
            tokens_in=usage.prompt_tokens if usage else guess_prompt_tokens(prompt),
            tokens_out=usage.completion_tokens if usage else guess_tokens(text),
            was_cut=was_cut,
        )

    def _failure(self, error: Exception) -> MetacompError:
        """A server's message may quote the key."""
        is_theirs = isinstance(error, self.openai.OpenAIError)
        cause = " ".join(str(error).split()) if is_theirs else "its answer is not in the OpenAI protocol"
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            cause = cause.replace(key, "...")
        return MetacompError(
            f"A request to {self.address} failed: {cause[:300].rstrip('.')}. Check model.address, model.name and "
            f"{KEY_VARIABLE}, then repeat the command. The replies so far are kept."
        )
