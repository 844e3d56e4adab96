"""A Hugging Face encoder-decoder, such as T5, behind the same interface as `Seq2Seq`."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.core.errors import MetacompError
from metacomp.datamodules.batching.batch import Batch, Tokens
from metacomp.datamodules.vocabulary import BOS, EOS, PAD, SPECIALS, UNK, PretrainedPieces, Vocabulary
from metacomp.lightning_modules.models.sizes import checked
from metacomp.lightning_modules.models.state import State


@contextmanager
def _hugging_face(name: str) -> Iterator[Any]:
    try:
        import transformers
    except ImportError as error:
        raise MetacompError(
            'model=pretrained needs an extra. In the clone, run: pip install -e ".[pretrained]"'
        ) from error
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise MetacompError(
            f"Cannot load model.name={name}: {cause} Name an encoder-decoder, or its folder."
        ) from error


@dataclass
class _CachedState(State):
    cache: Any = None

    def keep(self, hypotheses: Tensor, sentences: Tensor | None = None) -> None:
        super().keep(hypotheses, sentences)
        self.cache.reorder_cache(hypotheses)


class Pretrained(nn.Module):
    """Our id of a piece is theirs plus `SPECIALS`."""

    theirs: Tensor

    @staticmethod
    def own_vocabulary(settings: Mapping[str, Any]) -> Vocabulary:
        with _hugging_face(settings["name"]) as transformers:
            tokenizer = transformers.AutoTokenizer.from_pretrained(settings["name"])
        segmenter = PretrainedPieces(tokenizer.backend_tokenizer.to_str().encode())
        return Vocabulary(segmenter.pieces(), segmenter.pieces(), segmenter)

    @checked
    def __init__(self, *, vocabulary: Vocabulary, name: str, architecture: dict[str, Any] | None = None) -> None:
        """With `architecture`, as a checkpoint stores it, nothing is fetched and the weights are left to load."""
        super().__init__()
        with _hugging_face(name) as transformers:
            auto = transformers.AutoModelForSeq2SeqLM
            if architecture is None:
                self.network = auto.from_pretrained(name, attn_implementation="eager", dtype=torch.float32).train()
            else:
                self.network = auto.from_config(
                    transformers.AutoConfig.for_model(**architecture), attn_implementation="eager"
                )
        config = self.network.config
        if getattr(config, "scale_embedding", False):
            raise ValueError(f"{name} scales its embeddings, which is not supported. Use a model of T5's kind")
        self.rebuild_with = {"architecture": json.loads(config.to_json_string(use_diff=False))}
        unknown = vocabulary.target.ids.get("<unk>", SPECIALS + config.pad_token_id) - SPECIALS
        specials = [config.pad_token_id, config.decoder_start_token_id, config.eos_token_id, unknown]
        self.register_buffer(
            "theirs", torch.tensor([*specials, *range(len(vocabulary.target.tokens))]), persistent=False
        )

    def forward(self, batch: Batch) -> Tensor:
        """Log-probabilities (B, T, V)."""
        states, mask = self._encode(batch.source)
        output = self.network(
            encoder_outputs=(states,),
            attention_mask=mask,
            decoder_inputs_embeds=batch.previous.embed(self._embed),
            use_cache=False,
        )
        return self._log_probs(output.logits)

    def start(self, source: Tensor) -> State:
        states, mask = self._encode(Tokens(source))
        return _CachedState({}, {"states": states, "mask": mask})

    def step(self, previous: Tensor, state: _CachedState) -> Tensor:
        output = self.network(
            encoder_outputs=(state.hypotheses["states"],),
            attention_mask=state.hypotheses["mask"],
            decoder_inputs_embeds=self._embed(previous.reshape(-1, 1)),
            cache=state.cache,
            use_cache=True,
        )
        state.cache = output.cache
        return self._log_probs(output.logits).view(*previous.shape, -1)

    def _embed(self, ids: Tensor) -> Tensor:
        return F.embedding(self.theirs[ids], self.network.get_input_embeddings().weight)

    def _encode(self, source: Tokens) -> tuple[Tensor, Tensor]:
        """These models expect the source to end in EOS."""
        vectors, lengths = F.pad(source.embed(self._embed), (0, 0, 0, 1)), (source.ids != PAD).sum(1, keepdim=True)
        places = torch.arange(vectors.shape[1], device=vectors.device)
        vectors = torch.where((places == lengths)[..., None], self._embed(lengths.new_tensor(EOS)), vectors)
        mask = (places <= lengths).long()
        return self.network.get_encoder()(inputs_embeds=vectors, attention_mask=mask).last_hidden_state, mask

    def _log_probs(self, logits: Tensor) -> Tensor:
        """Their EOS becomes ours. Its own column, like our other special tokens', gets a probability of about zero."""
        log_probs = logits.log_softmax(-1, self.network.dtype).index_select(-1, self.theirs)
        unused = torch.cat([self.theirs.new_tensor([PAD, BOS, UNK]), SPECIALS + self.theirs[:SPECIALS]])
        return log_probs.index_fill(-1, unused, -100.0)
