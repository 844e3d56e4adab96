"""The Python API. What is named here keeps working in later releases; every other module is internal."""

from metacomp.core.errors import MetacompError
from metacomp.core.trees import Tree
from metacomp.datamodules.batching.batch import Batch, Tokens
from metacomp.datamodules.batching.datamodule import Batching, PairedDataModule
from metacomp.datamodules.batching.noise import SeqMix, SwitchOut, WordDrop
from metacomp.datamodules.batching.pool import find_neighbours
from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.example import Corpus, Example
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.runs.trained import TrainedRun, load_run
from metacomp.kernels.base import Kernel
from metacomp.kernels.levenshtein import LevenshteinKernel
from metacomp.kernels.partial_tree import PartialTreeKernel
from metacomp.kernels.partners import Partners
from metacomp.kernels.subsequence import StringKernel
from metacomp.kernels.tree_edit import TreeEditKernel
from metacomp.lightning_modules.batch_loss import BatchLoss
from metacomp.lightning_modules.learner import Learner
from metacomp.lightning_modules.losses import SequenceLoss
from metacomp.lightning_modules.objectives import Joint, Maml, Objective, Outcome, Supervised
from metacomp.lightning_modules.optimisation import Adam

__all__ = [
    "Adam",
    "Batch",
    "BatchLoss",
    "Batching",
    "Corpus",
    "Dataset",
    "Example",
    "Joint",
    "Kernel",
    "Learner",
    "LevenshteinKernel",
    "Maml",
    "MetacompError",
    "Objective",
    "Outcome",
    "PairedDataModule",
    "PartialTreeKernel",
    "Partners",
    "SeqMix",
    "SequenceLoss",
    "StringKernel",
    "Supervised",
    "SwitchOut",
    "Tokens",
    "TrainedRun",
    "Tree",
    "TreeEditKernel",
    "Vocabulary",
    "WordDrop",
    "find_neighbours",
    "load_run",
]
