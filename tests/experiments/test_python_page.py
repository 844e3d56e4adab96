"""All of docs/python.md, as a reader would follow it."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, result

from metacomp.experiments.api import load_results

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)


def test_every_example_runs(cli):
    """A block that starts by naming a file is saved. Python and commands are run, in the page's order."""
    script = [f"import sys; sys.path.insert(0, {str(ROOT / '.dev')!r})", "from metacomp.experiments.cli import main"]
    for language, code in BLOCKS:
        if named := re.match(r"(?:# @package _global_\n)?# (\S+\.(?:py|yaml))\n", code):
            assert code.count("\n") < 40
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(code)
        elif language == "python":
            script.append(code)
        else:
            script += [f"assert main({shlex.split(line)[1:]!r}) == 0" for line in code.splitlines()]
    subprocess.run([sys.executable, "-c", "\n".join(script)], check=True)

    assert result("runs/a")["metrics"]["test"]["exact_match"] > 0.5
    assert " then " in Path("new.tsv").read_text()
    assert "Length error" in Path("runs/a/report/tables/results.md").read_text()
    records = load_results("studies/ideas")
    assert [record["phase"] for record in records] == ["test"] * 6 + ["tune"] * 2
    for record in records[:6]:
        rows = [
            line.split("\t") for line in Path(record["folder"], "predictions/test.tsv").read_text().splitlines()[1:]
        ]
        errors = [abs(len(target.split()) - len(guess.split())) for _, target, guess, _ in rows]
        assert record["test.length_error"] == pytest.approx(sum(errors) / len(errors))
    assert {record["config.model.penalty"] for record in records[6:]} == {0.001, 0.1}
