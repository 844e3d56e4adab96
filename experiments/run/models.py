"""Building a run's model, loading a trained one, and putting its parser and its way back around it."""

import inspect
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from metacomp.core.errors import FromLaterRelease, MetacompError, suggestion
from metacomp.core.files import REPEAT_COMMAND
from metacomp.core.settings import Settings
from metacomp.datamodules.targets.form import Form
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.config.building import build, target_class
from metacomp.experiments.config.composing import PRESET_SIZES
from metacomp.experiments.config.keys import LOOSE_MODEL_KEYS, Config
from metacomp.experiments.run.plan import Run
from metacomp.experiments.store.folder import RunFolder
from metacomp.lightning_modules import checkpoints
from metacomp.lightning_modules.decoding.network import Network
from metacomp.lightning_modules.decoding.wrappers import ViaForm, WithParser
from metacomp.lightning_modules.predictor import Predictor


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


def with_form(model: Predictor, form: Form | None) -> Predictor:
    return ViaForm(model, form) if form else model


def assemble(run: Run, model: Predictor, parser_folder: Path) -> Predictor:
    """A parser is fitted here, into an empty folder, on the original training examples."""
    section = run.config["parser"]
    if section["_target_"]:
        build_predictor(section, "parser").fit(list(run.data.learned.train), parser_folder, run.settings.seed)
        model = WithParser(model, load_predictor(parser_folder, section, "parser"))
    return with_form(model, run.data.form)


def assemble_stored(folder: RunFolder, config: Config, model: Predictor) -> Predictor:
    if config["parser"]["_target_"]:
        try:
            model = WithParser(model, load_predictor(folder.parser_path, config["parser"], "parser"))
        except FromLaterRelease:
            raise
        except MetacompError as error:
            cause = str(error).partition(" Restore it")[0]
            raise MetacompError(f"{cause} Restore it from a copy, or {REPEAT_COMMAND}.") from error
    form = build(config["dataset"].get("via"), "dataset.via", Settings)
    return with_form(model, form and form.loaded(folder.way_back_path))
