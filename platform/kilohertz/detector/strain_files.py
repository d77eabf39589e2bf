"""Strain files of any known format, and what they leave unsaid."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kilohertz.detector.frame_files import read_frames
from kilohertz.detector.hdf5_files import read_hdf5
from kilohertz.detector.strain import Channel, Recording, from_series
from kilohertz.detector.text_strain import read_text_strain
from kilohertz.errors import InputError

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
        return open_strain(Path(strain), stated)
    else:
        return [from_series(strain, stated.detector)]
    return [recording for item in items for recording in recordings_of(*item)]


def open_strain(path: Path, stated: Stated | None = None) -> list[Recording]:
    """One recording for each strain channel in the file."""
    if not path.is_file():
        raise InputError(f"{path}: no such strain file")
    channels = READERS.get(path.suffix.lower(), read_hdf5)(path)
    if not channels:
        raise InputError(f"{path} holds no time series of strain")
    recordings = [_completed(channel, path, stated or Stated()) for channel in channels]
    if len({(each.detector, each.start_gps) for each in recordings}) < len(recordings):
        names = ", ".join(channel.name for channel in channels[:4])
        raise InputError(f"{path} has several channels for one detector ({names}): save the strain alone")
    return recordings


def _completed(channel: Channel, path: Path, stated: Stated) -> Recording:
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
