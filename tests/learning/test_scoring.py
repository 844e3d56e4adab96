import math
import sqlite3

import pytest
import torch

from metacomp.core.errors import MetacompError
from metacomp.datamodules.datasets.geoquery import GeoQuery
from metacomp.datamodules.example import Example
from metacomp.experiments.scoring import execution
from metacomp.experiments.scoring.metrics import score
from metacomp.lightning_modules import checkpoints
from metacomp.lightning_modules.optimisation import Adam


def test_exact_match_by_case_and_group():
    examples = [Example.from_text("s", "a b", case) for case in "xxyz"]
    scores = score(examples, ["a b", "a", "a b", "b a"], case_groups={"some": ["x", "y"]})
    assert scores["exact_match"] == 0.5
    assert {case: values["exact_match"] for case, values in scores["cases"].items()} == {"x": 0.5, "y": 1, "z": 0}
    assert scores["groups"]["some"] == {"exact_match": 2 / 3, "examples": 3}


def test_bleu_by_hand():
    examples = [Example.from_text("s", "a b c d e f"), Example.from_text("s", "g h i, j")]
    scores = score(examples, ["a b c d x", "g h i, j"], ["tokenised_bleu", "bleu", "chrf"])
    expected = 100 * math.exp(1 - 10 / 9) * (8 / 9 * 6 / 7 * 4 / 5 * 2 / 3) ** 0.25
    assert scores["tokenised_bleu"] == pytest.approx(expected)
    assert scores["bleu"] == pytest.approx(100 * math.exp(1 - 11 / 10) * (9 / 10 * 7 / 8 * 5 / 6 * 3 / 4) ** 0.25)
    assert "tok:13a" in scores["signatures"]["bleu"]
    assert 0 < scores["chrf"] < 100


@pytest.mark.parametrize(
    ("prediction", "right"),
    [
        ('SELECT n FROM t WHERE name != " new york " ORDER BY n DESC', True),
        ("SELECT n FROM t", False),
        ("SELECT nonsense", False),
        ("", False),
        ("DELETE FROM t", False),
        ("ATTACH 'made.db' AS other", False),
        ("VACUUM INTO 'made.db'", False),
        ("WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) SELECT count(*) FROM r", False),
    ],
)
def test_execution_only_reads_and_has_a_time_limit(tmp_path, monkeypatch, prediction, right):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(execution, "TIME_LIMIT_SECONDS", 0.2)
    connection = sqlite3.connect(":memory:")
    connection.executescript("CREATE TABLE t (name, n); INSERT INTO t VALUES ('new york', 1), ('a', 2), ('b', 3)")
    predictions, targets = [prediction, "SELECT count(*) FROM t"], ["SELECT n FROM t WHERE n > 1", "SELECT 3"]
    assert execution.execution_accuracy(predictions, targets, connection.serialize())["execution"] == (1 + right) / 2
    assert not list(tmp_path.iterdir())


def test_geoquerys_gold_queries_run(store):
    corpus = GeoQuery(name="", split="query").load(store)
    gold = [e.texts()[1] for examples in (corpus.train, *corpus.evaluation.values()) for e in examples]
    scores = execution.execution_accuracy([query.removesuffix(" ;") for query in gold], gold, corpus.database)
    assert scores == {"execution": 872 / 877, "targets_failing": 5, "targets_empty": 28}


def test_schedules():
    assert [Adam().rate(step, 100) for step in (0, 75, 100)] == pytest.approx([1e-3, 1e-5 + 0.99e-3 / 2, 1e-5])
    warm = Adam(schedule="inverse_sqrt", warmup_steps=100)
    assert [warm.rate(step, 999) for step in (49, 99, 399)] == pytest.approx([5e-4, 1e-3, 5e-4])

    scores, optimizer = (
        [0, 0.2, 0.2, 0.1, 0.2, 0.3, 0.1, 0.1, 0.1, 0.1, 0.1, 0.3],
        torch.optim.SGD([torch.zeros(1)], 1e-3),
    )
    theirs = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, "max", 0.5, patience=2, threshold=0)
    for count, value in enumerate(scores, 1):
        theirs.step(value)
        assert (
            Adam(schedule="plateau", plateau_patience=2).rate(0, 9, scores[:count]) == optimizer.param_groups[0]["lr"]
        )


def test_checkpoint_averaging(tmp_path):
    def saved(name, values, vocabulary="v"):
        checkpoints.save(
            {"state_dict": {"w": torch.tensor(values)}, "vocabulary": vocabulary, "model": {}}, tmp_path / name
        )
        return tmp_path / name

    assert checkpoints.average([saved("a", [1.0, 2]), saved("b", [3.0, 6])])["state_dict"]["w"].tolist() == [2, 4]
    with pytest.raises(MetacompError, match=r"c does not fit .*a: w is \[1\] in one and \[2\]"):
        checkpoints.average([tmp_path / "a", saved("c", [1.0])])
    with pytest.raises(MetacompError, match="vocabularies differ"):
        checkpoints.average([tmp_path / "a", saved("d", [1.0, 2], "other")])


def test_a_pickled_object_is_never_loaded(tmp_path):
    torch.save({"format": 1, "object": Example((), ())}, tmp_path / "a")
    with pytest.raises(MetacompError, match="not a metacomp checkpoint"):
        checkpoints.load(tmp_path / "a")
