import random
import resource

import pytest
import torch

from metacomp.core.errors import MetacompError
from metacomp.datamodules.example import Example
from metacomp.lightning_modules import checkpoints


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
    torch.save({"format": 1, "global_step": 5, "object": Example((), ())}, tmp_path / "a")
    with pytest.raises(MetacompError, match="not a metacomp checkpoint"):
        checkpoints.load(tmp_path / "a")
    assert checkpoints.saved_step(tmp_path / "a") == 0


def test_a_damaged_checkpoint_gives_its_true_step_or_none(tmp_path):
    path = tmp_path / "last.ckpt"
    assert checkpoints.saved_step(path) == 0
    checkpoints.save({"state_dict": {"w": torch.ones(3)}, "global_step": 1234}, path)
    assert checkpoints.saved_step(path) == 1234

    whole, chance = path.read_bytes(), random.Random(0)
    steps = set()
    for place in range(len(whole)):
        damaged = bytearray(whole)
        damaged[place] ^= chance.randrange(1, 256)
        path.write_bytes(damaged)
        steps.add(checkpoints.saved_step(path))
    assert steps == {0, 1234}


def test_a_full_disk_is_an_error_of_the_system(tmp_path):
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, hard))
    try:
        with pytest.raises(OSError, match="File too large"):
            checkpoints.save({"state_dict": {"w": torch.zeros(10**6)}}, tmp_path / "a.ckpt")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
    assert not list(tmp_path.iterdir())
