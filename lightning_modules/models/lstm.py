"""The bidirectional LSTM encoder and the attentive, input-feeding LSTM decoder.

The loops are written out because cuDNN's RNN has no second derivative. Rows are sorted by length so that finished
ones drop out, and whatever does not depend on the previous step is computed for all steps at once. Each step's
function has its derivative beside it, for `unroll`: a change to one needs the same change to the other.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.datamodules.batching.sending import send
from metacomp.lightning_modules.models.ops.dropout import Dropout
from metacomp.lightning_modules.models.ops.links import (
    Carry,
    Link,
    Matrix,
    Nodes,
    Place,
    Scale,
    SequenceMatrix,
    Softmax,
    Steps,
)
from metacomp.lightning_modules.models.ops.packing import Arrangement, Memory, Packing
from metacomp.lightning_modules.models.ops.unrolling import Derivative, unroll
from metacomp.lightning_modules.models.sizes import Rate, Size, checked
from metacomp.lightning_modules.models.state import State

through_sigmoid = torch.ops.aten.sigmoid_backward  # (x, s) -> x * s * (1 - s)
through_tanh = torch.ops.aten.tanh_backward  # (x, t) -> x * (1 - t * t)


def cell(gates: Tensor, last_c: Tensor) -> tuple[Tensor, Tensor]:
    i, f, _, o = gates.sigmoid().chunk(4, -1)
    c = torch.addcmul(f * last_c, i, gates.chunk(4, -1)[2].tanh())
    return o * c.tanh(), c


def cell_derivative(nodes: Nodes, h: Place) -> Derivative:
    i, f, g, o = nodes["gates"].chunk(4, -1)
    i, f, g, o, squashed = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid(), nodes["c"].tanh()
    return [
        (Scale(("gates", 0, 4), "c"), through_sigmoid(g, i)),
        (Scale(("gates", 1, 4), "c"), through_sigmoid(nodes["last_c"], f)),
        (Scale(("gates", 2, 4), "c"), through_tanh(i, g)),
        (Scale("last_c", "c"), f),
        (Scale(("gates", 3, 4), h), through_sigmoid(squashed, o)),
        (Scale("c", h), through_tanh(o, squashed)),
        (Carry("c", "last_c"), None),
    ]


def uniform(*shape: int, hidden: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-(hidden**-0.5), hidden**-0.5))


class TimeMajor:
    """The tokens of a batch, one time step after another, longest sequence first."""

    def __init__(self, packing: Packing, device: torch.device) -> None:
        self.order = packing.lengths.argsort(descending=True, stable=True)
        self.steps = Steps(packing.mask.sum(0).tolist(), device)
        time, self.rows = packing.mask[self.order].T.nonzero().T  # Each token's step and sorted row.
        first, lengths = packing.places[self.order, 0][self.rows], packing.lengths[self.order][self.rows]
        self.ahead, self.back = first + time, first + lengths - 1 - time  # Its packed place, read from either end.


class BidirectionalLayer(nn.Module):
    """The two directions are two lanes that advance together."""

    def __init__(self, inputs: int, hidden: int, two_biases: bool = False) -> None:
        super().__init__()
        self.input = uniform(2 * 4 * hidden, inputs, hidden=hidden)
        self.bias = uniform(2 * 4 * hidden, hidden=hidden)
        self.recurrent = uniform(2, hidden, 4 * hidden, hidden=hidden)
        self.state_bias = uniform(2 * 4 * hidden, hidden=hidden) if two_biases else None

    def forward(self, x: Tensor, lanes: Arrangement, steps: Steps) -> Tensor:
        bias = self.bias if self.state_bias is None else self.bias + self.state_bias
        [gates] = lanes.spread(F.linear(x, self.input, bias).view(2 * len(x), -1))  # (N, 2, 4H)
        nodes = unroll(partial(self._loop, steps), self._derivative, steps, gates=gates, recurrent=self.recurrent)
        return lanes.gather([nodes["h"]]).view(len(x), -1)  # (N, 2H)

    @staticmethod
    def _loop(steps: Steps, given: Nodes) -> list[Nodes]:
        recurrent = given["recurrent"]
        h = c = recurrent.new_zeros(steps.sizes[0], 2, recurrent.shape[1])
        by_step: list[Nodes] = []
        for gates in given["gates"].split(steps.sizes):
            last_h, last_c = h[: len(gates)], c[: len(gates)]
            gates = gates + last_h.transpose(0, 1).bmm(recurrent).transpose(0, 1)
            h, c = cell(gates, last_c)
            by_step.append({"last_h": last_h, "last_c": last_c, "gates": gates, "c": c, "h": h})
        return by_step

    @staticmethod
    def _derivative(nodes: Nodes) -> Derivative:
        return [(Matrix("last_h", "gates"), "recurrent"), *cell_derivative(nodes, "h"), (Carry("h", "last_h"), None)]


class LstmEncoder(nn.Module):
    @checked
    def __init__(self, *, embedding: Size, hidden: Size, layers: Size, dropout: Rate, two_biases: bool = False) -> None:
        """`hidden` counts both directions. PyTorch's LSTM has `two_biases`, whose sum moves twice as far in a step."""
        super().__init__()
        if hidden % 2:
            raise ValueError(f"hidden={hidden} must be even, to be shared by two directions")
        self.embedding, self.hidden, self.dropout = embedding, hidden, Dropout(dropout)
        self.layers = nn.ModuleList(
            BidirectionalLayer(hidden if i else embedding, hidden // 2, two_biases) for i in range(layers)
        )

    def forward(self, x: Tensor, packing: Packing) -> Memory:
        tokens = TimeMajor(packing, x.device)
        lanes = Arrangement([torch.stack([2 * tokens.ahead, 2 * tokens.back + 1], 1)], 2 * len(x), x.device)
        for layer in self.layers:
            x = layer(self.dropout(x), lanes, tokens.steps)
        first = packing.places[:, 0]
        ends = torch.stack([2 * (first + packing.lengths - 1), 2 * first + 1], 1)  # Last forward, first backward.
        return Memory(x, packing, F.embedding(send(ends, x.device), x.view(2 * len(x), -1)).flatten(1))


def attend(weights: Nodes, gates: Tensor, last_c: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Nodes:
    """A decoder's step from its gates (B, K, 4H) on, for B sentences with K hypotheses each."""
    h, c = cell(gates, last_c)
    query = (h @ weights["ask"])[:, :, None]  # (B, K, 1, A)
    energy = (matches := keys + query).tanh()  # (B, K, S, A)
    scores = (energy @ weights["score"])[..., 0] + bias  # (B, K, S)
    attention = scores.softmax(-1)
    both = torch.cat([h, attention @ values], -1)  # (B, K, 2H)
    combined = both @ weights["combine"]
    return {
        **{"last_c": last_c, "gates": gates, "c": c, "query": query, "matches": matches},
        **{"energy": energy, "scores": scores, "attention": attention, "both": both, "combined": combined},
        "fed": combined.tanh(),
    }


def attend_derivative(kept: Tensor, nodes: Nodes) -> Derivative:
    """`kept` is the dropout mask of the fed vector."""
    h, context = ("both", 0, 2), ("both", 1, 2)
    return [
        *cell_derivative(nodes, h),
        (Matrix(h, "query"), "ask"),
        (Link("query", "matches"), None),
        (Scale("matches", "energy"), 1 - nodes["energy"].square()),
        (Matrix("energy", "scores"), "score"),
        (Softmax("scores", "attention"), nodes["attention"]),
        (SequenceMatrix("attention", context), "values"),
        (Matrix("both", "combined"), "combine"),
        (Scale("combined", "fed"), through_tanh(kept, nodes["combined"].tanh())),
        (Carry("fed", ("last", 0, 2)), None),
        (Carry(h, ("last", 1, 2)), None),
    ]


def decoder_step(weights: Nodes, gates: Tensor, last: Tensor, *rest: Tensor) -> Nodes:
    """`last` (B, K, 2H) is what the step before has carried over. The `rest` is for `attend`."""
    return {"last": last, **attend(weights, gates + last @ weights["recurrent"], *rest)}


def decoder_derivative(nodes: Nodes) -> Derivative:
    return [(Matrix("last", "gates"), "recurrent"), *attend_derivative(nodes["kept"], nodes)]


def carried(nodes: Nodes) -> Tensor:
    """The fed vector joined to the state."""
    return torch.cat([nodes["fed"], nodes["both"].chunk(2, -1)[0]], -1)


class LstmDecoder(nn.Module):
    @checked
    def __init__(self, *, embedding: Size, hidden: Size, attention: Size, dropout: Rate) -> None:
        super().__init__()
        self.embedding, self.hidden, self.dropout = embedding, hidden, Dropout(dropout)
        self.input = uniform(4 * hidden, embedding, hidden=hidden)
        self.bias = uniform(4 * hidden, hidden=hidden)
        self.recurrent = uniform(2 * hidden, 4 * hidden, hidden=hidden)  # Of the fed vector, then of the state.
        self.key = nn.Linear(hidden, attention)
        self.ask = uniform(hidden, attention, hidden=hidden)
        self.score = uniform(attention, 1, hidden=attention)
        self.combine = uniform(2 * hidden, hidden, hidden=2 * hidden)  # Of the state, then of the context.

    def forward(self, x: Tensor, packing: Packing, memory: Memory) -> Tensor:
        tokens = TimeMajor(packing, x.device)
        sizes, by_time = tokens.steps.sizes, Arrangement([tokens.ahead[:, None]], len(x), x.device)
        source = Arrangement([memory.packing.places[tokens.order]], len(memory.states), x.device)
        [keys], [values] = source.spread(self.key(memory.states)), source.spread(memory.states)  # (B, S, A), (B, S, H)
        kept = self.dropout(self.bias.new_ones(len(x), 1, self.hidden))
        first = F.pad(
            memory.summary[send(tokens.order, x.device), None], (0, 0, 0, 0, 0, len(x) - len(keys))
        )  # Zero after step 0.

        def loop(given: Nodes) -> list[Nodes]:
            by_step: list[Nodes] = []
            last, c = given["last"], given["last_c"]
            for gates, keys, mask in zip(
                *(t.split(sizes) for t in (given["gates"], given["matches"], given["kept"])), strict=True
            ):
                n = len(gates)
                nodes = decoder_step(given, gates, last[:n], c[:n], keys, given["values"][:n], given["bias"][:n])
                nodes["fed"].mul_(mask)
                last, c = carried(nodes), nodes["c"]
                by_step.append(nodes)
            return by_step

        nodes = unroll(
            loop,
            decoder_derivative,
            tokens.steps,
            gates=F.linear(by_time.spread(self.dropout(x))[0], self.input, self.bias),  # (N, 1, 4H)
            matches=keys.index_select(0, send(tokens.rows, x.device))[:, None],  # (N, 1, S, A)
            last=F.pad(first, (self.hidden, 0)),
            last_c=first,
            values=values,
            bias=memory.bias(tokens.order)[:, None],
            kept=kept,
            **self._weights(),
        )
        return by_time.gather([nodes["fed"]])  # (N, H)

    def _weights(self) -> Nodes:
        return {"recurrent": self.recurrent, "ask": self.ask, "score": self.score, "combine": self.combine}

    def start(self, memory: Memory) -> State:
        values = memory.packing.pad(memory.states)
        return State(
            {"keys": self.key(values), "values": values, "bias": memory.bias()},
            {"last": F.pad(memory.summary, (self.hidden, 0)), "c": memory.summary},
        )

    def step(self, x: Tensor, state: State) -> Tensor:
        last, c = (state.hypotheses[name].unflatten(0, x.shape[:2]) for name in ("last", "c"))
        keys, values, bias = (state.sentences[name] for name in ("keys", "values", "bias"))
        nodes = decoder_step(
            self._weights(), F.linear(x, self.input, self.bias), last, c, keys[:, None], values, bias[:, None]
        )
        state.hypotheses.update(last=carried(nodes).flatten(0, 1), c=nodes["c"].flatten(0, 1))
        return nodes["fed"]
