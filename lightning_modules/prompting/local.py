"""A Hugging Face model that answers in this process."""

import sys
from collections.abc import Iterator, Sequence

import torch

from metacomp.lightning_modules.models.hugging_face import load_network, load_tokenizer
from metacomp.lightning_modules.prompting.replies import Answer, Reply
from metacomp.lightning_modules.prompting.text import Prompt, does_not_fit


class LocalModel:
    def __init__(self, name: str, revision: str | None, context: int | None, longest_reply: int, at_once: int) -> None:
        self.name, self.longest_reply, self.at_once = name, longest_reply, at_once
        self.tokenizer = load_tokenizer(name, revision)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self.network = load_network(name, None, revision, attention=None).to(device).eval()
        config = self.network.config
        self.has_encoder, self.is_chat = config.is_encoder_decoder, bool(self.tokenizer.chat_template)
        positions = getattr(config, "max_position_embeddings", None) or self.tokenizer.model_max_length
        context = min(context or sys.maxsize, positions)
        self.room = context if self.has_encoder else context - longest_reply
        ends = self.network.generation_config.eos_token_id
        self.ends = {self.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
        if not (self.is_chat or self.has_encoder):  # It would go on with examples of its own.
            self.ends |= {self.tokenizer(end, add_special_tokens=False).input_ids[-1] for end in ("\n", "\n\n")}

    def answer(self, choices: Sequence[Sequence[Prompt]]) -> Iterator[list[Answer]]:
        """Each question has prompts from the longest down. Yield the answers that are ready together."""
        fitting = [(number, *self._first_that_fits(prompts)) for number, prompts in enumerate(choices)]
        fitting.sort(key=lambda each: -len(each[2]))
        for start in range(0, len(fitting), self.at_once):
            numbers, places, prompts = zip(*fitting[start : start + self.at_once], strict=True)
            yield list(map(Answer, numbers, places, self._generate(prompts)))

    def _first_that_fits(self, prompts: Sequence[Prompt]) -> tuple[int, list[int]]:
        for place, prompt in enumerate(prompts):
            if len(ids := self._encode(prompt)) <= self.room:
                return place, ids
        raise does_not_fit(prompt, self.name, "choose another model")

    def _encode(self, prompt: Prompt) -> list[int]:
        text = prompt.text
        if self.is_chat:
            text = self.tokenizer.apply_chat_template(prompt.messages, add_generation_prompt=True, tokenize=False)
        return self.tokenizer(text, add_special_tokens=not self.is_chat, verbose=False).input_ids

    @torch.no_grad()
    def _generate(self, prompts: Sequence[list[int]]) -> Iterator[Reply]:
        padding = self.tokenizer.pad_token_id or min(self.ends)

        def padded(rows: Sequence[list[int]], value: int) -> torch.Tensor:
            side = "right" if self.has_encoder else "left"
            block = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True, value, side)
            return block.to(self.network.device)

        ids = padded(prompts, padding)
        written = self.network.generate(
            ids,
            attention_mask=padded([[1] * len(prompt) for prompt in prompts], 0),
            max_new_tokens=self.longest_reply,
            eos_token_id=sorted(self.ends),
            pad_token_id=padding,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            no_repeat_ngram_size=0,
        )
        for prompt, row in zip(prompts, written[:, 1 if self.has_encoder else ids.shape[1] :].tolist(), strict=True):
            end = next((place for place, token in enumerate(row) if token in self.ends), None)
            text = self.tokenizer.decode(row[:end], skip_special_tokens=True, clean_up_tokenization_spaces=False)
            yield Reply(text=text, tokens_in=len(prompt), tokens_out=len(row[:end]), was_cut=end is None)
