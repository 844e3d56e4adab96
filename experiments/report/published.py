"""The published figure for a run, if its settings are the paper's."""

import re
from pathlib import Path

import yaml

from metacomp.experiments.composing import Config, resolve
from metacomp.experiments.report.statistics import Estimate
from metacomp.experiments.run_folder import identity

# What the authors tuned, and what does not bear on the method.
FREE = re.compile(
    r"seed$|objective\.inner_lr|kernel\.temperature|augment\.seed|evaluation\.(sets|metrics|every)|search\.batch"
)


def published(config: Config) -> Estimate | None:
    choices = config["choices"]
    method = choices["kernel"] if choices["objective"] == "maml" else choices["objective"]
    method = method if choices["augment"] == "none" else f"{choices['augment']}+{method}"
    table = yaml.safe_load(Path(__file__).with_name("published.yaml").read_bytes())
    if not (figure := table.get(choices["dataset"], {}).get(choices["model"], {}).get(method)):
        return None
    uses_kernel = choices["objective"] == "maml"
    groups = ["dataset", "model", "objective", "augment", *["kernel"] * uses_kernel]

    def settings(of: Config) -> dict[str, object]:
        flat = {key: value for key, value in identity(of).items() if uses_kernel or not key.startswith("kernel.")}
        return {key: value for key, value in flat.items() if not FREE.match(key)}

    if settings(config) != settings(resolve([f"{group}={choices[group]}" for group in groups])):
        return None
    return Estimate(figure[0], figure[1] if len(figure) > 1 else None)
