"""Running out of memory, as an error that names the settings that help."""

from collections.abc import Iterator
from contextlib import contextmanager

from metacomp.core.errors import MetacompError

# PyTorch has no class of error for the CPU's memory.
SIGNS = ("can't allocate memory", "not enough memory", "out of memory", "bad_alloc", "CUBLAS_STATUS_ALLOC_FAILED")


@contextmanager
def explaining_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not any(sign in str(error) for sign in SIGNS):
            raise
        raise MetacompError(
            f"The {'GPU' if 'CUDA' in str(error) else 'machine'} ran out of memory. For training, lower batch.size and "
            "raise batch.accumulate, set batch.tokens, use objective.gradient=finite_difference with MAML, or remove "
            "the longest examples. For decoding, lower search.batch_tokens, search.beam or search.length_ratio."
        ) from error
