from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import chisquare
from support import commands

from metacomp.core.errors import MetacompError
from metacomp.kernels import cache
from metacomp.kernels.base import Kernel
from metacomp.kernels.cache import cached_neighbours
from metacomp.kernels.levenshtein import LevenshteinKernel
from metacomp.kernels.partners import Partners
from metacomp.kernels.subsequence import StringKernel
from metacomp.kernels.top_k import Neighbours

SOURCES = [example.source for example in commands(600)] + [("jump",)] * 30


@pytest.fixture
def scored(monkeypatch):
    """The rows that have been scored."""
    rows, original = [], cache.top_k
    monkeypatch.setattr(cache, "top_k", lambda scores, *rest: rows.extend(scores[:, 0]) or original(scores, *rest))
    return rows


def build(folder, kernel=LevenshteinKernel(), items=SOURCES, k=7):  # noqa: B008
    return [np.array(array) for array in cached_neighbours(kernel, items, items, k, folder, threads=2)]


def test_it_equals_a_full_sort_without_the_same_source(tmp_path):
    ids, scores = build(tmp_path)
    full = LevenshteinKernel().scorer(SOURCES)(np.arange(len(SOURCES)))
    for row, source in enumerate(SOURCES):
        others = [j for j in np.argsort(-full[row], kind="stable") if SOURCES[j] != source][:7]
        assert ids[row].tolist() == others
        assert scores[row].tolist() == full[row, others].tolist()


def test_the_key_is_the_content_and_the_settings(tmp_path):
    for options in (
        {},
        {},
        {"k": 8},
        {"items": SOURCES[1:]},
        {"kernel": StringKernel()},
        {"kernel": StringKernel(max_length=2)},
    ):
        build(tmp_path, **options)
    assert len(list((tmp_path / "neighbours").iterdir())) == 5


def test_parallel_jobs_build_it_once(tmp_path, scored):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(build, [tmp_path] * 3)
    assert len(scored) == len(SOURCES)
    np.testing.assert_equal(others, [first, first])


@pytest.mark.parametrize("name", ["ids.npy", "scores.npy", "blocks.json"])
@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:-5] + b"\x55" + b[-4:], lambda b: b"", lambda b: b"?" + b[1:]]
)
def test_damage_is_noticed_and_repaired(tmp_path, name, damage):
    expected = build(tmp_path)
    [path] = tmp_path.rglob(name)
    path.write_bytes(damage(path.read_bytes()))
    np.testing.assert_equal(build(tmp_path), expected)


def test_an_interrupted_build_resumes(tmp_path, scored, monkeypatch):
    expected, counting = build(tmp_path / "whole"), cache.top_k

    def interrupt(scores, k, barred, *rest):
        if barred[0] >= 512:
            raise KeyboardInterrupt
        return counting(scores, k, barred, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cache, "top_k", interrupt)
        build(tmp_path)
    scored.clear()
    np.testing.assert_equal(build(tmp_path), expected)
    assert len(scored) == len(SOURCES) - 512


def test_limits_and_bad_scores(tmp_path, monkeypatch):
    class Broken(Kernel):
        def similarity(self, a, b):
            return float("nan")

    with pytest.raises(MetacompError, match="not a number"):
        build(tmp_path, Broken(), SOURCES[:3])
    with pytest.raises(MetacompError, match="at most 1,000,000"):
        build(tmp_path, items=[("a",)] * 1_000_001)
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=99))
    with pytest.raises(MetacompError, match="more than is free"):
        build(tmp_path)


@pytest.mark.parametrize(("share", "temperature"), [(0.5, 4), (1, 0.7), (0, 1)])
def test_partner_frequencies_follow_the_formula(share, temperature):
    neighbours = Neighbours(np.array([[3, 1, 4, -1]]), np.array([[-1, -2, -4, -np.inf]], np.float32))
    partners = Partners(neighbour_share=share, temperature=temperature)
    counts = np.bincount(partners.draw(np.zeros(50_000, int), 6, neighbours, np.random.default_rng(0)), minlength=6)
    expected, weights = np.full(6, (1 - share) / 6), np.exp(np.array([-1, -2, -4]) / temperature)
    expected[[3, 1, 4]] += share * weights / weights.sum()
    assert not counts[expected == 0].any()
    assert chisquare(counts[expected > 0], 50_000 * expected[expected > 0]).pvalue > 0.01


def test_an_example_with_no_neighbour_gets_uniform_partners():
    nobody = Neighbours(np.array([[-1]]), np.array([[-np.inf]], np.float32))
    assert set(Partners(neighbour_share=1).draw(np.zeros(99, int), 3, nobody, np.random.default_rng(0))) == {0, 1, 2}


class NothingForJump(Kernel):
    def similarity(self, a, b):
        return -np.inf if a == ("jump",) else 1.0


def test_a_row_of_minus_infinity_has_no_neighbours(tmp_path):
    items = SOURCES[:9] + SOURCES[-1:]
    neighbours = cached_neighbours(NothingForJump(), items, items, 3, tmp_path, threads=1)
    assert neighbours.ids[9].tolist() == [-1, -1, -1]
    partners = Partners(similarity=NothingForJump(), neighbour_share=1)
    drawn = partners.draw(np.full(5_000, 9), 10, neighbours, np.random.default_rng(0))
    assert chisquare(np.bincount(drawn, minlength=10)).pvalue > 0.001
