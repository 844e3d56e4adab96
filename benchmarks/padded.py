"""The same models from PyTorch's own layers, on padded batches: the baseline for speed, and the tests' oracle."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from metacomp.datamodules.batching.batch import Batch
from metacomp.datamodules.vocabulary import PAD
from metacomp.lightning_modules.models.lstm import LstmDecoder, LstmEncoder


def positions(x: Tensor) -> Tensor:
    angles = torch.arange(x.shape[1])[:, None] * 10_000 ** (-torch.arange(0, x.shape[2], 2) / x.shape[2])
    table = torch.empty(x.shape[1:])
    table[:, 0::2], table[:, 1::2] = angles.sin(), angles.cos()
    return table.to(x)


class PaddedTransformer(nn.Module):
    def __init__(self, stack: Any, dropout: float) -> None:
        super().__init__()
        kind = nn.TransformerDecoderLayer if stack.cross else nn.TransformerEncoderLayer
        shape = stack.hidden, stack.heads, stack.layers[0].feed.expand.out_features
        self.layers = nn.ModuleList(kind(*shape, dropout, batch_first=True, norm_first=True) for _ in stack.layers)
        self.norm, self.dropout, self.positions = nn.LayerNorm(stack.hidden), nn.Dropout(dropout), stack.positions
        self.summary = None if stack.cross else nn.Parameter(torch.empty(1, stack.hidden))

    @staticmethod
    def weights(ours: dict[str, Tensor], cross: bool) -> dict[str, Tensor]:
        names = {"own_norm": "norm1", "cross_norm": "norm2", "feed_norm": "norm3" if cross else "norm2"}
        names |= {"feed.expand": "linear1", "feed.contract": "linear2", "own.output": "self_attn.out_proj"}
        names |= {"cross.output": "multihead_attn.out_proj", "own.query.": "self_attn.in_proj_"}
        names |= {"cross.query.": "multihead_attn.in_proj_"}
        theirs = {}
        for name, value in ours.items():
            if ".query." in name:
                value = torch.cat([ours[name.replace("query", part)] for part in ("query", "key", "value")])
            if ".key." not in name and ".value." not in name:
                theirs[next((name.replace(old, new) for old, new in names.items() if old in name), name)] = value
        return theirs

    def encode(self, x: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        x, padding = torch.cat([self.summary.expand(len(x), 1, -1), x], 1), F.pad(padding, (1, 0))
        x = self.dropout(x + positions(x) if self.positions else x)
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=padding)
        x = self.norm(x)
        return x[:, 1:], x[:, 0]

    def decode(self, x: Tensor, memory: Tensor, summary: Tensor, padding: Tensor) -> Tensor:
        x = self.dropout(x + positions(x) if self.positions else x)
        future = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device).triu(1)
        for layer in self.layers:
            x = layer(x, memory, tgt_mask=future, memory_key_padding_mask=padding)
        return self.norm(x)


class PaddedLstmEncoder(nn.Module):
    def __init__(self, encoder: Any, dropout: float) -> None:
        super().__init__()
        sizes = encoder.embedding, encoder.hidden // 2, len(encoder.layers)
        self.lstm, self.dropout = nn.LSTM(*sizes, dropout=dropout, bidirectional=True), nn.Dropout(dropout)

    @staticmethod
    def weights(ours: dict[str, Tensor], cross: bool) -> dict[str, Tensor]:
        theirs = {}
        for name, value in ours.items():
            _, layer, kind = name.split(".")
            for suffix, half in zip(("", "_reverse"), value.chunk(2), strict=True):
                stem = {"input": "weight_ih", "bias": "bias_ih", "recurrent": "weight_hh"}[kind]
                theirs[f"lstm.{stem}_l{layer}{suffix}"] = half[0].T if kind == "recurrent" else half
        return theirs

    def encode(self, x: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        states, (last, _) = self.lstm(pack_padded_sequence(self.dropout(x), (~padding).sum(1).cpu(), True, False))
        return pad_packed_sequence(states, True)[0], torch.cat([last[-2], last[-1]], 1)


class PaddedLstmDecoder(nn.Module):
    def __init__(self, decoder: Any, dropout: float) -> None:
        super().__init__()
        hidden, attention = decoder.ask.shape
        self.cell, self.dropout = nn.LSTMCell(decoder.embedding + hidden, hidden), nn.Dropout(dropout)
        self.key, self.query = nn.Linear(hidden, attention), nn.Linear(hidden, attention, bias=False)
        self.score, self.combine = nn.Linear(attention, 1, bias=False), nn.Linear(2 * hidden, hidden, bias=False)

    @staticmethod
    def weights(ours: dict[str, Tensor], cross: bool) -> dict[str, Tensor]:
        fed, own = ours["recurrent"].T.chunk(2, 1)
        cell = {
            "cell.weight_ih": torch.cat([ours["input"], fed], 1),
            "cell.weight_hh": own,
            "cell.bias_ih": ours["bias"],
        }
        rest = {"query.weight": ours["ask"].T, "score.weight": ours["score"].T, "combine.weight": ours["combine"].T}
        return cell | rest | {name: ours[name] for name in ("key.weight", "key.bias")}

    def decode(self, x: Tensor, memory: Tensor, summary: Tensor, padding: Tensor) -> Tensor:
        keys, state, outputs = self.key(memory), (summary, summary), [torch.zeros_like(summary)]
        for word in self.dropout(x).unbind(1):
            state = self.cell(torch.cat([word, outputs[-1]], 1), state)
            scores = self.score((keys + self.query(state[0])[:, None]).tanh())[..., 0].masked_fill(padding, -torch.inf)
            context = (scores.softmax(1)[:, None] @ memory)[:, 0]
            outputs.append(self.dropout(self.combine(torch.cat([state[0], context], 1)).tanh()))
        return torch.stack(outputs[1:], 1)


class Padded(nn.Module):
    """A copy of a `Seq2Seq`. PyTorch's second LSTM bias is frozen at zero, so both have the same parameters."""

    def __init__(self, model: Any, dropout: float) -> None:
        super().__init__()
        kinds = {LstmEncoder: PaddedLstmEncoder, LstmDecoder: PaddedLstmDecoder}
        self.source, self.target = (nn.Embedding(*side.weight.shape) for side in (model.source, model.target))
        self.encoder, self.decoder = (
            kinds.get(type(m), PaddedTransformer)(m, dropout) for m in (model.encoder, model.decoder)
        )
        self.output = nn.Linear(*model.output.weight.shape[::-1], bias=False)
        self.to(model.output.weight)
        zeros = {name: 0 * value.requires_grad_(False) for name, value in self.named_parameters() if "bias_hh" in name}
        self.load_state_dict(self.translate(model.state_dict()) | zeros)

    def translate(self, ours: dict[str, Tensor]) -> dict[str, Tensor]:
        """Weights or gradients, under this model's names."""
        theirs = {name: value for name, value in ours.items() if "coder." not in name}
        for side in "encoder", "decoder":
            own = {name.partition(".")[2]: value for name, value in ours.items() if name.startswith(side)}
            theirs |= {f"{side}.{name}": v for name, v in getattr(self, side).weights(own, side == "decoder").items()}
        return theirs

    def forward(self, batch: Batch) -> Tensor:
        """The mean over examples of the summed NLL."""
        source, target = batch.source.ids, batch.target.ids
        memory = self.encoder.encode(self.source(source), source == PAD)
        logits = self.output(self.decoder.decode(self.target(batch.previous.ids), *memory, source == PAD))
        return F.cross_entropy(logits.flatten(0, 1), target.flatten(), ignore_index=PAD, reduction="sum") / len(target)
