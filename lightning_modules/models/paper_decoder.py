"""The LSTM decoder of the DG-MAML authors' code. `docs/methods.md` lists how it differs from `LstmDecoder`."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.datamodules.batching.sending import send
from metacomp.lightning_modules.models.lstm import TimeMajor, attend, attend_derivative, carried, decoder_step, uniform
from metacomp.lightning_modules.models.ops.links import Matrix, Nodes, Scale
from metacomp.lightning_modules.models.ops.packing import Arrangement, Memory, Packing
from metacomp.lightning_modules.models.ops.unrolling import Derivative, unroll
from metacomp.lightning_modules.models.sizes import Rate, Size, checked
from metacomp.lightning_modules.models.state import State

GATES = 4
FORGET_GATE = 1


class _Cell(nn.Module):
    """The weights of the four gates."""

    def __init__(self, embedding: int, hidden: int) -> None:
        super().__init__()
        of_input, of_state = _orthogonal(embedding + hidden, hidden), _orthogonal(hidden, hidden)
        self.input = nn.Parameter(of_input[:, :embedding].clone())  # (4, E, H)
        self.recurrent = nn.Parameter(torch.cat([of_input[:, embedding:], of_state], 1))  # (4, 2H, H): fed, then state.
        self.bias = nn.Parameter(torch.zeros(GATES, hidden).index_fill(0, torch.tensor(FORGET_GATE), 1))
        self.state_bias = nn.Parameter(torch.zeros(GATES, hidden))


class _RaiseTo(torch.autograd.Function):
    """`buffer.clamp_(min=least)`. Only in here does `torch.func` let a model change a buffer that it was not given."""

    @staticmethod
    def forward(buffer: Tensor, least: int) -> Tensor:
        return buffer.clamp_(min=least).clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.mark_non_differentiable(output)


class PaperDecoder(nn.Module):
    longest_source: Tensor

    @checked
    def __init__(self, *, embedding: Size, hidden: Size, attention: Size, dropout: Rate) -> None:
        super().__init__()
        self.embedding, self.hidden, self.keep = embedding, hidden, 1 - dropout
        self.cell = _Cell(embedding, hidden)
        # These three start as the parts of one linear layer over the state joined to the source's state.
        self.ask = uniform(hidden, attention, hidden=2 * hidden)
        self.key = uniform(hidden, attention, hidden=2 * hidden)
        self.key_bias = uniform(attention, hidden=2 * hidden)
        self.score = uniform(attention, 1, hidden=attention)
        self.combine = uniform(2 * hidden, hidden, hidden=2 * hidden)  # Of the state, then of the context.
        self.register_buffer("longest_source", torch.zeros(()))

    def masks(self, sequences: int) -> Tensor:
        """(B, 4, E + 2H): what each gate sees of the embedding, the fed vector and the state, at every step."""
        masks = self.cell.input.new_full((sequences, GATES, self.embedding + 2 * self.hidden), self.keep)
        return masks.bernoulli_(self.keep) if self.training else masks

    def forward(self, x: Tensor, packing: Packing, memory: Memory) -> Tensor:
        tokens = TimeMajor(packing, x.device)
        order, rows, sizes = send(tokens.order, x.device), send(tokens.rows, x.device), tokens.steps.sizes
        by_time = Arrangement([tokens.ahead[:, None]], len(x), x.device)
        keys, values, bias = (part.index_select(0, order) for part in self._source(memory))
        first = F.pad(memory.summary[order, None], (0, 0, 0, 0, 0, len(x) - len(order)))  # Zero after step 0.
        input_masks, masks = self.masks(len(order))[order].split([self.embedding, 2 * self.hidden], -1)
        seen = by_time.spread(x)[0] * input_masks[rows]  # (N, 4, E)
        from_input = torch.einsum("nge,geh->ngh", seen, self.cell.input) + self.cell.bias + self.cell.state_bias

        def loop(given: Nodes) -> list[Nodes]:
            by_step: list[Nodes] = []
            last, c = given["last"], given["last_c"]
            for gates, keys in zip(given["gates"].split(sizes), given["matches"].split(sizes), strict=True):
                n = len(gates)
                seen = last[:n] * given["masks"][:n]  # (B, 4, 2H)
                from_last = torch.cat([seen[:, gate] @ given[f"recurrent{gate}"] for gate in range(GATES)], -1)
                source = keys, given["values"][:n], given["bias"][:n]
                nodes = attend(given, gates + from_last[:, None], c[:n], *source)
                by_step.append({"last": last[:n], "seen": seen.view(n, 1, -1), **nodes})
                last, c = carried(nodes), nodes["c"]
            return by_step

        nodes = unroll(
            loop,
            partial(_derivative, masks[rows]),
            tokens.steps,
            gates=from_input.reshape(len(x), 1, -1),  # (N, 1, 4H)
            matches=keys.index_select(0, rows)[:, None],  # (N, 1, S, A)
            last=F.pad(first, (self.hidden, 0)),
            last_c=first,
            values=values,
            bias=bias[:, None],
            masks=masks,
            **{f"recurrent{gate}": matrix for gate, matrix in enumerate(self.cell.recurrent)},
            **self._attention_weights(),
        )
        return by_time.gather([nodes["fed"]])  # (N, H)

    def _source(self, memory: Memory) -> tuple[Tensor, Tensor, Tensor]:
        """Attention's keys, values and bias. It sees the padding, which is zeros.

        In training a source is padded to the longest of its batch. After training it is padded to the longest that
        training saw, so that a prediction does not depend on its batch. All padding is alike, so one last position
        with a bias of log(count) stands for it.
        """
        values = F.pad(memory.packing.pad(memory.states), (0, 0, 0, 1))  # (B, S + 1, H)
        lengths = memory.packing.lengths
        if self.training:
            _RaiseTo.apply(self.longest_source, int(lengths.max()))
        width = int(lengths.max()) if self.training else self.longest_source
        padding = (width - send(lengths, values.device)).clamp(min=0).to(values.dtype)
        return values @ self.key + self.key_bias, values, torch.cat([memory.bias(), padding.log()[:, None]], 1)

    def _attention_weights(self) -> Nodes:
        return {"ask": self.ask, "score": self.score, "combine": self.combine}

    def start(self, memory: Memory) -> State:
        keys, values, bias = self._source(memory)
        return State(
            {"keys": keys, "values": values, "attention_bias": bias},
            {"last": F.pad(memory.summary, (self.hidden, 0)), "c": memory.summary},
        )

    def step(self, x: Tensor, state: State) -> Tensor:
        last, c = (state.hypotheses[name].unflatten(0, x.shape[:2]) for name in ("last", "c"))
        keys, values, bias = (state.sentences[name] for name in ("keys", "values", "attention_bias"))
        gates = (self.keep * x) @ _side_by_side(self.cell.input) + (self.cell.bias + self.cell.state_bias).flatten()
        weights = {"recurrent": _side_by_side(self.cell.recurrent), **self._attention_weights()}
        nodes = decoder_step(weights, gates, self.keep * last, c, keys[:, None], values, bias[:, None])
        state.hypotheses.update(last=carried(nodes).flatten(0, 1), c=nodes["c"].flatten(0, 1))
        return nodes["fed"]


def _derivative(masks: Tensor, nodes: Nodes) -> Derivative:
    """`masks` (N, 4, 2H) are those of the fed vector and the state."""
    masking = [(Scale("last", ("seen", gate, GATES)), masks[:, gate, None]) for gate in range(GATES)]
    gating = [(Matrix(("seen", gate, GATES), ("gates", gate, GATES)), f"recurrent{gate}") for gate in range(GATES)]
    return [*masking, *gating, *attend_derivative(torch.ones_like(nodes["fed"]), nodes)]


def _orthogonal(inputs: int, outputs: int) -> Tensor:
    return torch.stack([nn.init.orthogonal_(torch.empty(inputs, outputs)) for _ in range(GATES)])


def _side_by_side(of_gates: Tensor) -> Tensor:
    """(4, K, H) to (K, 4H)."""
    return of_gates.transpose(0, 1).flatten(1)
