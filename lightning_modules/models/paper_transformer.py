"""The Transformer of the DG-MAML authors' code, where it differs from the usual one."""

from typing import Any

from torch import Tensor, nn

from metacomp.lightning_modules.models.attention import AttentionLayout
from metacomp.lightning_modules.models.ops.dropout import Dropout
from metacomp.lightning_modules.models.ops.packing import Memory, Packing
from metacomp.lightning_modules.models.transformer import TransformerDecoder, TransformerEncoder, lead_with_summary


class PaperTransformerEncoder(TransformerEncoder):
    """A norm follows every layer, and the CLS token has neither a position nor dropout."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        gaps = len(self.at_each_depth()) - 1
        self.norms_between = nn.ModuleList(nn.LayerNorm(self.hidden) for _ in range(gaps))

    def forward(self, x: Tensor, words: Packing) -> Memory:
        packing, parts = lead_with_summary(words, x.device)
        summaries = self.summary.expand(len(words.lengths), -1)
        x = parts.gather([summaries, self.placed(x, words.positions)])  # (N + B, D)
        layout = AttentionLayout(packing, packing, self.heads, causal=False, like=x)
        for layer, norm in zip(self.at_each_depth(), [*self.norms_between, self.norm], strict=True):
            x = norm(layer(x, layout))
        summary, states = parts.spread(x)
        return Memory(states, words, summary)


class PaperTransformerDecoder(TransformerDecoder):
    """The target's embeddings have no dropout."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.dropout = Dropout(0.0)
