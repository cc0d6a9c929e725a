"""The messages that one partition's owner has yet to send."""

from typing import Final

from touchline.operators.errors import RejectedError
from touchline.operators.inputs import Input
from touchline.streams.kafka.topics import InputRecord, OutputRecord
from touchline.streams.wire.inputs import decode_header, encode_input
from touchline.streams.wire.results import (
    MAX_QUOTED_BYTES,
    DeadLetter,
    ResultMessage,
    ResultVersion,
    encode_dead_letter,
    encode_result,
)

MAX_KEY_BYTES: Final = 400


class Outbox:
    def __init__(self, epoch: int, partition: int) -> None:
        self.epoch = epoch
        self.sequence = 0
        self._partition = partition
        self._messages: list[OutputRecord] = []

    def take_messages(self) -> list[OutputRecord]:
        messages = self._messages
        self._messages = []
        return messages

    def publish_result(
        self, key: bytes, rank: int, published_ms: int, result: ResultMessage
    ) -> None:
        self.sequence += 1
        version = ResultVersion(rank, self.epoch, self.sequence, published_ms)
        self._messages.append(encode_result(key, version, result))

    def append_input(
        self,
        key: bytes,
        run: int,
        message: Input,
        partition: int | None = None,
        published_ms: int | None = None,
    ) -> None:
        output = encode_input(key, run, message)
        self._messages.append(output._replace(partition=partition, published_ms=published_ms))

    def forward_input(self, record: InputRecord, run: int, message: Input, partition: int) -> None:
        output = encode_input(record.key, run, message, (self._partition, record.offset))
        self._messages.append(
            output._replace(partition=partition, published_ms=record.published_ms)
        )

    def reject_message(self, record: InputRecord, error: RejectedError) -> None:
        header = decode_header(record.value)
        dead_letter = DeadLetter(
            record.topic,
            record.offset,
            error.reason,
            str(error),
            record.value[:MAX_QUOTED_BYTES],
            header.run,
            header.source,
        )
        self._messages.append(encode_dead_letter(record.key[:MAX_KEY_BYTES], dead_letter))
