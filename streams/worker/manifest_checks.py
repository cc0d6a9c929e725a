"""Checks that a checkpoint's manifest can be decoded and belongs to the current topics."""

from collections.abc import Mapping

from touchline.operators.errors import TouchlineError
from touchline.streams.checkpoints import Manifest, find_newest_manifest, select_manifests
from touchline.streams.kafka.topic_ids import NO_TOPIC_ID, TopicId
from touchline.streams.kafka.topics import Topic


def find_invalid_manifests(
    records: Mapping[bytes, bytes], topic_ids: Mapping[Topic, TopicId]
) -> dict[bytes, str]:
    """Return the key of each manifest that must not be restored, with the reason."""
    reasons = {}
    for key, value in select_manifests(records).items():
        try:
            stored_ids = find_newest_manifest({key: value}).topic_ids
        except (TouchlineError, ValueError) as error:
            reasons[key] = str(error)
        else:
            if stored_ids.get("checkpoints") not in (None, topic_ids["checkpoints"]):
                reasons[key] = "it was written for a checkpoints topic that has been deleted"
    return reasons


def find_restart_offsets(
    manifest: Manifest, topic_ids: Mapping[Topic, TopicId], end_offsets: Mapping[Topic, int]
) -> dict[Topic, int]:
    """Return where to read each input topic whose log no longer has the offset in `manifest`."""
    restart_offsets: dict[Topic, int] = {}
    for topic, offset in manifest.offsets.items():
        stored_id = manifest.topic_ids.get(topic)
        if stored_id not in (None, topic_ids[topic]):
            restart_offsets[topic] = 0
        elif offset > end_offsets[topic]:
            # The log was truncated. Without IDs, a re-created topic is the likelier cause.
            restart_offsets[topic] = 0 if stored_id in (None, NO_TOPIC_ID) else end_offsets[topic]
    return restart_offsets
