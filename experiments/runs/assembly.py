"""What stands around a run's model when it predicts: a parser in front, and the way back to the published targets."""

from pathlib import Path

from metacomp.core.errors import FromLaterRelease, MetacompError
from metacomp.core.files import REPEAT_COMMAND
from metacomp.datamodules.targets.variable_free import WayBack
from metacomp.experiments.config.composing import Config
from metacomp.experiments.runs.folder import RunFolder
from metacomp.experiments.runs.models import build_predictor, load_predictor
from metacomp.experiments.runs.run import Run
from metacomp.lightning_modules.decoding.predictor import Predictor
from metacomp.lightning_modules.decoding.wrappers import ViaVariableFree, WithParser


def with_way_back(model: Predictor, way_back: WayBack | None) -> Predictor:
    return ViaVariableFree(model, way_back) if way_back else model


def assemble(run: Run, model: Predictor, parser_folder: Path) -> Predictor:
    """A parser is fitted here, into an empty folder, on the original training examples."""
    section = run.config["parser"]
    if section["_target_"]:
        build_predictor(section, "parser").fit(list(run.data.learned.train), parser_folder, run.settings.seed)
        model = WithParser(model, load_predictor(parser_folder, section, "parser"))
    return with_way_back(model, run.data.way_back)


def assemble_stored(folder: RunFolder, config: Config, model: Predictor) -> Predictor:
    if config["parser"]["_target_"]:
        try:
            model = WithParser(model, load_predictor(folder.parser_path, config["parser"], "parser"))
        except FromLaterRelease:
            raise
        except MetacompError as error:
            cause = str(error).partition(" Restore it")[0]
            raise MetacompError(f"{cause} Restore it from a copy, or {REPEAT_COMMAND}.") from error
    return with_way_back(model, WayBack.load(folder.way_back_path) if config["dataset"].get("via") else None)
