"""Train and score one model, or each of a sweep."""

from dataclasses import replace
from pathlib import Path

import yaml

from metacomp.core.errors import MetacompError
from metacomp.experiments.config.arguments import Arguments, parse_override, shell_word
from metacomp.experiments.config.composing import Config, expand, resolve
from metacomp.experiments.console import print_table, results
from metacomp.experiments.runs import display, launching, running
from metacomp.experiments.runs.devices import is_leader
from metacomp.experiments.runs.folder import default_name


def run(arguments: Arguments) -> int:
    launcher, arguments = arguments.partition(["hydra"])
    if not any(override.key_or_group in ("experiment", "dataset", "model") for override in arguments.overrides):
        arguments = replace(arguments, overrides=[parse_override("experiment=demo"), *arguments.overrides])
    sweep = expand(arguments)
    configs = [resolve(overrides, arguments.config_dir) for overrides in sweep]
    if arguments.show_config:
        print(yaml.safe_dump_all(configs, sort_keys=False, allow_unicode=True), end="")
        return 0
    if arguments.multirun:
        return _sweep(configs, sweep, [str(override.input_line) for override in launcher])
    if launcher:
        raise MetacompError(f"{launcher[0].input_line} only applies to a sweep. Add -m, or set output_dir.")

    [config] = configs
    config["output_dir"] = config["output_dir"] or str(Path("runs", default_name(config)))
    running.run(config)
    if is_leader():
        display.finished_run(running.folder_of(config))
    return 0


def _sweep(configs: list[Config], sweep: list[list[str]], launcher: list[str]) -> int:
    """Runs go in folders of their own under `output_dir`, unless that gives each a different one already."""
    parents = [Path(config["output_dir"] or "runs") for config in configs]
    distinct = len(set(parents)) == len(parents) > 1
    for config, parent in zip(configs, parents, strict=True):
        config["output_dir"] = str(parent if distinct else parent / default_name(config))
    root = parents[0].parent if distinct else parents[0]
    running.check_all(configs)
    launching.launch(configs, launcher, root)

    rows, complete = [], True
    for config, overrides in zip(configs, sweep, strict=True):
        folder, metric = running.folder_of(config), config["evaluation"]["metrics"][0]
        if result := folder.result():
            scale = display.METRICS[metric][1]
            outcome = ", ".join(f"{name} {values[metric] * scale:.1f}" for name, values in result["metrics"].items())
        else:
            outcome, complete = f"failed: {folder.failure() or 'its process was stopped'}", False
        rows.append(
            [
                " ".join(word for word in overrides if any(word not in other for other in sweep)),
                outcome,
                str(folder.path),
            ]
        )
    print_table(["Settings", "Scores", "Folder"], rows, left=3)
    results.print(f"To compare them: metacomp report {shell_word('runs', root)}")
    return 0 if complete else 1
