"""Runs `touchline` with two injected bugs, triggered by a file `fail-N` and the value `raise`."""

from pathlib import Path

from touchline.cli import main
from touchline.streams.processor import PartitionProcessor
from touchline.streams.worker import suspensions
from touchline.streams.worker.partition import Partition

handle = PartitionProcessor.handle
take_over = Partition.take_over


def handle_or_raise(processor, record, *arguments):
    if record.value == b"raise":
        raise RuntimeError("injected into handle")
    handle(processor, record, *arguments)


async def take_over_or_raise(context, sender, commit_offsets, number):
    if Path(f"fail-{number}").exists():  # noqa: ASYNC240
        raise RuntimeError("injected into take_over")
    return await take_over(context, sender, commit_offsets, number)


PartitionProcessor.handle = handle_or_raise
Partition.take_over = take_over_or_raise
suspensions.MAX_BACKOFF_S = 1
main()
