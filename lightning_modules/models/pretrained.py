"""A Hugging Face encoder-decoder or language model, such as T5 or GPT-2, behind the same interface as `Seq2Seq`."""

import json
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.datamodules.batching.batch import Batch, Tokens
from metacomp.datamodules.vocabulary import BOS, EOS, PAD, SPECIALS, UNK, Vocabulary
from metacomp.lightning_modules.models.adapters import NewTokens, add_adapters, checksum, store_only_what_trains
from metacomp.lightning_modules.models.hugging_face import (
    Framing,
    find_framing,
    framing_of,
    load_network,
    load_vocabulary,
)
from metacomp.lightning_modules.models.sizes import Size, checked
from metacomp.lightning_modules.models.state import State

NEW_TOKEN_NOISE = 0.3


@dataclass
class _CachedState(State):
    cache: Any = None

    def keep(self, hypotheses: Tensor, sentences: Tensor | None = None) -> None:
        super().keep(hypotheses, sentences)
        self.cache.reorder_cache(hypotheses)


def _untie_what_differs(model: nn.Module, weights: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
    """A config may tie weights that the published model keeps apart, as Flan-T5's does. The checkpoint knows better."""
    sharing: dict[nn.Parameter, list[str]] = defaultdict(list)
    for name, parameter in model.named_parameters(remove_duplicate=False):
        sharing[parameter].append(name)
    for parameter, (first, *others) in sharing.items():
        for name in others:
            if not torch.equal(weights[prefix + name], weights[prefix + first]):
                module, _dot, attribute = name.rpartition(".")
                setattr(model.get_submodule(module), attribute, nn.Parameter(parameter.detach().clone()))


class Pretrained(nn.Module):
    """Our id of a piece is theirs plus `SPECIALS`. A language model reads the source, a line break and the target."""

    theirs: Tensor
    opening: Tensor

    @staticmethod
    def own_vocabulary(settings: Mapping[str, Any]) -> Vocabulary:
        return load_vocabulary(settings["name"], settings.get("revision"))

    @checked
    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        name: str,
        revision: str | None = None,
        lora_rank: Size | None = None,
        architecture: dict[str, Any] | None = None,
        framing: Framing | None = None,
    ) -> None:
        """A checkpoint stores `architecture` and `framing`. With them, nothing is fetched but adapters' base."""
        super().__init__()
        self.network = load_network(name, architecture, revision)
        config = self.network.config
        if framing is None:  # The first release's checkpoints have none, and their models got no opening.
            framing = find_framing(name, config, revision) if architecture is None else framing_of(config, [])
        unknown = vocabulary.target.ids.get("<unk>", SPECIALS + framing.padding) - SPECIALS
        base = checksum(self.network) if lora_rank else None
        known, wanted = len(vocabulary.segmenter.pieces()), len(vocabulary.target.tokens)
        if architecture is None:
            self._add_tokens(known, wanted, unknown)
        self.rebuild_with: dict[str, Any] = {"framing": framing.model_dump()}
        self.new_tokens: NewTokens | None = None
        if lora_rank and base is not None:
            self.rebuild_with["revision"] = getattr(config, "_commit_hash", None) or revision
            add_adapters(self.network, lora_rank)
            if wanted > known:
                output = self.network.get_output_embeddings()
                self.new_tokens = NewTokens(known, wanted - known, output.weight.shape[1])
                output.register_forward_hook(self.new_tokens.after_output_layer)
            store_only_what_trains(self, base, name)
        else:
            self.rebuild_with["architecture"] = json.loads(config.to_json_string(use_diff=False))
            self.register_load_state_dict_pre_hook(_untie_what_differs)
        theirs = [framing.padding, framing.start, framing.end, unknown, *range(len(vocabulary.target.tokens))]
        self.register_buffer("theirs", torch.tensor(theirs), persistent=False)
        self.register_buffer("opening", torch.tensor(framing.opening, dtype=torch.long) + SPECIALS, persistent=False)

    @torch.no_grad()
    def _add_tokens(self, known: int, wanted: int, unknown: int) -> None:
        """The characters that the tokenizer lacks start near its token for unknown text."""
        if wanted > len(self.network.get_input_embeddings().weight):
            self._grow_tables(wanted)
        layers = self._table(of_source=True), self._table(of_source=False), self.network.get_output_embeddings()
        for table in {layer.weight for layer in layers}:
            noise = torch.randn(wanted - known, table.shape[1], generator=torch.Generator().manual_seed(0))
            table[known:wanted] = table[unknown] + NEW_TOKEN_NOISE * table[unknown].std() * noise

    def _grow_tables(self, rows: int) -> None:
        """Resizing ties the output layer to the embeddings if the config says so, even if they were apart."""
        output = self.network.get_output_embeddings().weight
        own_output = None if output is self.network.get_input_embeddings().weight else output.detach().clone()
        self.network.resize_token_embeddings(rows, mean_resizing=False)
        if own_output is not None:
            self.network.get_output_embeddings().weight = nn.Parameter(
                F.pad(own_output, (0, 0, 0, rows - len(own_output)))
            )

    def longest_target(self, source_length: int) -> int:
        """How many tokens its positions leave for the target. Below 0 if even the source does not fit."""
        positions = getattr(self.network.config, "max_position_embeddings", None) or sys.maxsize
        room = positions - len(self.opening) - 1
        if not self._has_encoder:
            return room - source_length
        return room if source_length <= room else -1

    def forward(self, batch: Batch) -> Tensor:
        """Log-probabilities (B, T, V)."""
        length, previous = batch.previous.ids.shape[1], batch.previous.embed(self._embed)
        if self._has_encoder:
            states, mask = self._encode(batch.source)
            logits = self._decode(self._opened(previous, after=1), states, mask, use_cache=False).logits
            return self._log_probs(logits[:, -length:])
        prompt, mask = self._prompt(batch.source)
        mask = torch.cat([mask, (batch.previous.ids != PAD).long()], 1)
        vectors = torch.cat([prompt, previous], 1)
        return self._log_probs(self._continue(vectors, mask, use_cache=False, logits_to_keep=length).logits)

    def start(self, source: Tensor) -> State:
        if self._has_encoder:
            states, mask = self._encode(Tokens(source))
            return _CachedState({}, {"states": states, "mask": mask})
        prompt, mask = self._prompt(Tokens(source))
        return _CachedState(
            {}, {"mask": mask}, cache=self._continue(prompt, mask, use_cache=True, logits_to_keep=1).cache
        )

    def step(self, previous: Tensor, state: _CachedState) -> Tensor:
        vectors, kept = self._embed(previous.reshape(-1, 1)), state.hypotheses
        if self._has_encoder:
            vectors = self._opened(vectors, after=1) if state.cache is None else vectors
            output = self._decode(vectors, kept["states"], kept["mask"], cache=state.cache, use_cache=True)
        else:
            kept["mask"] = F.pad(kept["mask"], (0, 1), value=1)
            output = self._continue(vectors, kept["mask"], cache=state.cache, use_cache=True)
        state.cache = output.cache
        return self._log_probs(output.logits[:, -1]).view(*previous.shape, -1)

    @property
    def _has_encoder(self) -> bool:
        return self.network.config.is_encoder_decoder

    def _table(self, of_source: bool) -> Any:
        """T5Gemma has one for each side."""
        return (
            self.network.get_decoder() if self._has_encoder and not of_source else self.network
        ).get_input_embeddings()

    def _embed(self, ids: Tensor, of_source: bool = False) -> Tensor:
        table, theirs = self._table(of_source), self.theirs[ids]
        vectors = F.embedding(theirs, table.weight)
        if self.new_tokens is not None:
            vectors = vectors + self.new_tokens.change_of_embedding(theirs)
        return vectors * getattr(table, "embed_scale", 1)

    def _opened(self, vectors: Tensor, after: int = 0) -> Tensor:
        """(B, T, D), with the opening tokens put in after this many positions."""
        if not len(self.opening):
            return vectors
        opening = self._embed(self.opening, of_source=after == 0).expand(len(vectors), -1, -1)
        return torch.cat([vectors[:, :after], opening, vectors[:, after:]], 1)

    def _source(self, source: Tokens) -> tuple[Tensor, Tensor]:
        """The opened source's vectors (B, S, D) and its lengths (B, 1)."""
        vectors = source.embed(partial(self._embed, of_source=True))
        return self._opened(vectors), (source.ids != PAD).sum(1, keepdim=True) + len(self.opening)

    def _encode(self, source: Tokens) -> tuple[Tensor, Tensor]:
        """These models expect the source to end in EOS."""
        vectors, lengths = self._source(source)
        vectors = F.pad(vectors, (0, 0, 0, 1))
        places = torch.arange(vectors.shape[1], device=vectors.device)
        vectors = torch.where(
            (places == lengths)[..., None], self._embed(lengths.new_tensor(EOS), of_source=True), vectors
        )
        mask = (places <= lengths).long()
        return self.network.get_encoder()(inputs_embeds=vectors, attention_mask=mask).last_hidden_state, mask

    def _decode(self, vectors: Tensor, states: Tensor, mask: Tensor, **options: Any) -> Any:
        from transformers.modeling_outputs import BaseModelOutput

        encoded = BaseModelOutput(last_hidden_state=states)  # type: ignore[arg-type]
        return self.network(encoder_outputs=encoded, attention_mask=mask, decoder_inputs_embeds=vectors, **options)

    def _prompt(self, source: Tokens) -> tuple[Tensor, Tensor]:
        """Padded on the left, so that all targets start in one column."""
        vectors, lengths = self._source(source)
        places = torch.arange(-vectors.shape[1], 0, device=vectors.device) + lengths  # (B, S), below 0 for padding
        return vectors.take_along_dim(places.clamp(min=0)[..., None], 1), (places >= 0).long()

    def _continue(self, vectors: Tensor, mask: Tensor, **options: Any) -> Any:
        """`mask` covers what is cached, and then the vectors."""
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -vectors.shape[1] :]
        return self.network(inputs_embeds=vectors, attention_mask=mask, position_ids=positions, **options)

    def _log_probs(self, logits: Tensor) -> Tensor:
        """Their EOS becomes ours. Its own column, like our other special tokens', gets a probability of about zero."""
        log_probs = logits.log_softmax(-1, self.network.dtype).index_select(-1, self.theirs)
        framing = torch.cat([SPECIALS + self.theirs[:SPECIALS], self.opening])
        return log_probs.index_fill(-1, torch.cat([self.theirs.new_tensor([PAD, BOS, UNK]), framing]), -100.0)
