"""Decoding with a trained network.

`python benchmarks/decoding.py greedy COGS_RUN`: against recomputing the prefix at each step, on padded batches.
`python benchmarks/decoding.py beam MULTI30K_RUN`: beam 5 against Hugging Face's `generate`, with the same weights.
`python benchmarks/decoding.py constraint RUN`: its test set with `search.constraint=brackets`, against without.
"""

import random
import sys
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import torch
from measuring import announce, in_turns, named_run, ratio, seconds, tune_process
from padded import Padded

from metacomp.datamodules.batching.batch import Sequences
from metacomp.datamodules.vocabulary import BOS, EOS, PAD, UNK
from metacomp.experiments.config.composing import with_local_paths
from metacomp.experiments.run.load import TrainedRun, load_run
from metacomp.experiments.run.plan import Run
from metacomp.lightning_modules.constraints import Brackets
from metacomp.lightning_modules.predictor import Search

SAMPLE = 16
LARGE_SAMPLE = 1_000
GENERATE_BATCHES = 32, 128
# By default `generate` guesses when to stop. With "never" it stops as we do, when nothing alive can win.
STOPPING = {"by default": {"early_stopping": False}, "exact": {"early_stopping": "never"}}


def padded(run: TrainedRun, sentences: list[str]) -> torch.Tensor:
    return Sequences([run.vocabulary.encode_source(tuple(s.split())) for s in sentences]).padded(
        np.arange(len(sentences))
    )


def spell(run: TrainedRun, written: torch.Tensor) -> list[str]:
    rows = [[*row, EOS] for row in written[:, 1:].tolist()]
    return [" ".join(run.vocabulary.decode(row[: row.index(EOS)], ())) for row in rows]


def recomputing(run: TrainedRun, sentences: list[str]) -> list[str]:
    model, source = Padded(run.model, dropout=0).eval(), padded(run, sentences)
    limits = torch.tensor([run.search.limit(length) for length in (source != PAD).sum(1).tolist()])
    memory, written = model.encoder.encode(model.source(source), source == PAD), torch.full((len(source), 1), BOS)
    while not (written == EOS).any(1).all():
        logits = model.output(model.decoder.decode(model.target(written), *memory, source == PAD)[:, -1])
        logits[:, [PAD, BOS, UNK]] = -torch.inf
        written = torch.cat([written, torch.where(written.shape[1] > limits, EOS, logits.argmax(1))[:, None]], 1)
    return spell(run, written)


def greedy(run: TrainedRun, sentences: list[str]) -> None:
    sample, found = random.Random(0).sample(sentences, SAMPLE), {}
    slow = seconds(lambda: found.update(slow=recomputing(run, sample)))
    fast = seconds(lambda: found.update(fast=run.predict(sample)))
    sentences = random.Random(0).sample(sentences, LARGE_SAMPLE)
    whole = seconds(lambda: run.predict(sentences))
    print(f"{SAMPLE} sentences: recomputing {slow:.1f} s, ours {fast:.2f} s, {slow / fast:.0f} x as fast")
    print(f"{sum(a == b for a, b in zip(*found.values(), strict=True))} of their predictions are the same")
    print(f"{LARGE_SAMPLE} sentences: ours {whole:.1f} s, {slow / SAMPLE / (whole / LARGE_SAMPLE):.0f} x as fast each")


