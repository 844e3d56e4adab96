"""The published figure for a run, if its settings are the paper's."""

import re
from pathlib import Path

import yaml

from metacomp.experiments.config.composing import Config, resolve
from metacomp.experiments.report.statistics import Estimate
from metacomp.experiments.runs.folder import identity, used_choices

# What the authors tuned, and what does not bear on the method.
FREE = re.compile(r"seed$|objective\.inner_lr|kernel\.temperature|augment\.seed|evaluation\.(sets|metrics|every)")


def published(config: Config) -> Estimate | None:
    choices = config["choices"]
    method = choices["kernel"] if choices["objective"] == "maml" else choices["objective"]
    method = method if choices["augment"] == "none" else f"{choices['augment']}+{method}"
    table = yaml.safe_load(Path(__file__).with_name("published.yaml").read_bytes())
    if not (figure := table.get(choices["dataset"], {}).get(choices["model"], {}).get(method)):
        return None
    groups = {"dataset", "model", "objective", "augment", "kernel"} & set(used_choices(config))
    ours, theirs = identity(config), identity(resolve([f"{group}={choices[group]}" for group in groups]))
    if any(ours.get(key) != theirs.get(key) for key in ours | theirs if not FREE.match(key)):
        return None
    return Estimate(figure[0], figure[1] if len(figure) > 1 else None)
