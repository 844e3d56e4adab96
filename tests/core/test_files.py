import pytest

from metacomp.core.files import replacing


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.json"
    path.write_text("old")
    with pytest.raises(OSError, match="disk full"), replacing(path) as scratch:
        scratch.write_text("half of the n")
        raise OSError("disk full")
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"result.json": "old"}
