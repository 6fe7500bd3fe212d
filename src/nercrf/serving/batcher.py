"""Joining concurrent requests into batches, on a thread of their own so that the server stays responsive."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from nercrf.decoding.lattices import Lattice
from nercrf.tagging.protocol import AnyTagger
from nercrf.tagging.tagger import Tagger

# Enough to fill batches of similar lengths, and little enough that the first request of a round is not kept long.
ROUND_CHARACTERS = 16_000
Answer = TypeVar("Answer")
Read = Callable[[Tagger, list[Lattice]], list[Answer]]


class Overloaded(Exception):
    """The queue is full."""


@dataclass(frozen=True, eq=False)
class _Job:
    texts: list[str]
    characters: int
    read: Read[Any]
    answer: "asyncio.Future[list[Any]]"


class Batcher:
    """What arrives while one round runs makes the next, so a lone request never waits for company."""

    def __init__(self, tagger: AnyTagger, max_queue: int) -> None:
        self.tagger = tagger
        """It may be replaced at any time. A round keeps to the one that it began with."""
        self._jobs, self._max_queue = deque[_Job](), max_queue
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="nercrf-tagger")
        self._draining: asyncio.Task[None] | None = None
        self.rounds = 0

    @property
    def waiting(self) -> int:
        return len(self._jobs)

    def require_room(self) -> None:
        if self.waiting >= self._max_queue:
            raise Overloaded

    async def run(self, texts: list[str], read: Read[Answer], characters: int) -> list[Answer]:
        """What `read` makes of the texts' lattices. `characters` is the size of the work, with any that `read` does."""
        job = _Job(texts, characters, read, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        # Started on demand, because a mounted application gets no start-up event.
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        try:
            return await job.answer
        except asyncio.CancelledError:
            with suppress(ValueError):  # Its round has begun.
                self._jobs.remove(job)
            raise

    def _answers(self, jobs: list[_Job]) -> list[list[Any] | Exception]:
        try:
            tagger = self.tagger.with_probabilities()
            lattices = tagger.lattices(text for job in jobs for text in job.texts)
            return [job.read(tagger, [*islice(lattices, len(job.texts))]) for job in jobs]
        except Exception as error:  # One request's failure must reach neither the others nor the loop.
            return [error] if len(jobs) == 1 else [answer for job in jobs for answer in self._answers([job])]

    def _next_round(self) -> list[_Job]:
        jobs = [self._jobs.popleft()]
        size = jobs[0].characters
        while self._jobs and size + self._jobs[0].characters <= ROUND_CHARACTERS:
            jobs.append(self._jobs.popleft())
            size += jobs[-1].characters
        return jobs

    async def _drain(self) -> None:
        while self._jobs:
            jobs = self._next_round()
            answers = await asyncio.get_running_loop().run_in_executor(self._worker, self._answers, jobs)
            self.rounds += 1
            for job, answer in zip(jobs, answers, strict=True):
                if job.answer.cancelled():
                    continue
                if isinstance(answer, Exception):
                    job.answer.set_exception(answer)
                else:
                    job.answer.set_result(answer)
