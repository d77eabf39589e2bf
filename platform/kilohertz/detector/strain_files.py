"""Strain files of any known format, and what they leave unsaid."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from kilohertz.arrays import Array
from kilohertz.detector.frame_files import read_frames
from kilohertz.detector.hdf5_files import read_hdf5
from kilohertz.detector.strain import Channel, Recording, from_series
from kilohertz.detector.text_strain import read_text_strain
from kilohertz.errors import InputError
from kilohertz.storage.cache import local_copy
from kilohertz.storage.places import Place, Uri, place_of

READERS = {".gwf": read_frames} | dict.fromkeys((".txt", ".dat", ".csv", ".gz"), read_text_strain)
DETECTOR = re.compile(r"(?<![A-Z\d])[HLVKGI][12](?![A-Z\d])")
STANDARD_NAME = re.compile(r"[A-Z]+-[^-]+-(\d{9,10})-\d+\.")  # SITE-TYPE-START-DURATION


@dataclass(frozen=True)
class Stated:
    """What the user says about files that do not say it themselves."""

    detector: str | None = None
    start_gps: float | None = None
    sample_rate_hz: int | None = None


def recordings_of(strain: Any, stated: Stated) -> list[Recording]:
    """From a path, a gwpy or PyCBC series, a list of those, or a mapping from detector to any of them."""
    if isinstance(strain, Mapping):
        items = [(item, replace(stated, detector=name)) for name, item in strain.items()]
    elif isinstance(strain, list | tuple):
        items = [(item, stated) for item in strain]
    elif isinstance(strain, str | os.PathLike):
        return open_strain(place_of(os.fspath(strain)), stated)
    else:
        return [from_series(strain, stated.detector)]
    return [recording for item in items for recording in recordings_of(*item)]


def open_strain(path: Place, stated: Stated | None = None) -> list[Recording]:
    """One recording for each strain channel in the file."""
    if not path.is_file():
        raise InputError(f"{path}: no such strain file")
    channels = _stored_channels(path) if isinstance(path, Uri) else _channels(path)
    if not channels:
        raise InputError(f"{path} holds no time series of strain")
    recordings = [_completed(channel, path, stated or Stated()) for channel in channels]
    if len({(each.detector, each.start_gps) for each in recordings}) < len(recordings):
        names = ", ".join(channel.name for channel in channels[:4])
        raise InputError(f"{path} has several channels for one detector ({names}): save the strain alone")
    return recordings


def _channels(path: Path) -> list[Channel]:
    return READERS.get(path.suffix.lower(), read_hdf5)(path)


_channels_of_copy = lru_cache(maxsize=4)(_channels)  # a copy's path changes with its content


def _stored_channels(uri: Uri) -> list[Channel]:
    """Each reads from the copy on whichever machine it is sent to."""
    channels = _channels_of_copy(local_copy(uri))
    return [replace(each, read=partial(_read_stored, uri, index)) for index, each in enumerate(channels)]


def _read_stored(uri: Uri, index: int, samples: slice) -> Array:
    return _channels_of_copy(local_copy(uri))[index].read(samples)


def _completed(channel: Channel, path: Place, stated: Stated) -> Recording:
    """The file's content comes first, then the user's word, then the file's name."""
    in_channel, in_name = DETECTOR.match(channel.name), set(DETECTOR.findall(path.name.upper()))
    detector = channel.detector or (in_channel and in_channel[0]) or stated.detector
    detector = detector or (in_name.pop() if len(in_name) == 1 else None)
    named = STANDARD_NAME.match(path.name)
    starts = (channel.start_gps, stated.start_gps, float(named[1]) if named else None)
    start_gps = next((each for each in starts if each is not None), None)
    rate = channel.sample_rate_hz or stated.sample_rate_hz
    if not detector or start_gps is None or not rate:
        needs = {"--detector": not detector, "--start-gps": start_gps is None, "--sample-rate": not rate}
        options = " and ".join(option for option, missing in needs.items() if missing)
        raise InputError(f"{path} does not say enough about its strain: give {options}")
    if not rate >= 1 or abs(rate - round(rate)) * channel.length > 0.01 * rate:
        raise InputError(f"{path} is sampled at {rate:.8g} Hz: resample it to a whole number of Hz")
    return Recording(str(path), detector, start_gps, round(rate), channel.length, channel.read, channel.flags)
