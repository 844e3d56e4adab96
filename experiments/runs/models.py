"""Building a run's model, and loading a trained one from its folder."""

import inspect
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from metacomp.core.errors import MetacompError, suggestion
from metacomp.core.settings import Settings
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.config.building import build, target_class
from metacomp.experiments.config.composing import LOOSE_MODEL_KEYS, PRESET_SIZES, Config
from metacomp.experiments.runs.folder import RunFolder
from metacomp.lightning_modules import checkpoints
from metacomp.lightning_modules.decoding.network import Network
from metacomp.lightning_modules.decoding.predictor import Predictor


def build_network(section: Config, vocabulary: Vocabulary, seed: int = 0) -> nn.Module:
    """The weights depend on the seed and the model alone, whatever the method."""
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return build(section, "model", nn.Module, vocabulary=vocabulary)


def check_settings_are_read(model: nn.Module, config: Config) -> None:
    """`Seq2Seq` takes any key, for its encoder and decoder to refer to. Refuse one that nothing reads."""
    for key in config.get(LOOSE_MODEL_KEYS, []):
        if key in getattr(model, "unread_settings", ()):
            others = set(config["model"]) - {key, "_target_"}
            raise MetacompError(f"model.{key} is not a setting. {suggestion(key, others)}")


def start_like(model: nn.Module, smaller: nn.Module) -> None:
    """Give a model the initial weights of one with fewer tokens, wherever both have a weight."""
    with torch.no_grad():
        ours = model.state_dict()
        for name, theirs in smaller.state_dict().items():
            if isinstance(theirs, torch.Tensor):
                ours[name][tuple(map(slice, theirs.shape))] = theirs


def build_predictor(section: Config, key: str = "model") -> Predictor:
    cls = target_class(section, key, Predictor)
    # An experiment may set sizes for a network. They are no more a predictor's concern than the optimizer is.
    ignored = set(PRESET_SIZES) - set(inspect.signature(cls).parameters)
    section = {name: value for name, value in section.items() if name not in ignored}
    return build(section, key, (Predictor, Settings))


def load_network(folder: RunFolder, names: Sequence[str | Path], device: str = "cpu") -> Network:
    """With the weights of one checkpoint, or the average of several. Each is a name or a `.ckpt` file."""
    paths = [Path(name) if Path(name).suffix == ".ckpt" else folder.checkpoint(str(name)) for name in names]
    weights = checkpoints.average(paths) if len(paths) > 1 else checkpoints.load(paths[0])
    vocabulary = Vocabulary.load(folder.vocabulary_path)
    model = build_network(weights["model"], vocabulary)
    as_saved = nn.ModuleDict({"model": model})
    complaint = f"{paths[0]} does not fit {folder.path}"
    checkpoints.check_fit(weights, as_saved.state_dict(), vocabulary.fingerprint(), complaint)
    as_saved.load_state_dict(weights["state_dict"])
    return Network(model.to(device).eval(), vocabulary)


def load_predictor(folder: Path, section: Config, key: str = "model") -> Predictor:
    if not folder.is_dir():
        raise MetacompError(f"There is no folder {folder}. Restore it, or train again in a new folder.")
    predictor = build_predictor(section, key)
    predictor.load(folder)
    return predictor
