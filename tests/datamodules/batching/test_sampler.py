import pytest
from support import toy_data

from metacomp.experiments.api import Batching, MetacompError, Sampler


class Shortest(Sampler):
    def rows(self, step, usual, pool, rng):
        return rng.choice(pool.lengths.argsort()[: step + 2], len(usual))


def test_a_sampler_chooses_by_seed_and_step_alone():
    def data(seed):
        return toy_data(sampler=Shortest(), seed=seed, batching=Batching(size=20, accumulate=2))

    whole, resumed = data(0), data(0)
    rows = [whole.rows(number).tolist() for number in range(8)]
    assert [resumed.rows(number).tolist() for number in (7, 4)] == [rows[7], rows[4]]
    assert data(1).rows(7).tolist() != rows[7]
    assert set(rows[0]) == set(rows[1]) == set(whole.pool.lengths.argsort()[:2])
    assert whole.batch(3).train.pieces[1].source.ids.equal(whole.pool.sources.padded(whole.rows(7)))


@pytest.mark.parametrize("rows", [[0], [0, 1, 2, 3, 30], [0, 1, 2, 3, -1], [0.5] * 5, None])
def test_rows_that_cannot_be_a_batch_are_refused(rows):
    class Faulty(Sampler):
        def rows(self, step, usual, pool, rng):
            return rows

    with pytest.raises(MetacompError, match=r"At step 0, Faulty\.rows gave"):
        toy_data(sampler=Faulty()).batch(0)


def test_a_samplers_long_rows_are_cut_to_the_token_budget():
    class Longest(Sampler):
        def rows(self, step, usual, pool, rng):
            return [pool.lengths.argmax()] * len(usual)

    data = toy_data(sampler=Longest(), batching=Batching(tokens=20))
    shards = [data.batch(step).train for step in range(8)]
    assert max(piece.target.ids.numel() for shard in shards for piece in shard.pieces) <= 20
    assert sum(shard.examples for shard in shards) == data.examples_in(8)
