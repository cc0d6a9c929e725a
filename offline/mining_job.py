"""The inputs and outputs that the commands `flow` and `cluster` have in common."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from touchline.offline.batch import BatchRunner
from touchline.offline.clips import Clip, check_clip_file, open_clip_file, write_clips
from touchline.operators.errors import InputError
from touchline.replay.io.output import Job, open_output

ProgressCallback = Callable[[int, int], None]  # It receives the completed and the total count.


class StagedOutputs(NamedTuple):
    directory: Path
    clips: list[Clip]  # The caller appends to this list.


@dataclass(frozen=True, kw_only=True)
class MiningJob:
    """The sources of a command, its output paths, and the callbacks that report on it."""

    sources: list[Path]  # These are recordings, directories of recordings, or one table.
    provider: str
    process_count: int
    dask_address: str
    output_directory: Path
    clips_path: Path | None
    video_offsets_s: Sequence[float]
    on_summary: Callable[[str], None]
    on_warning: Callable[[str], None]
    track_progress: Callable[[str], AbstractContextManager[ProgressCallback]]

    @contextmanager
    def open_outputs(self, command: str, file_names: list[str]) -> Iterator[StagedOutputs]:
        """Stage the files and clips of `command`, and commit them if the block succeeds."""
        check_clip_file(self.clips_path)
        job = Job.build_from_sources(command, self.sources)
        with (
            open_clip_file(self.clips_path, job) as staged_clips_path,
            open_output(self.output_directory, job, file_names=file_names) as staging_directory,
        ):
            outputs = StagedOutputs(staging_directory, [])
            yield outputs
            if staged_clips_path:
                write_clips(outputs.clips, staged_clips_path, self.video_offsets_s)

    def read_sources[Item](
        self, read_table: Callable[[Path], list[Item]], read_recording: Callable[[Path], list[Item]]
    ) -> list[Item]:
        """Read the one table in `sources`, or else all of its recordings in parallel."""
        tables = [path for path in self.sources if path.is_file() and path.suffix.lower() != ".zip"]
        with self.track_progress("Reading") as on_progress:
            if not tables:
                runner = BatchRunner(
                    self.process_count, self.dask_address, self.on_warning, on_progress
                )
                return list(chain(*runner.map_recordings(read_recording, self.sources)))
            if len(self.sources) > 1 or self.clips_path:
                raise InputError(
                    f"the table {tables[0]} cannot be combined with other sources or --clips"
                )
            return read_table(tables[0])
