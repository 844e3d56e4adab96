"""Which code made a run: the user's own modules, the working folder's commit, and the libraries."""

import platform
import subprocess
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import torch

from metacomp.core.code import CodeVersions, with_versions
from metacomp.core.errors import MetacompError
from metacomp.experiments.runs.folder import RunFolder
from metacomp.experiments.runs.run import Run

LIBRARIES = ("metacomp", "pytorch-lightning", "hydra-core", "numpy", "rapidfuzz", "sacrebleu")


def code_that_ran(folder: RunFolder) -> CodeVersions:
    """The versions that had a part in the folder's weights, predictions or scores."""
    of_result = (folder.result() or {}).get("code") or {}
    of_model = (folder.record() or {}).get("code") or of_result.get("model", {})
    return with_versions(of_model, of_result.get("metrics", {}))


def edited_modules(run: Run, folder: RunFolder) -> list[str]:
    """The run's modules that are not as they were when they made what the folder holds."""
    if not (folder.has_model or folder.result()):
        return []  # Nothing was kept, as when the first attempt crashed.
    ran, accepted = code_that_ran(folder), _accepted(folder)
    code = run.model_code | run.metric_code
    known = {module: ran.get(module) or accepted.get(module) for module in code}
    return [module for module, hashes in known.items() if hashes and set(hashes) != {code[module]}]


def check_code(run: Run) -> list[str]:
    """Refuse a folder whose code has been edited, unless that is accepted. Return the edits that are."""
    edited, accepted = edited_modules(run, run.folder), _accepted(run.folder)
    code = run.model_code | run.metric_code
    refused = [module for module in edited if code[module] not in accepted.get(module, [])]
    if refused and not run.settings.accept_changed_code:
        raise MetacompError(
            f"Your module {', '.join(refused)} has changed since it made {run.folder.path}. To train with the new "
            "code, choose another output_dir. To keep what the old code made, add accept_changed_code=true."
        )
    return edited


def remember_accepted(run: Run) -> None:
    """Store an accepted edit, so that the next command need not accept it again.

    The first release recorded no code. For its runs, the code is noted when it is first seen.
    """
    record, ran = run.folder.record(), code_that_ran(run.folder)
    code = run.model_code | run.metric_code
    unrecorded = [module for module in run.model_code if module not in ran]
    noted = {module: code[module] for module in [*edited_modules(run, run.folder), *unrecorded]}
    accepted = with_versions(_accepted(run.folder), noted)
    if record and accepted != _accepted(run.folder):
        run.folder.write("run.json", record | {"accepted_code": accepted})


def _accepted(folder: RunFolder) -> CodeVersions:
    return (folder.record() or {}).get("accepted_code", {})


def git_commit() -> str | None:
    """The working folder's commit, with `-dirty` after it if tracked files have been edited."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return None


def library_versions() -> dict[str, Any]:
    versions = {"python": platform.python_version(), "torch": str(torch.__version__)}
    for name in LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            versions[name] = "not installed"
    return versions
