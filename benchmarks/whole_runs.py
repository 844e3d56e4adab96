"""Whole runs of this clone and another, side by side on one thread each: start-up, training and scoring.

`python benchmarks/whole_runs.py OTHER_CLONE experiment=cogs_small [OVERRIDE ...]` needs two idle cores.
Run it twice if the neighbour cache is still to be built.
"""

import csv
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import seconds

ROOT = Path(__file__).resolve().parents[1]


def run(clone: Path, words: list[str]) -> tuple[float, list[float], dict[str, float]]:
    """The seconds, the logged losses, and each set's exact match."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, str(clone / "run.py"), *words, "trainer=cpu", "trainer.threads=1", "output_dir=run"]
        taken = seconds(lambda: subprocess.run(command, cwd=scratch, check=True, capture_output=True))
        rows = csv.DictReader(Path(scratch, "run", "metrics.csv").read_text().splitlines())
        sets = json.loads(Path(scratch, "run", "result.json").read_bytes())["metrics"]
    losses = [float(row["train_loss"]) for row in rows if row["train_loss"]]
    return taken, losses, {name: scores["exact_match"] for name, scores in sets.items()}


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with ThreadPoolExecutor(2) as pool:
        ours, other = pool.map(lambda clone: run(clone, sys.argv[2:]), [ROOT, Path(sys.argv[1]).resolve()])
    print(f"{ours[0]:.0f} s against {other[0]:.0f} s: {other[0] / ours[0]:.2f} times as fast")
    print(f"largest difference of a logged loss: {max(abs(a - b) for a, b in zip(ours[1], other[1], strict=True)):.3g}")
    print(f"exact match: {ours[2]} against {other[2]}")
