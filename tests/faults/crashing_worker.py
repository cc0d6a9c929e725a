"""Runs `touchline`. After SIGUSR1 it crashes between a checkpoint's chunks and its manifest."""

import os
import signal

from touchline.cli import main
from touchline.streams.checkpoints import is_manifest_key
from touchline.streams.kafka.clients import Sender

append = Sender.append


async def append_or_crash(sender, message, partition):
    if is_manifest_key(message.key):
        os.kill(os.getpid(), signal.SIGKILL)
    return await append(sender, message, partition)


signal.signal(signal.SIGUSR1, lambda *_: setattr(Sender, "append", append_or_crash))
main()
