"""Runs a worker's processing in the calling process, without a broker."""

from itertools import count

from touchline.operators.errors import InputError
from touchline.operators.passes.model import PassModel
from touchline.operators.settings import Settings
from touchline.streams.clock import get_time_ms
from touchline.streams.kafka.topics import INPUTS, InputRecord, OutputRecord
from touchline.streams.processor import PartitionProcessor
from touchline.streams.wire.results import decode_dead_letter


class LocalWorker:
    def __init__(self, settings: Settings, model: PassModel) -> None:
        self._processor = PartitionProcessor(settings, model)
        self._offsets = count()
        self._appended_inputs: list[OutputRecord] = []

    def send(self, message: OutputRecord) -> list[bytes]:
        """Return the encoded results of `message`. Raise `InputError` if it is rejected."""
        results = self._process_record(message)
        return results + self._process_appended_inputs() if self._appended_inputs else results

    def _process_appended_inputs(self) -> list[bytes]:
        appended = self._appended_inputs
        self._appended_inputs = []
        return [result for message in appended for result in self._process_record(message)]

    def _process_record(self, message: OutputRecord) -> list[bytes]:
        now_ms = get_time_ms()
        offset = next(self._offsets)
        record = InputRecord(message.topic, offset, now_ms, message.key, message.value or b"")
        self._processor.handle(record, now_ms)
        results = []
        for output in self._processor.take_output():
            if output.topic in INPUTS:
                self._appended_inputs.append(output)
            elif output.topic == "rejects":
                raise InputError(decode_dead_letter(output.value or b"").detail)
            elif output.value:
                results.append(output.value)
        return results
