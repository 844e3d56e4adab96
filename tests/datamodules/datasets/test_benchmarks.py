import hashlib
import logging
import lzma
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace
from typing import get_args

import pytest
from support import DATA, commands

from metacomp.core.errors import MetacompError
from metacomp.datamodules.datasets import funql, scan, store as store_module
from metacomp.datamodules.datasets.base import hold_out
from metacomp.datamodules.datasets.cogs import Cogs, CogsFolder, RecogsPositional
from metacomp.datamodules.datasets.geoquery import GeoQuery
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.datasets.translation import FairseqFolder, Multi30k
from metacomp.datamodules.example import Example
from metacomp.datamodules.formats.readers import FileLayout
from metacomp.datamodules.targets.logical_form import variable_free
from metacomp.datamodules.targets.trees import target_tree
from metacomp.datamodules.targets.variable_free import VariableFree


def sizes(corpus):
    return [len(corpus.train), *map(len, corpus.evaluation.values())]


def read(name):
    return FileLayout(case=3 if ".tsv" in name else None).examples(DATA / f"{name}.xz")


@pytest.mark.parametrize("published", ["length", "addprim_jump", "addprim_turn_left", "template_around_right"])
def test_generated_scan_equals_the_published_files(store, published):
    generated = scan.generate(published.removeprefix("addprim_").removeprefix("template_"))
    for part, examples in zip(("train", "test"), generated, strict=True):
        assert Counter(examples) == Counter(read(f"scan/tasks_{part}_{published}.txt"))


def test_scan_sizes(store):
    assert scan.language() == {example.source: example.target for example in read("scan/tasks.txt")}
    assert sizes(scan.Scan(name="", split="mcd2").load(store)) == [8365, 1046, 1045]
    assert sizes(scan.Scan(name="", split="simple").read(store)) == [16728, 4182]


def test_a_held_out_dev_set_is_disjoint_and_leaves_the_primitive():
    corpus = scan.Scan(name="", split="jump").load(None)
    assert not {e.source for e in corpus.train} & {e.source for e in corpus.evaluation["dev"]}
    assert sum(e.source == ("jump",) for e in corpus.train) == 1467
    assert set(hold_out(commands(99))[1]) == set(hold_out(commands(99)[::-1])[1])


def test_cogs_and_its_revisions(store):
    new, old = (Cogs(name="", revision=year).load(store) for year in (2022, 2020))
    assert sizes(new) == sizes(old) == [24155, 3000, 3000, 21000, 2100, 18900]
    assert sum(a != b for a, b in zip(new.evaluation["gen"], old.evaluation["gen"], strict=True)) == 51
    assert set(old.evaluation["gen_dev"]) == set(read("cogs/gen_samples.tsv"))
    assert [len(cases) for cases in new.case_groups.values()] == [18, 3]


@pytest.mark.parametrize("part", ["dev", "test"])
def test_the_variable_free_rewrite_equals_slogs(store, part):
    pairs = list(zip(read(f"slog_cogs_lf/{part}.tsv"), read(f"slog_varfree_lf/{part}.tsv"), strict=True))
    like_cogs = [(a, b) for a, b in pairs if a.case in ("in_distribution", "cp_4", "pp_4")]
    assert len(like_cogs) >= 3000
    assert [variable_free(a) for a, _ in like_cogs] == [b.target for _, b in like_cogs]
    assert all(target_tree(a, "cogs").label == target_tree(b, "variable_free").label for a, b in pairs)
    uncontrolled = [(a, b) for a, b in like_cogs if "xcomp" not in b.target]
    assert [target_tree(a, "cogs") for a, _ in uncontrolled] == [
        target_tree(b, "variable_free") for _, b in uncontrolled
    ]


def test_recogs_has_the_trees_of_cogs(store):
    pairs = zip(read("recogs_positional_index/dev.tsv"), read("cogs/dev.tsv"), strict=True)
    differing = [a.source for a, b in pairs if target_tree(a, "cogs") != target_tree(b, "cogs")]
    # A name said twice is one node in COGS and two in ReCOGS.
    assert all(any(word.istitle() and n > 1 for word, n in Counter(source).items()) for source in differing)


def test_a_users_copy_of_slog(store):
    assert sizes(CogsFolder(name="slog", folder=DATA / "slog_varfree_lf").load(store)) == [32755, 4046, 4046]
    with pytest.raises(MetacompError, match=r"train\.tsv"):
        CogsFolder(name="recogs", folder=DATA / "recogs_positional_index").load(store)


@pytest.mark.parametrize(
    ("form", "split", "expected"),
    [
        ("sql", "question", [549, 49, 279]),
        ("sql", "query", [536, 159, 182]),
        ("logic", "question", [549, 49, 279]),
        ("logic", "query", [543, 148, 186]),
    ],
)
def test_geoquery(store, form, split, expected):
    corpus = GeoQuery(name="", form=form, split=split).load(store)
    assert sizes(corpus) == expected
    assert all(target_tree(example, "sql" if form == "sql" else "brackets").children for example in corpus.train)
    assert not any(word.endswith(("name0", "var0")) for e in corpus.train for word in e.source + e.target)


