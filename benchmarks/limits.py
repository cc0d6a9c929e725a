"""Processes 100 consecutive matches and exceeds each limit of a worker, under a memory cap."""

import resource
import time
from collections import Counter

from benchmarks.measure import get_peak_mb
from tests.support.matches import build_frame, build_sheet
from touchline.operators.frame_buffer import MAX_FRAMES
from touchline.operators.inputs import Event, Period, Start
from touchline.operators.passes.model import load_default_model
from touchline.operators.settings import Settings
from touchline.replay.messages import schedule_messages
from touchline.replay.simulator.match import simulate_match
from touchline.streams.checkpoints import Checkpointer
from touchline.streams.kafka.topic_ids import NO_TOPIC_ID
from touchline.streams.kafka.topics import ALL_TOPICS, INPUTS, InputRecord, OutputRecord
from touchline.streams.processor import PartitionProcessor
from touchline.streams.wire.inputs import encode_input
from touchline.streams.wire.results import decode_dead_letter

CAP_MB = 1200
OPENING_MESSAGES = [Start(build_sheet(), "tagged"), Period(1, "right")]


def process_records(processor, records):
    reject_counts = Counter()
    for record in records:
        processor.handle(InputRecord(record.topic, 0, 0, record.key, record.value), 0)
        for output in processor.take_output():
            if output.topic in INPUTS:
                process_records(processor, [output])
            elif output.topic == "rejects":
                reject_counts[decode_dead_letter(output.value).reason] += 1
    return reject_counts


def encode_match(*parts, key=b"m"):
    return (encode_input(key, 1, message) for part in parts for message in part)


messages = [scheduled.message for scheduled in schedule_messages(simulate_match(2027, 3).recording)]
resource.setrlimit(resource.RLIMIT_DATA, (CAP_MB * 2**20,) * 2)
processor = PartitionProcessor(Settings(), load_default_model())
checkpointer = Checkpointer(0, {}, dict.fromkeys(ALL_TOPICS, NO_TOPIC_ID))
peaks_mb = []
for number in range(100):
    for half in (messages[:900], messages[900:]):
        process_records(processor, encode_match(half, key=b"%d" % number))
        checkpointer.mark_deleted(checkpointer.build_checkpoint(processor, {}))
    peaks_mb.append(round(get_peak_mb()))
print("peak MB after 10, 50 and 100 matches:", peaks_mb[9], peaks_mb[49], peaks_mb[99])

for name, records in {
    "a 50 MB message": [OutputRecord("frames", b"m", bytes(50_000_000))],
    "nesting 800,000 deep": [OutputRecord("frames", b"m", b"\x81\xa1a" + b"\x91" * 800_000)],
    "an array that claims 4 billion items": [
        OutputRecord("frames", b"m", b"\x81\xa1x\xdd\xff\xff\xff\xff")
    ],
    "25 on the pitch": encode_match(OPENING_MESSAGES, [build_frame(0, [(0, 0)] * 25)]),
    "1,000 Hz": encode_match(
        OPENING_MESSAGES, (build_frame(index / 1000, [(0, 0)]) for index in range(10_000))
    ),
    "300 open matches": (
        record
        for index in range(300)
        for record in encode_match(OPENING_MESSAGES[:1], key=b"%d" % index)
    ),
    "40 MB of events": encode_match(
        OPENING_MESSAGES, (Event(str(index), 1, 0, "x" * 200) for index in range(150_000))
    ),
    "too long a match": encode_match(
        OPENING_MESSAGES, (build_frame(index / 100, []) for index in range(MAX_FRAMES + 10))
    ),
}.items():
    start_s = time.perf_counter()
    reject_counts = process_records(PartitionProcessor(Settings(), load_default_model()), records)
    print(
        f"{name}: {dict(reject_counts)} in {time.perf_counter() - start_s:.2f} s, "
        f"peak {get_peak_mb():.0f} MB"
    )
