from metacomp.core.errors import BadSettings as BadSettings, MetacompError as MetacompError
from metacomp.core.trees import Tree as Tree
from metacomp.datamodules.augment.base import Augmenter as Augmenter, CombinedAugmenter as CombinedAugmenter
from metacomp.datamodules.augment.geca import Geca as Geca
from metacomp.datamodules.batching.batch import Batch as Batch, Tokens as Tokens
from metacomp.datamodules.batching.datamodule import PairedDataModule as PairedDataModule
from metacomp.datamodules.batching.noise import (
    CombinedNoise as CombinedNoise,
    Noise as Noise,
    SeqMix as SeqMix,
    SwitchOut as SwitchOut,
    WordDrop as WordDrop,
)
from metacomp.datamodules.batching.sampler import Sampler as Sampler
from metacomp.datamodules.batching.settings import Batching as Batching
from metacomp.datamodules.datasets.base import Dataset as Dataset
from metacomp.datamodules.example import Corpus as Corpus, Example as Example
from metacomp.datamodules.neighbours import find_neighbours as find_neighbours
from metacomp.datamodules.targets.form import Form as Form
from metacomp.datamodules.vocabulary import Vocabulary as Vocabulary
from metacomp.experiments.commands.in_python import run_study as run_study, train as train
from metacomp.experiments.report.analyses import diagnose as diagnose
from metacomp.experiments.results.loading import load_results as load_results
from metacomp.experiments.run.load import TrainedRun as TrainedRun, load_run as load_run
from metacomp.experiments.scoring.base import Measurement as Measurement, Metric as Metric, PredictedSet as PredictedSet
from metacomp.kernels.base import Kernel as Kernel
from metacomp.kernels.bm25 import Bm25Kernel as Bm25Kernel
from metacomp.kernels.levenshtein import LevenshteinKernel as LevenshteinKernel
from metacomp.kernels.partial_tree import PartialTreeKernel as PartialTreeKernel
from metacomp.kernels.partners import Partners as Partners
from metacomp.kernels.subsequence import StringKernel as StringKernel
from metacomp.kernels.tree_edit import TreeEditKernel as TreeEditKernel
from metacomp.lightning_modules.batch_loss import BatchLoss as BatchLoss
from metacomp.lightning_modules.constraints import Constraint as Constraint
from metacomp.lightning_modules.learner import Learner as Learner
from metacomp.lightning_modules.losses import SequenceLoss as SequenceLoss
from metacomp.lightning_modules.models.anchored.network import Anchored as Anchored
from metacomp.lightning_modules.models.example_model import ExampleModel as ExampleModel
from metacomp.lightning_modules.models.output import ModelOutput as ModelOutput
from metacomp.lightning_modules.models.seq2seq import HiddenStates as HiddenStates, Seq2Seq as Seq2Seq
from metacomp.lightning_modules.models.state import State as State
from metacomp.lightning_modules.objectives import (
    Joint as Joint,
    Maml as Maml,
    Objective as Objective,
    Outcome as Outcome,
    Supervised as Supervised,
)
from metacomp.lightning_modules.optimisation import Adam as Adam
from metacomp.lightning_modules.predictor import (
    Prediction as Prediction,
    Predictor as Predictor,
    Search as Search,
)
