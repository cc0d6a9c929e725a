"""Records a match's results on a simulated clock that starts at 0, and loads them into a store."""

from tests.support.gateway_server import MATCH_ID
from touchline.operators.passes.model import load_default_model
from touchline.operators.settings import Settings
from touchline.replay.messages import schedule_messages
from touchline.streams.gateway.state.match_store import MatchStore
from touchline.streams.kafka.topics import RESULTS, InputRecord
from touchline.streams.processor import PartitionProcessor
from touchline.streams.wire.inputs import encode_input


def record_results(recording, duration_s, jitter_ms=0):
    """Return the (publish time in ms, encoded result) pairs of the first `duration_s` seconds."""
    processor = PartitionProcessor(Settings(), load_default_model())
    results = []
    for offset, (due_s, message) in enumerate(schedule_messages(recording)):
        if due_s > duration_s:
            break
        now_ms = round(1000 * due_s) + jitter_ms * (offset % 3)
        records = [encode_input(MATCH_ID.encode(), 1, message)]
        for topic, key, value, *_ in records:
            if topic in RESULTS:
                results.append((now_ms, value))
            else:
                processor.handle(InputRecord(topic, offset, now_ms, key, value), now_ms)
                records += processor.take_output()
    return results


def load_match(results, match_store=None):
    """Apply each result at its publish time, and return the `LiveMatch`."""
    match_store = match_store or MatchStore()
    for published_ms, value in results:
        match_store.apply(MATCH_ID, value, published_ms)
    return match_store.get_match(MATCH_ID)
