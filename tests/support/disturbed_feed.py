"""Feeds a match through `touchline ingest`, optionally with two restarts."""

import subprocess
import time
from itertools import pairwise

from tests.support.cdf_feed import build_meta, encode_feed, encode_line

# A killed process loses the lines in its pipe and its buffers, so the vendor resends this many.
RESENT_LINE_COUNT = 2000


def ingest_match(processes, recording, match_id, *, is_disturbed, half_time_s=0):
    """If `is_disturbed`, kill `ingest` in the first half, and close its pipe in the second."""
    meta = encode_line(build_meta(recording, match_id))
    lines = encode_feed(recording)
    second_half_index = next(index for index, line in enumerate(lines) if b"second_half" in line)
    restart_indexes = [len(lines) // 5, len(lines) * 3 // 4] if is_disturbed else []
    for attempt, (start, stop) in enumerate(pairwise([0, *restart_indexes, len(lines)])):
        if attempt == 1:
            start -= RESENT_LINE_COUNT
            assert start > 0, "the recording is too short for a restart in mid-match"
        ingest = processes.start("ingest", "--tagged", stdin=subprocess.PIPE)
        ingest.stdin.write(meta)
        for index in range(start, stop):
            if index == second_half_index:
                ingest.stdin.flush()
                time.sleep(half_time_s)
            ingest.stdin.write(lines[index])
        ingest.stdin.flush()
        is_killed = is_disturbed and attempt == 0
        if is_killed:
            ingest.kill()
        ingest.stdin.close()
        assert (ingest.wait() != 0) == is_killed, ingest.log.read_text()
        assert "left out" not in ingest.log.read_text()
        assert "refused" not in ingest.log.read_text()
