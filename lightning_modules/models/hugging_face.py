"""Loading a Hugging Face model and its tokenizer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from metacomp.core.errors import MetacompError
from metacomp.core.importing import import_extra
from metacomp.core.settings import Settings
from metacomp.datamodules.segmenters import Bytes, SpellingPieces
from metacomp.datamodules.vocabulary import Vocabulary


class Framing(Settings):
    """The model's own ids for what stands around a sentence."""

    opening: list[int]
    """What its tokenizer puts before a sentence, such as BART's `<s>`."""
    start: int
    """The decoder's first input. In a decoder-only model, it stands between the source and the target."""
    end: int
    padding: int


@contextmanager
def loading(name: str) -> Iterator[Any]:
    transformers = import_extra("transformers", "pretrained", "A Hugging Face model")
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise MetacompError(
            f"Cannot load model.name={name}: {cause} Name an encoder-decoder or a language model, or its folder."
        ) from error


def load_tokenizer(name: str, revision: str | None = None) -> Any:
    with loading(name) as transformers:
        return transformers.AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)


def load_vocabulary(name: str, revision: str | None = None) -> Vocabulary:
    tokenizer = load_tokenizer(name, revision)
    segmenter: Bytes | SpellingPieces
    if type(tokenizer).__name__ == "ByT5Tokenizer":
        segmenter = Bytes()
    elif hasattr(tokenizer, "backend_tokenizer"):
        segmenter = SpellingPieces(tokenizer.backend_tokenizer.to_str().encode()).uncut()
    else:
        raise MetacompError(f"model.name={name} has a tokenizer that cannot be stored. Use one with a tokenizer.json.")
    return Vocabulary(segmenter.pieces(), segmenter.pieces(), segmenter)


def load_network(
    name: str, architecture: dict[str, Any] | None, revision: str | None = None, attention: str | None = "eager"
) -> Any:
    """With `architecture`, nothing is fetched and the weights are left to load."""
    options = {"attn_implementation": attention, "dtype": torch.float32, "trust_remote_code": False}
    with loading(name) as transformers:
        if architecture is None:
            config = transformers.AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
        else:
            config = transformers.AutoConfig.for_model(**architecture)
        fills_blanks = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        if fills_blanks and not (config.is_encoder_decoder or getattr(config, "is_decoder", False)):
            raise ValueError("it is an encoder, which cannot write.")
        if config.is_encoder_decoder and getattr(config, "scale_embedding", False):
            raise ValueError("it scales its embeddings, which is not supported.")
        auto = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
        if architecture:
            return auto.from_config(config, **options).train()
        # On a GPU, kernels from the hub would be fetched and run. They have no second derivative either.
        return auto.from_pretrained(name, revision=revision, use_kernels=False, **options).train()


def find_framing(name: str, config: Any, revision: str | None) -> Framing:
    tokenizer = load_tokenizer(name, revision)
    framed, bare = (tokenizer("a", add_special_tokens=special).input_ids for special in (True, False))
    opening = framed[: framed.index(bare[0])]
    if config.is_encoder_decoder:
        return framing_of(config, opening)
    line_break = tokenizer("\n", add_special_tokens=False).input_ids[-1:]
    end = tokenizer.eos_token_id
    if end is None:
        raise MetacompError(f"model.name={name} has no token that ends a text. Name a model that has one.")
    start = line_break[0] if line_break and tokenizer.decode(line_break) == "\n" else end
    return Framing(opening=opening, start=start, end=end, padding=end)


def framing_of(config: Any, opening: list[int]) -> Framing:
    """For an encoder-decoder."""
    start, end = getattr(config, "decoder_start_token_id", None), config.eos_token_id
    start = config.bos_token_id if start is None else start
    return Framing(
        opening=opening, start=start, end=end[0] if isinstance(end, list) else end, padding=config.pad_token_id
    )
