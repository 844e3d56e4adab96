"""`run.json`: the data and code that a run started with, and whether its training has ended."""

import secrets
import shutil
from typing import Any

from metacomp.core.code import NOT_RECORDED, is_ours, with_versions
from metacomp.experiments.config.identity import is_outside
from metacomp.experiments.runs.checking import other_training
from metacomp.experiments.runs.folder import RunFolder
from metacomp.experiments.runs.provenance import edited_modules, git_commit
from metacomp.experiments.runs.run import Run
from metacomp.experiments.runs.warm_start import start_checksum

TRAINING_KEYS = ("steps", "stopped_early", "checkpoint", "parameters", "training_seconds", "cost", "hardware")


def training_summary(folder: RunFolder) -> dict[str, Any] | None:
    """Present once training has ended. The first release kept it in the result alone."""
    result, recorded = folder.result(), (folder.record() or {}).get("training")
    return recorded or ({key: result[key] for key in TRAINING_KEYS} if result else None)


def updated_record(run: Run, model_runs: bool) -> dict[str, Any]:
    """The folder's record, brought up to date. If the model runs now, its present code has a part in the result."""
    folder = run.folder
    before, result = folder.record() or {}, folder.result() or {}
    history: dict[str, Any]
    if folder.has_model or result:
        history = before | {"training": training_summary(folder)}
        of_result = result.get("code") or {}
        not_recorded = {module: [NOT_RECORDED] for module in run.model_code if not is_ours(module)}
        history.setdefault("code", of_result.get("model", not_recorded) | of_result.get("clone", {}))
        history.setdefault("git_commit", of_result.get("git_commit"))
    else:
        history = {"training": before.get("training") if is_outside(run.config) else None}
        history |= {"code": {}, "git_commit": git_commit(), "start_weights": start_checksum(run)}
    now_running = {
        module: code_hash
        for module, code_hash in run.model_code.items()
        if model_runs and history["code"].get(module) != [NOT_RECORDED]
    }
    return history | {
        "id": before.get("id") or secrets.token_hex(6),
        "data": run.data.checksums,
        "case_groups": dict(run.data.corpus.case_groups),
        "search": run.search.model_dump(),
        "code": with_versions(history["code"], now_running),
    }


def copy_twin_training(run: Run) -> bool:
    """Take over the finished training of a run that differs only in how it is scored, if there is one."""
    twin, folder = run.twin, run.folder
    if twin is None or twin == folder or folder.has_model or training_summary(folder):
        return False
    if not (twin.has_model and twin.record() and training_summary(twin)):
        return False
    if other_training(run, twin) or edited_modules(run, twin):
        return False
    folder.write_config(run.config)
    # The record comes before the model, to say which code made it. The summary comes last, to mark the copy as whole.
    record = (twin.record() or {}) | {"id": secrets.token_hex(6), "training": None}
    folder.write("run.json", record)
    files = twin.vocabulary_path, twin.curves_path, twin.trained_on_path
    for source in *files, twin.predictor_path, twin.checkpoints_path:
        scratch = folder.path / f".{source.name}.copy"
        if source.is_dir():
            shutil.copytree(source, scratch, dirs_exist_ok=True)
        elif source.is_file():
            shutil.copyfile(source, scratch)
        else:
            continue
        scratch.replace(folder.path / source.name)
    folder.write("run.json", record | {"training": training_summary(twin)})
    return True
