"""The neighbour cache: each example's exact top k, built in blocks and memory-mapped.

A cache is a folder named after its content, with `ids.npy`, `scores.npy` and `blocks.json`. The last holds a checksum
for each finished block of rows, so one rule serves a first build, an interrupted one and a damaged one: compute the
blocks whose checksum does not hold. It also holds a hash of the user's own kernel, so an edit rebuilds every block.
"""

import json
import logging
import shutil
import time
import zlib
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from metacomp.core.cache import class_path, code_of, nested_parts
from metacomp.core.code import CodeHashes
from metacomp.core.errors import MetacompError
from metacomp.core.files import digest, replacing, write_json
from metacomp.core.progress import progress
from metacomp.kernels.base import Kernel
from metacomp.kernels.top_k import Neighbours, top_k

FORMAT = 1
MAX_EXAMPLES = 1_000_000
BLOCK_ROWS = 256
SCORES_AT_ONCE = 2**21  # For each thread.
SAVE_EVERY_SECONDS = 5

log = logging.getLogger(__name__)


def cached_neighbours(
    kernel: Kernel,
    items: Sequence[Any],
    sources: Sequence[Hashable],
    k: int,
    cache_dir: Path,
    threads: int | None = None,
) -> Neighbours:
    """The k items nearest to each, leaving out those with the same source. Built once, however many jobs ask."""
    if len(items) > MAX_EXAMPLES:
        raise MetacompError(
            f"An exact neighbour cache takes at most {MAX_EXAMPLES:,} examples, and there are {len(items):,}. "
            "Train on a sample of them, or use kernel=uniform."
        )
    groups = group_numbers(sources)
    shape = len(items), min(k, len(items))
    key = [FORMAT, class_path(kernel), kernel.version, kernel.model_dump(mode="json")]
    key += [shape, list(items), groups.tolist()]
    if nested := nested_parts(kernel):
        key.append(nested)
    cache = _CacheFolder(cache_dir / "neighbours" / digest(key)[:32], shape, code_of(kernel))
    if cache.missing() or cache.saved_code != cache.code:
        cache.path.mkdir(parents=True, exist_ok=True)
        with FileLock(cache.path / "lock"):
            if starts := cache.missing():  # Another job may have built it while we waited.
                _build(cache, starts, kernel, items, groups, threads or cpu_count())
            elif cache.saved_code != cache.code:
                cache.save()  # It was built before code was recorded. From now on an edit is noticed.
    return cache.open("r")


def group_numbers(sources: Sequence[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(source, len(numbers)) for source in sources], np.int32)


class _CacheFolder:
    def __init__(self, path: Path, shape: tuple[int, int], code: CodeHashes) -> None:
        self.path, self.shape = path, shape
        self.dtypes = {path / "ids.npy": np.dtype(np.int32), path / "scores.npy": np.dtype(np.float32)}
        self.checksums: dict[int, int] = {}
        self.code = code
        self.saved_code: CodeHashes = {}

    def open(self, mode: Any) -> Neighbours:
        arrays = [np.lib.format.open_memmap(path, mode) for path in self.dtypes]
        if [(array.shape, array.dtype) for array in arrays] != [(self.shape, dtype) for dtype in self.dtypes.values()]:
            raise ValueError("the arrays have another shape or type")
        return Neighbours(*arrays)

    def create(self) -> None:
        # A mapped file that outgrows its disk kills the process with no message.
        needed = 8 * self.shape[0] * self.shape[1]
        if needed > shutil.disk_usage(self.path).free:
            raise MetacompError(
                f"The neighbour cache needs {needed / 1e9:.1f} GB, more than is free in {self.path.parent}. "
                "Lower kernel.top_k, or set cache_dir."
            )
        for path, dtype in self.dtypes.items():
            with replacing(path) as scratch:
                np.lib.format.open_memmap(scratch, "w+", dtype, self.shape).flush()

    def missing(self) -> list[int]:
        """The first row of each block that is unbuilt, damaged, or built by other code."""
        try:
            arrays = self.open("r")
            saved = json.loads((self.path / "blocks.json").read_bytes())
            self.saved_code = saved.get("code", {})
            blocks = [] if self.saved_code and self.saved_code != self.code else saved["checksums"]
            self.checksums = {start: value for start, value in blocks if value == _checksum(arrays, start)}
        except Exception:  # Whatever a damaged file makes its parser raise, the cure is the same.
            self.checksums = {}
        return [start for start in range(0, self.shape[0], BLOCK_ROWS) if start not in self.checksums]

    def save(self) -> None:
        write_json(
            self.path / "blocks.json", {"format": FORMAT, "code": self.code, "checksums": list(self.checksums.items())}
        )


def _checksum(arrays: Neighbours, start: int) -> int:
    rows = slice(start, start + BLOCK_ROWS)
    return zlib.crc32(arrays.scores[rows].data, zlib.crc32(arrays.ids[rows].data))


def _build(
    cache: _CacheFolder, starts: list[int], kernel: Kernel, items: Sequence[Any], groups: np.ndarray, threads: int
) -> None:
    size, k = cache.shape
    left = sum(min(BLOCK_ROWS, size - start) for start in starts)
    log.info("Finding the %d nearest neighbours of %s of %s examples.", k, f"{left:,}", f"{size:,}")
    if not cache.checksums:
        cache.create()
    arrays, score = cache.open("r+"), kernel.top_scorer(items, groups, k)
    stride = max(32, SCORES_AT_ONCE // size)

    def fill(start: int) -> int:
        block = np.arange(start, min(start + BLOCK_ROWS, size))
        for rows in np.array_split(block, max(1, len(block) // stride)):
            arrays.ids[rows], arrays.scores[rows] = top_k(score(rows), k, groups[rows], groups)
        return _checksum(arrays, start)

    pool, saved_at = ThreadPoolExecutor(threads), time.monotonic()
    with threadpool_limits(1, "blas"), progress("Neighbours", size, size - left) as advance:
        try:
            for start, checksum in zip(starts, pool.map(fill, starts), strict=True):
                cache.checksums[start] = checksum
                advance(min(BLOCK_ROWS, size - start))
                if time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
                    cache.save()
                    saved_at = time.monotonic()
        finally:
            pool.shutdown(cancel_futures=True)
            cache.save()
