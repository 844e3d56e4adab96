"""Which code made a run: the user's own modules, the working folder's commit, and the libraries."""

import platform
import subprocess
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import torch

from metacomp.core.code import NOT_RECORDED, CodeHashes, CodeVersions, with_versions
from metacomp.core.errors import MetacompError, listed
from metacomp.core.version import __version__
from metacomp.experiments.runs.folder import RunFolder
from metacomp.experiments.runs.run import Run

LIBRARIES = ("pytorch-lightning", "hydra-core", "numpy", "rapidfuzz", "sacrebleu")


def code_that_ran(folder: RunFolder) -> CodeVersions:
    """The versions that had a part in the folder's weights, predictions or scores."""
    of_result = (folder.result() or {}).get("code") or {}
    of_model = (folder.record() or {}).get("code") or of_result.get("model", {}) | of_result.get("clone", {})
    recorded = {module: hashes for module, hashes in of_model.items() if hashes != [NOT_RECORDED]}
    return with_versions(recorded, of_result.get("metrics", {}))


def edited_modules(run: Run, folder: RunFolder) -> list[str]:
    """The run's modules that are not as they were when they made what the folder holds."""
    if not folder.has_work:
        return []
    return modules_that_differ(run.code, folder)


def modules_that_differ(code: CodeHashes, folder: RunFolder) -> list[str]:
    known = _accepted(folder) | code_that_ran(folder)
    return [module for module in code if module in known and set(known[module]) != {code[module]}]


def check_code(run: Run) -> list[str]:
    """Refuse a folder whose code has been edited, unless that is accepted. Return the modules of old training."""
    edited, accepted = edited_modules(run, run.folder), _accepted(run.folder)
    code = run.code
    refused = [module for module in edited if code[module] not in accepted.get(module, [])]
    if refused and not run.settings.accept_changed_code:
        cure = "To score it again with the new code, add accept_changed_code=true."
        if any(module in run.model_code for module in refused):
            cure = "To train with the new code, choose another output_dir. To keep the old training, add "
            cure += "accept_changed_code=true."
        raise MetacompError(f"Your module {listed(refused)} has changed since it made {run.folder.path}. {cure}")
    return [module for module in edited if module in run.model_code]


def remember_accepted(run: Run) -> None:
    """Store an accepted edit, so that the next command need not accept it again.

    The first release recorded no code. For its runs, the code is noted when it is first seen.
    """
    record, ran = run.folder.record(), code_that_ran(run.folder)
    code = run.code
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
    versions = {"python": platform.python_version(), "torch": str(torch.__version__), "metacomp": __version__}
    for name in LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            versions[name] = "not installed"
    return versions
