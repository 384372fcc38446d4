"""Seeded work split into batches over the machine's cores. The cores do not change the result."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from enum import IntEnum
from itertools import accumulate
from typing import TypeVar

import numpy as np
from numpy.random import Generator

# Called with a stage's name, how much of it is done, and its total.
Progress = Callable[[str, int, int], None]

Result = TypeVar("Result")

BATCH_CASES = 120
MOST_PROCESSES = 8


class Split(IntEnum):
    """Each has its own random stream, so no seed can put a case into two of them."""

    TRAINING = 0
    VALIDATION = 1
    TEST = 2
    ONE_LEVEL_TEST = 3
    RECORDED_TEST = 4
    EXAMPLES = 5


def quietly(stage: str, done: int, total: int) -> None:
    """A Progress that shows nothing."""


def _one_thread() -> None:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)


def in_batches(
    work: Callable[[Generator, int], Result],
    split: Split,
    seed: int,
    count: int,
    progress: Progress,
) -> Iterator[Result]:
    sizes = [min(BATCH_CASES, count - done) for done in range(0, count, BATCH_CASES)]
    streams = [np.random.default_rng([seed, split, index]) for index in range(len(sizes))]
    stage = f"Simulating {split.name.lower().replace('_', ' ')} cases"
    with ExitStack() as stack:
        results: Iterator[Result] = map(work, streams, sizes)
        if len(sizes) > 2:
            # Spawned, because neither CUDA nor OpenMP survives a fork.
            pool = ProcessPoolExecutor(
                min(os.cpu_count() or 1, MOST_PROCESSES),
                multiprocessing.get_context("spawn"),
                _one_thread,
            )
            stack.callback(pool.shutdown, cancel_futures=True)
            results = pool.map(work, streams, sizes)
        for done, result in zip(accumulate(sizes), results, strict=True):
            progress(stage, done, count)
            yield result
