"""The bidirectional LSTM encoder and the attentive, input-feeding LSTM decoder.

The loops are written out because cuDNN's RNN has no second derivative. Rows are sorted by length so that finished
ones drop out, and whatever does not depend on the previous step is computed for all steps at once.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.lightning_modules.models.dropout import Dropout
from metacomp.lightning_modules.models.packing import Arrangement, Memory, Packing
from metacomp.lightning_modules.models.reuse import Reused
from metacomp.lightning_modules.models.sizes import Rate, Size, checked
from metacomp.lightning_modules.models.state import State


def cell(gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    i, f, g, o = gates.chunk(4, -1)
    c = torch.addcmul(f.sigmoid() * c, i.sigmoid(), g.tanh())
    return o.sigmoid() * c.tanh(), c


def _uniform(*shape: int, hidden: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-(hidden**-0.5), hidden**-0.5))


def _time_steps(packing: Packing, order: Tensor, backwards: bool = False) -> list[Tensor]:
    """For each step, the packed tokens that the unfinished rows read."""
    lengths, first = packing.lengths[order], packing.places[order, 0]
    running = packing.mask.sum(0).tolist()
    return [(first + lengths - 1 - t if backwards else first + t)[:rows] for t, rows in enumerate(running)]


class BidirectionalLayer(nn.Module):
    """Both directions advance together, as a stack of two."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.input = _uniform(2 * 4 * hidden, inputs, hidden=hidden)
        self.bias = _uniform(2 * 4 * hidden, hidden=hidden)
        self.recurrent = _uniform(2, hidden, 4 * hidden, hidden=hidden)

    def forward(self, x: Tensor, steps: Arrangement) -> Tensor:
        inputs = steps.spread(F.linear(x, self.input, self.bias).view(2 * len(x), -1))  # each (2, rows, 4H)
        recurrent = Reused(self.recurrent)
        states: list[Tensor] = []
        h = c = x.new_zeros(2, inputs[0].shape[1], self.recurrent.shape[1])
        for gates in inputs:
            if (rows := gates.shape[1]) < h.shape[1]:
                h, c = h[:, :rows], c[:, :rows]
            h, c = cell(gates + recurrent(h) if states else gates, c)
            states.append(h)
        return steps.gather(states).view(len(x), -1)  # (N, 2H)


class LstmEncoder(nn.Module):
    @checked
    def __init__(self, *, embedding: Size, hidden: Size, layers: Size, dropout: Rate) -> None:
        """`hidden` counts both directions."""
        super().__init__()
        if hidden % 2:
            raise ValueError(f"hidden={hidden} must be even, to be shared by two directions")
        self.embedding, self.hidden, self.dropout = embedding, hidden, Dropout(dropout)
        self.layers = nn.ModuleList(BidirectionalLayer(hidden if i else embedding, hidden // 2) for i in range(layers))

    def forward(self, x: Tensor, packing: Packing) -> Memory:
        order = packing.lengths.argsort(descending=True, stable=True)
        pairs = zip(_time_steps(packing, order), _time_steps(packing, order, backwards=True), strict=True)
        steps = Arrangement([torch.stack([2 * ahead, 2 * back + 1]) for ahead, back in pairs], 2 * len(x), x.device)
        for layer in self.layers:
            x = layer(self.dropout(x), steps)
        first = packing.places[:, 0]
        ends = torch.stack([2 * (first + packing.lengths - 1), 2 * first + 1], 1)  # Last forward, first backward.
        return Memory(x, packing, F.embedding(ends.to(x.device), x.view(2 * len(x), -1)).flatten(1))


class LstmDecoder(nn.Module):
    @checked
    def __init__(self, *, embedding: Size, hidden: Size, attention: Size, dropout: Rate) -> None:
        super().__init__()
        self.embedding, self.hidden, self.dropout = embedding, hidden, Dropout(dropout)
        self.input = _uniform(4 * hidden, embedding, hidden=hidden)
        self.bias = _uniform(4 * hidden, hidden=hidden)
        self.recurrent = _uniform(2 * hidden, 4 * hidden, hidden=hidden)  # Of the fed vector, then of the state.
        self.key = nn.Linear(hidden, attention)
        self.query = _uniform(hidden, attention, hidden=hidden)
        self.score = _uniform(attention, hidden=attention)
        self.combine = _uniform(2 * hidden, hidden, hidden=2 * hidden)  # Of the state, then of the context.

    def forward(self, x: Tensor, packing: Packing, memory: Memory) -> Tensor:
        order = packing.lengths.argsort(descending=True, stable=True)
        steps = Arrangement(_time_steps(packing, order), len(x), x.device)
        source = Arrangement([memory.packing.places[order]], len(memory.states), x.device)
        [keys], [values] = source.spread(self.key(memory.states)), source.spread(memory.states)  # (B, S, A), (B, S, H)
        advance = _Recurrence(self, keys, values, memory.bias(order))
        h = c = memory.summary[order]
        fed, outputs = torch.zeros_like(h), []
        for gates in steps.spread(F.linear(self.dropout(x), self.input, self.bias)):  # (rows, 4H)
            if (rows := len(gates)) < len(h):
                fed, h, c = fed[:rows], h[:rows], c[:rows]
            fed, h, c = advance(gates, fed, h, c)
            outputs.append(fed)
        return steps.gather(outputs)  # (N, H)

    def start(self, memory: Memory) -> State:
        values = memory.packing.pad(memory.states)
        return State(
            {"keys": self.key(values), "values": values, "bias": memory.bias()},
            {"fed": torch.zeros_like(memory.summary), "h": memory.summary, "c": memory.summary},
        )

    def step(self, x: Tensor, state: State) -> Tensor:
        advance = _Recurrence(self, *(state.sentences[name] for name in ("keys", "values", "bias")))
        gates = F.linear(x.flatten(0, 1), self.input, self.bias)  # (B * K, 4H)
        fed, h, c = advance(gates, **state.hypotheses, beam=x.shape[1])
        state.hypotheses.update(fed=fed, h=h, c=c)
        return fed.unflatten(0, x.shape[:2])


class _Recurrence:
    """One decoder step, for the first rows of a batch."""

    def __init__(self, decoder: LstmDecoder, keys: Tensor, values: Tensor, bias: Tensor) -> None:
        self.decoder, self.keys, self.values, self.bias = decoder, keys[:, None], Reused(values), bias[:, None]
        self.recurrent, self.query, self.combine = map(Reused, (decoder.recurrent, decoder.query, decoder.combine))

    def __call__(self, gates: Tensor, fed: Tensor, h: Tensor, c: Tensor, beam: int = 1) -> tuple[Tensor, ...]:
        if (rows := len(gates) // beam) < len(self.keys):
            self.keys, self.bias = self.keys[:rows], self.bias[:rows]
        h, c = cell(gates + self.recurrent(torch.cat([fed, h], 1)), c)
        energy = (self.keys + self.query(h).view(rows, beam, 1, -1)).tanh()  # (rows, K, S, A)
        weights = (energy @ self.decoder.score + self.bias).softmax(-1)  # (rows, K, S)
        context = self.values(weights).view(h.shape)
        return self.decoder.dropout(self.combine(torch.cat([h, context], 1)).tanh()), h, c
