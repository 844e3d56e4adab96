"""usage: metacomp study study=NAME_OR_FILE [output_dir=FOLDER] [key=value ...]

Tunes each method on the tuning seeds, tests the choice on the test seeds, and writes the report.
Stop it at any time: the same command goes on.

  study            a shipped study (see metacomp --help), or the path of a .yaml file
  output_dir       default: studies/<its name>
  dry_run          true lists the runs and estimates the time
  study.KEY        changes the study file's KEY, as in study.test_seeds=[5,6,7]
  hydra/launcher   basic (default), joblib, submitit_local or submitit_slurm, with hydra.launcher.KEY

Any other setting of train, such as logger=wandb, applies to every run.
"""

from pathlib import Path

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.experiments.config.arguments import Arguments
from metacomp.experiments.console import results
from metacomp.experiments.report.writing import ReportOptions, write_report
from metacomp.experiments.runs.folder import locked
from metacomp.experiments.runs.tracking import Tracking, log_report
from metacomp.experiments.study.estimate import dry_run
from metacomp.experiments.study.protocol import Study
from metacomp.experiments.study.spec import check_overrides, load_spec


class StudyCommand(Settings):
    study: str
    output_dir: Path | None = None
    dry_run: bool = False


def run(arguments: Arguments) -> int:
    changes = {o.key_or_group[6:]: o.value() for o in arguments.overrides if o.key_or_group.startswith("study.")}
    if any(o.is_sweep_override() for o in arguments.overrides):
        raise MetacompError("A study takes one value for each setting. Write a list as [a,b], and a sweep as a grid.")
    kept = [o for o in arguments.overrides if not o.key_or_group.startswith("study.")]
    settings, rest = Arguments(kept).take(StudyCommand)
    launcher, rest = rest.partition(["hydra"])
    overrides = [str(override.input_line) for override in rest.overrides]
    check_overrides(overrides)

    spec = load_spec(settings.study, changes, arguments.config_dir)
    folder = settings.output_dir or Path("studies", spec.name)
    study = Study(spec, folder, overrides, arguments.config_dir)
    study.check()
    if settings.dry_run:
        dry_run(study)
        return 0

    with locked(folder):
        study.run([str(override.input_line) for override in launcher])
        report = write_report(ReportOptions(runs=folder))
    tracking = Tracking(**study.entries[0].candidates[0].testing[0]["logger"])
    with tracking.start(folder, study.history["id"], name="summary", group=spec.name, job_type="summary") as wandb_run:
        if wandb_run is not None:
            log_report(wandb_run, {table.name: table.plain() for table in report.tables}, report.pictures)
    if not report.complete:
        results.print("Some runs failed. The same command tries them again.")
    return 0 if report.complete else 1
