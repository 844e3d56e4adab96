"""A whole run with default settings beside busy processes, against the same run on one thread.

`python benchmarks/busy.py [key=value ...]` runs 150 steps of the demo, or what the settings name.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from joblib import cpu_count

PROGRAM = [sys.executable, str(Path(__file__).parents[1] / "run.py")]
SHORT_RUN = ["trainer.max_steps=150", "evaluation.sets=[dev]"]


def timed(*words: str) -> tuple[float, int]:
    """The seconds from start-up to the last score, and the threads that the run took."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run([*PROGRAM, *SHORT_RUN, *words, f"output_dir={folder}"], check=True, capture_output=True)
        seconds = time.perf_counter() - start
        return seconds, json.loads(Path(folder, "result.json").read_bytes())["hardware"]["threads"]


if __name__ == "__main__":
    settings = sys.argv[1:]
    timed(*settings, "trainer.max_steps=1")  # This builds the caches.
    for busy in sorted({0, 1, cpu_count()}):
        # In a session of their own, they compete with the run as another user's would.
        loop = [sys.executable, "-c", "while True: pass"]
        others = [subprocess.Popen(loop, start_new_session=True) for _ in range(busy)]
        try:
            alone, _ = timed(*settings, "trainer.threads=1")
            for title, words in ("by default", []), ("all threads", [f"trainer.threads={cpu_count()}"]):
                seconds, threads = timed(*settings, *words)
                print(f"{busy} busy, {title} ({threads}): {seconds:.1f} s, {seconds / alone:.2f} x {alone:.1f} s")
        finally:
            for other in others:
                other.kill()
