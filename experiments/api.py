"""The Python API. What is named here keeps working in later releases; every other module is internal.

A name is imported when it is first used, since PyTorch and Lightning take seconds. `api.pyi` lists them for editors.
"""

from importlib import import_module
from typing import Any

_NAMES_BY_MODULE = {
    "core.errors": ["BadSettings", "MetacompError"],
    "core.trees": ["Tree"],
    "datamodules.augment.base": ["Augmenter", "CombinedAugmenter"],
    "datamodules.augment.geca": ["Geca"],
    "datamodules.batching.batch": ["Batch", "Tokens"],
    "datamodules.batching.datamodule": ["PairedDataModule"],
    "datamodules.batching.noise": ["CombinedNoise", "Noise", "SeqMix", "SwitchOut", "WordDrop"],
    "datamodules.batching.sampler": ["Sampler"],
    "datamodules.batching.settings": ["Batching"],
    "datamodules.datasets.base": ["Dataset"],
    "datamodules.example": ["Corpus", "Example"],
    "datamodules.neighbours": ["find_neighbours"],
    "datamodules.targets.form": ["Form"],
    "datamodules.vocabulary": ["Vocabulary"],
    "experiments.commands.in_python": ["run_study", "train"],
    "experiments.report.analyses": ["diagnose"],
    "experiments.results.loading": ["load_results"],
    "experiments.run.load": ["TrainedRun", "load_run"],
    "experiments.scoring.base": ["Measurement", "Metric", "PredictedSet"],
    "kernels.base": ["Kernel"],
    "kernels.bm25": ["Bm25Kernel"],
    "kernels.levenshtein": ["LevenshteinKernel"],
    "kernels.partial_tree": ["PartialTreeKernel"],
    "kernels.partners": ["Partners"],
    "kernels.subsequence": ["StringKernel"],
    "kernels.tree_edit": ["TreeEditKernel"],
    "lightning_modules.batch_loss": ["BatchLoss"],
    "lightning_modules.predictor": ["Prediction", "Predictor", "Search"],
    "lightning_modules.constraints": ["Constraint"],
    "lightning_modules.learner": ["Learner"],
    "lightning_modules.losses": ["SequenceLoss"],
    "lightning_modules.models.anchored.network": ["Anchored"],
    "lightning_modules.models.example_model": ["ExampleModel"],
    "lightning_modules.models.output": ["ModelOutput"],
    "lightning_modules.models.seq2seq": ["HiddenStates", "Seq2Seq"],
    "lightning_modules.models.state": ["State"],
    "lightning_modules.objectives": ["Joint", "Maml", "Objective", "Outcome", "Supervised"],
    "lightning_modules.optimisation": ["Adam"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"metacomp.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