def test_translation(store, tmp_path):
    assert sizes(Multi30k(name="").load(store)) == [29000, 1014, 1000]
    for stem in "train", "valid", "test":
        (tmp_path / f"{stem}.de").write_text("ein Ha@@ us\n")
        (tmp_path / f"{stem}.en").write_text("a ho@@ u@@ se\n")
    [example] = FairseqFolder(name="", folder=tmp_path, source="de", target="en").load(store).train
    assert example.texts() == ("ein Haus", "a house", "")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A local stand-in for the host of one pinned file."""
    (served := tmp_path / "served").mkdir()
    http = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=http.serve_forever, daemon=True).start()
    source = {"url": f"http://127.0.0.1:{http.server_port}/f", "sha256": hashlib.sha256(b"right").hexdigest()}
    monkeypatch.setattr(store_module, "sources", lambda: {"set/f": source})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    yield served / "f"
    http.shutdown()
    http.server_close()


def test_downloads(server, tmp_path):
    store = BenchmarkStore(tmp_path / "empty", tmp_path / "cache")
    with pytest.raises(MetacompError, match=r"Could not download.*404.*data_dir"):
        store.read("set/f")
    server.write_bytes(b"wrong")
    with pytest.raises(MetacompError, match="wrong checksum"):
        store.read("set/f")
    server.write_bytes(b"right")
    assert store.read("set/f") == b"right"
    server.unlink()
    assert store.read("set/f") == b"right"


def test_a_download_is_tried_again(server, tmp_path, monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: server.write_bytes(b"right"))
    assert BenchmarkStore(None, tmp_path).read("set/f") == b"right"


def test_local_files_are_checked_too(server, tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/f.xz").write_bytes(lzma.compress(b"right"))
    assert BenchmarkStore(tmp_path, tmp_path).read("set/f") == b"right"
    (tmp_path / "set/f").write_bytes(b"edited")
    with pytest.raises(MetacompError, match="checksum of the published"):
        BenchmarkStore(tmp_path, tmp_path).read("set/f")


def test_geoquery_in_funql_is_what_shaw_et_al_made(store):
    expected = lzma.decompress((DATA / "geoquery_funql/expected.tsv.xz").read_bytes()).decode().splitlines()
    assert funql.all_examples(store) == [Example.from_text(*line.split("\t")) for line in expected]
    sizes = {}
    for split in get_args(funql.GeoQueryFunql.model_fields["split"].annotation):
        corpus = funql.GeoQueryFunql(name="", split=split).read(store)
        sizes[split] = [len(corpus.train), *map(len, corpus.evaluation.values())]
    assert [sum(each) for each in sizes.values()] == [880] * 11
    assert (sizes["nqg_standard"], sizes["csl_length"]) == ([600, 280], [440, 110, 330])


def test_recogs_in_its_positional_version(store):
    corpus = RecogsPositional(name="").load(store)
    assert [len(corpus.train), *map(len, corpus.evaluation.values())] == [27_227, 3_000, 3_000, 21_000]
    assert [len(cases) for cases in corpus.case_groups.values()] == [18, 3]


@pytest.mark.parametrize("revision", [2020, 2022])
def test_the_way_back_restores_every_published_form(store, revision):
    """A word that train lacks is taken for its own lemma, which is right for all of COGS's."""
    corpus = Cogs(name="", revision=revision).load(store)
    form = VariableFree().fitted(corpus.train)
    sets = [corpus.train, *corpus.evaluation.values()] if revision == 2022 else [corpus.evaluation["gen"]]
    for example in dict.fromkeys(example for examples in sets for example in examples):
        assert form.restore(example.source, variable_free(example)) == example.target


@pytest.mark.parametrize(
    "wrong",
    [
        "",
        "want ( agent = * cat , xcomp = sleep ( agent = * cat )",
        "want ( agent = * cat , xcomp = sleep ( agent = * cat ) ) )",
        "want ( agent = cat , xcomp = sleep ( agent = cat ) )",
        "want ( agent = * cat , xcomp = sleep ( agent = * dog ) )",
        "want ( theme = * cat , xcomp = sleep ( agent = * cat ) )",
        "sleep ( agent = * cat , xcomp = want ( agent = * cat ) )",
        "a ( b = " * 500,
    ],
)
def test_the_way_back_makes_no_wrong_prediction_right(wrong):
    gold = "* cat ( x _ 1 ) ; want . agent ( x _ 2 , x _ 1 ) AND "
    gold += "want . xcomp ( x _ 2 , x _ 4 ) AND sleep . agent ( x _ 4 , x _ 1 )"
    example = Example.from_text("The cat wanted to sleep .", gold)
    form = VariableFree().fitted([example])
    right = "want ( agent = * cat , xcomp = sleep ( agent = * cat ) )"
    assert form.restore(example.source, tuple(right.split())) == example.target
    assert form.restore(example.source, tuple(wrong.split())) != example.target


@pytest.mark.parametrize(("trees", "name"), [("cogs", "gen_cogsLF.tsv"), ("variable_free", "gen_varfreeLF.tsv")])
def test_slog_finds_its_generalisation_set_or_says_so(tmp_path, caplog, trees, name):
    (tmp_path / "train.tsv").write_text("A cat slept .\tsleep ( agent = cat )\tin_distribution\n")
    slog = CogsFolder(name="slog", folder=tmp_path, trees=trees)
    logging.getLogger("metacomp.datamodules.datasets.cogs").addHandler(caplog.handler)
    assert slog.read(None).evaluation == {}
    assert name in caplog.text
    (tmp_path / name).write_text("Who slept ?\tsleep ( agent = ? )\tQ_subj_active\n")
    assert [example.case for example in slog.read(None).evaluation["gen"]] == ["Q_subj_active"]


def test_a_proxy_that_is_set_wrongly_is_not_called_a_wrong_checksum(server, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.setenv("http_proxy", "http://")
    with pytest.raises(MetacompError, match=r"Could not download.*proxy"):
        BenchmarkStore(None, tmp_path).read("set/f")


def test_the_length_split_at_26_actions():
    train, test = scan.generate("length_26")
    assert (max(len(e.target) for e in train), min(len(e.target) for e in test)) == (26, 27)
    assert len(train) + len(test) == 20_910
