"""Batches from Parquet, in bounded memory and in an order that a seed fixes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kilohertz.arrays import Array, Columns, concatenate, row_count, take
from kilohertz.datasets.shards import read_columns, read_shard
from kilohertz.storage.places import Place

BUFFER_BYTES = 128 * 2**20
SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


@dataclass(frozen=True)
class Fold:
    """One of `count` parts of the rows. All rows of a waveform fall in the same part."""

    index: int
    count: int

    def holds(self, waveform_ids: Array) -> Array:
        """Ids are dealt out in rounds. Each starts at a scrambled fold, since signals recur periodically."""
        rounds, places = np.divmod(waveform_ids.astype(np.uint64), self.count)
        scrambled = rounds * SCRAMBLER
        scrambled = (scrambled ^ scrambled >> 32) * SCRAMBLER >> 32
        return np.asarray((places + scrambled) % self.count == self.index)


@dataclass(frozen=True)
class Selection:
    """Rows of some shards: all of them, those of a fold, or those outside it."""

    paths: list[Place]
    fold: Fold | None = None
    inside_fold: bool = True

    def _selected(self, waveform_ids: Array) -> Array:
        if self.fold is None:
            return np.arange(len(waveform_ids))
        return np.flatnonzero(self.fold.holds(waveform_ids) == self.inside_fold)

    @cached_property
    def rows(self) -> int:
        ids = (read_columns(path, ["waveform_id"])["waveform_id"] for path in self.paths)
        return sum(len(self._selected(each)) for each in ids)

    @cached_property
    def _buffer_count(self) -> int:
        return min(len(self.paths), -(-sum(path.stat().st_size for path in self.paths) // BUFFER_BYTES))

    @cached_property
    def _everything(self) -> Columns:
        return self._read(np.arange(len(self.paths)))

    def _read(self, shards: Array) -> Columns:
        return concatenate([read_shard(self.paths[index]) for index in shards])

    def _buffers(self, order: Array) -> Iterator[Columns]:
        if self._buffer_count == 1:
            return iter([self._everything])
        return self._read_ahead(np.array_split(order, self._buffer_count))

    def _read_ahead(self, groups: list[Array]) -> Iterator[Columns]:
        """The next buffer is fetched while this one is trained on."""
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(self._read, groups[0])
            for group in groups[1:]:
                ready, coming = coming.result(), reader.submit(self._read, group)
                yield ready
            yield coming.result()

    def in_order(self, batch_size: int) -> Iterator[Columns]:
        for buffer in self._buffers(np.arange(len(self.paths))):
            rows = self._selected(buffer["waveform_id"])
            for first in range(0, len(rows), batch_size):
                yield take(buffer, rows[first : first + batch_size])

    def shuffled(
        self, batch_size: int, rng: np.random.Generator, *, balanced: bool = False
    ) -> Iterator[Columns]:
        """One epoch. Only the last batch may be short."""
        carried: Columns = {}
        for buffer in self._buffers(rng.permutation(len(self.paths))):
            rows = rng.permutation(self._selected(buffer["waveform_id"]))
            if balanced:
                rows = _alternate(rows, buffer["is_signal"][rows])
            room = batch_size - (row_count(carried) if carried else 0)
            for part in np.split(rows, range(room, len(rows), batch_size)):
                carried = concatenate([carried, take(buffer, part)]) if carried else take(buffer, part)
                if row_count(carried) == batch_size:
                    yield carried
                    carried = {}
        if carried and row_count(carried) > 1:  # batch normalisation cannot train on one row
            yield carried


def _alternate(rows: Array, is_signal: Array) -> Array:
    """As many rows, signals and others in turn. The rarer kind repeats."""
    pairs = len(rows) // 2
    return np.column_stack([np.resize(rows[is_signal], pairs), np.resize(rows[~is_signal], pairs)]).ravel()