def as_hugging_face(model: Any) -> Any:
    """Pegasus is the same pre-norm Transformer. Our CLS token becomes the first input vector."""
    import transformers

    from metacomp.lightning_modules.models.embedding import sinusoids

    size, layers = model.decoder.hidden, len(model.decoder.layers)
    shape = {
        "layers": layers,
        "attention_heads": model.decoder.heads,
        "ffn_dim": model.decoder.layers[0].feed.expand.out_features,
    }
    config = transformers.PegasusConfig(
        **{f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in shape.items()},
        vocab_size=len(model.target.weight),
        d_model=size,
        activation_function="relu",
        scale_embedding=True,
        pad_token_id=PAD,
        eos_token_id=EOS,
        forced_eos_token_id=EOS,
        decoder_start_token_id=BOS,
    )
    theirs = transformers.PegasusForConditionalGeneration(config).eval()
    names = {
        "own_norm": "self_attn_layer_norm",
        "cross_norm": "encoder_attn_layer_norm",
        "feed_norm": "final_layer_norm",
    }
    names |= {"own": "self_attn", "cross": "encoder_attn", "norm": "layer_norm", "expand": "fc1", "contract": "fc2"}
    names |= {"query": "q_proj", "key": "k_proj", "value": "v_proj", "output": "out_proj"}
    weights = theirs.model.state_dict()
    for name, value in model.state_dict().items():
        if "coder." in name and name != "encoder.summary":
            weights[".".join(names.get(part, part) for part in name.split(".") if part != "feed")].copy_(value)
    weights["shared.weight"].copy_(model.target.weight)
    for side in "encoder", "decoder":
        table = weights[f"{side}.embed_positions.weight"]
        table.copy_(sinusoids(torch.arange(len(table)), table))
    theirs.model.decoder.embed_scale = model.target.scale
    return theirs


def beam(run: TrainedRun, sentences: list[str]) -> None:
    theirs, found = as_hugging_face(run.model), {}
    sentences = sorted(sentences, key=lambda sentence: len(run.vocabulary.encode_source(tuple(sentence.split()))))

    def generate(size: int, stopping: str) -> None:
        found[stopping] = []
        for start in range(0, len(sentences), size):
            source = padded(run, sentences[start : start + size])
            vectors = torch.cat([run.model.encoder.summary.expand(len(source), 1, -1), run.model.source(source)], 1)
            mask = torch.nn.functional.pad(source != PAD, (1, 0), value=True).long()
            encoded = theirs.model.encoder(inputs_embeds=vectors, attention_mask=mask)
            encoded.last_hidden_state = encoded.last_hidden_state[:, 1:]
            options = {"num_beams": 5, "max_new_tokens": run.search.limit(source.shape[1]), **STOPPING[stopping]}
            written = theirs.generate(encoder_outputs=encoded, attention_mask=mask[:, 1:], **options)
            found[stopping] += spell(run, written)

    works = {
        f"generate, {stopping}, {size} at once": lambda _, size=size, stopping=stopping: generate(size, stopping)
        for stopping in STOPPING
        for size in GENERATE_BATCHES
    }
    times = in_turns(works | {"ours": lambda _: found.update(ours=run.predict(sentences, beam=5))}, rounds=2)
    for name, each in times.items():
        print(f"{name}: {median(each):.1f} s, {ratio(times, name, 'ours'):.2f} x ours")
    for stopping in STOPPING:
        same = sum(a == b for a, b in zip(found["ours"], found[stopping], strict=True))
        print(f"{stopping}: {same} of {len(sentences)} translations are the same as ours")


def constraint(run: TrainedRun, sentences: list[str]) -> None:
    brackets = Brackets().with_notes(Brackets().take_notes(Run(with_local_paths(run.config)).data.learned.train))
    sources, found = list(map(run.words, sentences[:LARGE_SAMPLE])), {}

    def decode(search: Search, _turn: int) -> None:
        found[search.constraint is None] = [ranked[0].text for ranked in run.predictor.predict(sources, search)]

    for width in 1, 4:
        free = run.search.model_copy(update={"beam": width, "constraint": None}).for_best(1)
        constrained = free.model_copy(update={"constraint": brackets})
        works = {"free": partial(decode, free), "constrained": partial(decode, constrained)}
        times = in_turns(works, rounds=1 if run.vocabulary.segmenter.pieces() else 7)
        changed = sum(a != b for a, b in zip(*found.values(), strict=True))
        print(
            f"beam {width}: {median(times['free']):.2f} s free, {ratio(times, 'constrained', 'free') - 1:+.0%} "
            f"with the constraint, which changes {changed} of {len(sources)} answers"
        )


KINDS = {"greedy": greedy, "beam": beam, "constraint": constraint}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in KINDS:
        sys.exit(__doc__)
    kind, folder = sys.argv[1], named_run(sys.argv[2:], weights=True)
    tune_process()
    announce()
    pairs = folder.predictions("gen" if kind == "greedy" else "test")
    with torch.no_grad():
        KINDS[kind](load_run(folder.path), [example.texts()[0] for example, _ in pairs])
