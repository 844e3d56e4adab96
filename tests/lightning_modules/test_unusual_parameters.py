"""A user's model may lay its parameters out in any way."""

import pytest
import torch
from support import fit, toy_data
from torch import nn

from metacomp.experiments.api import Learner, Maml, Supervised


class Bigrams(nn.Module):
    def __init__(self, size, layout):
        super().__init__()
        torch.manual_seed(0)
        self.embedding = nn.Embedding(size, 6, sparse=layout == "sparse")
        weight = torch.randn(size, 6)
        self.weight = nn.Parameter(weight.T if layout == "transposed" else weight.T.contiguous())

    def forward(self, batch):
        return (self.embedding(batch.previous.ids) @ self.weight).log_softmax(-1)


@pytest.mark.parametrize("objective", [Supervised(), Maml(inner_lr=0.1)], ids=["supervised", "maml"])
@pytest.mark.parametrize("layout", ["transposed", "sparse"])
def test_it_trains_as_the_plain_layout_does(layout, objective):
    data = toy_data()
    models = [Bigrams(len(data.pool.vocabulary.target), each) for each in (layout, "plain")]
    for model in models:
        fit(Learner(model, objective), data, steps=3)
    torch.testing.assert_close(models[0].state_dict(), models[1].state_dict())
