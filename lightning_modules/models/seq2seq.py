"""Any encoder joined to any decoder."""

import inspect
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.datamodules.batching.batch import Batch, Tokens
from metacomp.datamodules.vocabulary import UNK, Vocabulary
from metacomp.lightning_modules.models.copying import Copy
from metacomp.lightning_modules.models.embedding import Embedding
from metacomp.lightning_modules.models.ops.packing import Memory, Packing
from metacomp.lightning_modules.models.output import ModelOutput
from metacomp.lightning_modules.models.sizes import checked
from metacomp.lightning_modules.models.state import State


class HiddenStates:
    """The last layer of the encoder and of the decoder, with zeros for padding."""

    def __init__(self, memory: Memory, decoded: Tensor, packing: Packing) -> None:
        self._memory, self._decoded, self._packing = memory, decoded, packing

    @cached_property
    def source(self) -> Tensor:
        return self._memory.packing.pad(self._memory.states)  # (B, S, D)

    @cached_property
    def target(self) -> Tensor:
        return self._packing.pad(self._decoded)  # (B, T, D)

    @property
    def summary(self) -> Tensor:
        return self._memory.summary  # (B, D)


class Seq2Seq(nn.Module):
    @checked
    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        encoder: Any,
        decoder: Any,
        copy: bool = False,
        tie_output: bool = False,
        scale_embeddings: bool = False,
        xavier_embeddings: bool = False,
        output_bias: bool = False,
        **shared: Any,
    ) -> None:
        """`shared` holds the sizes that the encoder and the decoder refer to, and the fields of a subclass."""
        super().__init__()
        for name in self._fields() & set(shared):
            setattr(self, name, shared[name])
        self.unread_settings = set(shared) - self._fields()
        if encoder.hidden != decoder.hidden:
            raise ValueError(f"the encoder's width {encoder.hidden} must equal the decoder's, {decoder.hidden}")
        if tie_output and decoder.embedding != decoder.hidden:
            raise ValueError("tie_output needs embeddings as wide as the decoder")
        if tie_output and output_bias:
            raise ValueError("a tied output layer has no bias. Set tie_output or output_bias to false")
        self.source = Embedding(len(vocabulary.source), encoder.embedding, scale_embeddings, xavier_embeddings)
        self.target = Embedding(len(vocabulary.target), decoder.embedding, scale_embeddings, xavier_embeddings)
        self.encoder, self.decoder = encoder, decoder
        self.output = None if tie_output else nn.Linear(decoder.hidden, len(vocabulary.target), bias=output_bias)
        self.copy = Copy(vocabulary, decoder.hidden) if copy else None

    @classmethod
    def _fields(cls) -> set[str]:
        """The annotated class attributes of subclasses, such as `penalty: float = 0.1`."""
        subclasses = cls.__mro__[: cls.__mro__.index(Seq2Seq)]
        return {name for each in subclasses for name in inspect.get_annotations(each)}

    def forward(self, batch: Batch) -> Tensor | ModelOutput:
        """Log-probabilities (N, V) for the N target tokens that are not padding, row after row."""
        memory = self.encode(batch.source)
        packing = Packing(batch.target.lengths())
        x = self.decoder(self.target.packed(batch.previous), packing, memory)  # (N, D)
        states = HiddenStates(memory, x, packing)
        if self.copy is None:
            log_probs = self.logits(x).log_softmax(-1, self.target.weight.dtype)
        else:
            padded = self.copy(self.logits(states.target), states.target, states.source, memory.bias(), batch.source)
            log_probs = packing.pack(padded)[:, : len(self.target.weight)]
        terms = self.loss_terms(states, batch)
        return log_probs if isinstance(terms, Mapping) and not terms else ModelOutput(log_probs, terms)

    def loss_terms(self, states: HiddenStates, batch: Batch) -> Mapping[str, Tensor]:
        """A subclass may add terms to the loss, by name. Each is summed over the batch's examples."""
        return {}

    def encode(self, source: Tokens) -> Memory:
        return self.encoder(self.source.packed(source), Packing(source.lengths()))

    def logits(self, x: Tensor) -> Tensor:
        if self.output is None:
            return F.linear(x, self.target.weight)
        return F.linear(x, self.output.weight, self.output.bias)

    def start(self, source: Tensor) -> State:
        memory = self.encode(Tokens(source.cpu()).sent(source.device))  # One read finds the padding.
        state = self.decoder.start(memory)
        if self.copy is not None:
            state.sentences.update(source=source, states=memory.packing.pad(memory.states), bias=memory.bias())
        return state

    def step(self, previous: Tensor, state: State) -> Tensor:
        """The last token of each hypothesis (B, K) in, the next one's log-probabilities (B, K, V) out."""
        x = self.decoder.step(self.target(torch.where(previous < len(self.target.weight), previous, UNK)), state)
        if self.copy is None:
            return self.logits(x).log_softmax(-1)
        kept = state.sentences
        return self.copy(self.logits(x), x, kept["states"], kept["bias"], Tokens(kept["source"]))
