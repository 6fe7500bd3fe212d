"""Sharing a stream of documents among the processes of torchrun or `accelerate launch`."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from nercrf.core.document import Document
from nercrf.core.processes import is_first_process, process_count

# Each process gets about this much text between two exchanges.
_ROUND_CHARACTERS = 100_000


def local_device() -> str:
    import torch

    return f"cuda:{os.environ.get('LOCAL_RANK', '0')}" if torch.cuda.is_available() else "auto"


@contextmanager
def _process_group() -> Iterator[Any]:
    from torch import distributed

    distributed.init_process_group("gloo")
    try:
        yield distributed
    finally:
        distributed.destroy_process_group()


def _next_shares(documents: Iterator[Document], processes: int) -> list[list[Document]]:
    shares: list[list[Document]] = [[] for _ in range(processes)]
    characters = 0
    for document in documents:
        shares[characters // _ROUND_CHARACTERS].append(document)
        characters += len(document.text) + 1
        if characters >= processes * _ROUND_CHARACTERS:
            break
    return shares


def sharded(tag: Callable[[list[Document]], list[Document]], documents: Iterable[Document]) -> Iterator[Document]:
    """The first process reads, deals out consecutive shares, and yields all results in order; the others yield none.

    Only the first needs the input and the output, so the machines need no shared disk.
    """
    remaining, is_first = iter(documents), is_first_process()
    with _process_group() as group:
        while True:
            shares = _next_shares(remaining, process_count()) if is_first else []
            received: list[Any] = [None]
            group.scatter_object_list(received, [share if any(shares) else None for share in shares] or None)
            if received[0] is None:
                return
            results: list[Any] | None = [None] * process_count() if is_first else None
            group.gather_object(tag(received[0]), results)
            yield from (document for share in results or () for document in share)
