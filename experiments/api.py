"""The Python API. What is named here keeps working in later releases; every other module is internal."""

from metacomp.core.errors import BadSettings, MetacompError
from metacomp.core.trees import Tree
from metacomp.datamodules.augment.base import Augmenter, CombinedAugmenter
from metacomp.datamodules.augment.geca import Geca
from metacomp.datamodules.batching.batch import Batch, Tokens
from metacomp.datamodules.batching.datamodule import Batching, PairedDataModule
from metacomp.datamodules.batching.noise import CombinedNoise, Noise, SeqMix, SwitchOut, WordDrop
from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.example import Corpus, Example
from metacomp.datamodules.neighbours import find_neighbours
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.from_python import run_study, train
from metacomp.experiments.report.records import load_results
from metacomp.experiments.runs.trained import TrainedRun, load_run
from metacomp.experiments.scoring.base import Measurement, Metric, PredictedSet
from metacomp.kernels.base import Kernel
from metacomp.kernels.levenshtein import LevenshteinKernel
from metacomp.kernels.partial_tree import PartialTreeKernel
from metacomp.kernels.partners import Partners
from metacomp.kernels.subsequence import StringKernel
from metacomp.kernels.tree_edit import TreeEditKernel
from metacomp.lightning_modules.batch_loss import BatchLoss
from metacomp.lightning_modules.decoding.predictor import Prediction, Predictor, Search
from metacomp.lightning_modules.learner import Learner
from metacomp.lightning_modules.losses import SequenceLoss
from metacomp.lightning_modules.models.output import ModelOutput
from metacomp.lightning_modules.models.seq2seq import HiddenStates, Seq2Seq
from metacomp.lightning_modules.models.state import State
from metacomp.lightning_modules.objectives import Joint, Maml, Objective, Outcome, Supervised
from metacomp.lightning_modules.optimisation import Adam

__all__ = [
    "Adam",
    "Augmenter",
    "BadSettings",
    "Batch",
    "BatchLoss",
    "Batching",
    "CombinedAugmenter",
    "CombinedNoise",
    "Corpus",
    "Dataset",
    "Example",
    "Geca",
    "HiddenStates",
    "Joint",
    "Kernel",
    "Learner",
    "LevenshteinKernel",
    "Maml",
    "Measurement",
    "MetacompError",
    "Metric",
    "ModelOutput",
    "Noise",
    "Objective",
    "Outcome",
    "PairedDataModule",
    "PartialTreeKernel",
    "Partners",
    "PredictedSet",
    "Prediction",
    "Predictor",
    "Search",
    "Seq2Seq",
    "SeqMix",
    "SequenceLoss",
    "State",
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
    "load_results",
    "load_run",
    "run_study",
    "train",
]
