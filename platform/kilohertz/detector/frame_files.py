"""Strain in GWF frames, through LALFrame. A frame is compressed whole, so it is read whole."""

import re
import zlib
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from kilohertz.arrays import Array
from kilohertz.detector.quality import failed_bits
from kilohertz.detector.strain import Channel, Flag
from kilohertz.errors import InputError

STRAIN = re.compile(r".*(STRAIN|Hrec_hoft|:h_\d+Hz)", re.IGNORECASE)
# Frames do not name their bits. These are GWOSC's for O1 to O3, and O4 keeps only the first in place.
QUALITY_BITS = ("DATA", "CBC_CAT1", "CBC_CAT2", "CBC_CAT3", "BURST_CAT1", "BURST_CAT2", "BURST_CAT3")
INJECTION_BITS = ("NO_CBC_HW_INJ", "NO_BURST_HW_INJ", "NO_DETCHAR_HW_INJ")
O1_TO_O3_GPS = (1_126_051_217, 1_269_363_618)
HEADER_BYTES, NEWEST_VERSION = 40, 9
MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def read_frames(path: Path) -> list[Channel]:
    import lal
    import lalframe

    level = lal.GetDebugLevel()
    lal.ClobberDebugLevel(0)  # or LAL prints each error too
    try:
        checked = _has_good_checksum(path)
        file = lalframe.FrameUFrFileOpen(str(path), "r")
        contents = file and lalframe.FrameUFrTOCRead(file)
        # LAL would follow a null pointer, or loop for ever in a damaged frame.
        if not (
            contents and (checked or lalframe.FrameUFileCksumValid(lalframe.FrameUFrFileOpen(str(path), "r")))
        ):
            raise ValueError
        names = [
            getattr(lalframe, f"FrameUFrTOCQuery{kind}Name")(contents, index)
            for kind in ("Proc", "Adc", "Sim")
            for index in range(getattr(lalframe, f"FrameUFrTOCQuery{kind}N")(contents))
        ]
        strains = [name for name in names if STRAIN.match(name)] or (names if len(names) == 1 else [])
        frames = range(lalframe.FrameUFrTOCQueryNFrame(contents))
        return [_channel(path.resolve(), name, frame, names) for name in strains for frame in frames]
    except (RuntimeError, ValueError):
        raise InputError(f"{path} is not a whole GWF file: fetch it again") from None
    finally:
        lal.ClobberDebugLevel(level)


def _has_good_checksum(path: Path) -> bool:
    """A bad one raises. LAL can crash while opening a damaged file, before it could check this itself."""
    size, crc = path.stat().st_size - 4, 0xFFFFFFFF
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
        if len(header) < HEADER_BYTES or not header.startswith(b"IGWD") or header[5] > NEWEST_VERSION:
            raise ValueError
        if header[5] < 8 or not header[-1]:  # the file has no checksum at its end
            return False
        file.seek(0)
        # POSIX's cksum is zlib's with each byte mirrored, over the content and then its length.
        while chunk := file.read(min(2**24, size - file.tell())):
            crc = zlib.crc32(chunk.translate(MIRRORED), crc)
        crc = zlib.crc32(size.to_bytes(8, "little").rstrip(b"\0").translate(MIRRORED), crc)
        stored = file.read()
    if crc.to_bytes(4, "big").translate(MIRRORED) not in (stored, stored[::-1]):
        raise ValueError
    return True


def _channel(path: Path, name: str, frame: int, names: list[str]) -> Channel:
    written_ns = path.stat().st_mtime_ns
    series = _strain(path, written_ns, name, frame)
    start_gps = float(series.epoch)
    known = O1_TO_O3_GPS[0] <= start_gps < O1_TO_O3_GPS[1]
    masks = {"DQMASK": QUALITY_BITS if known else QUALITY_BITS[:1], "INJMASK": INJECTION_BITS * known}
    flags: list[Flag] = []
    for suffix, bits in masks.items():
        if (mask := name.removesuffix("STRAIN") + suffix) in names:
            flags += failed_bits(_series(path, mask, frame).data.data.astype(int), bits, start_gps)
    read = partial(_read, path, written_ns, name, frame)
    return Channel(name, series.data.length, read, name[:2], start_gps, 1 / series.deltaT, tuple(flags))


def _series(path: Path, name: str, frame: int) -> Any:
    import lal
    import lalframe

    file = lalframe.FrFileOpenURL(str(path))
    kinds = {lal.D_TYPE_CODE: "REAL8", lal.S_TYPE_CODE: "REAL4", lal.I4_TYPE_CODE: "INT4"}
    kind = kinds.get(lalframe.FrFileQueryChanType(file, name, frame), "UINT4")
    return getattr(lalframe, f"FrFileRead{kind}TimeSeries")(file, name, frame)


@lru_cache(maxsize=4)
def _strain(path: Path, written_ns: int, name: str, frame: int) -> Any:
    return _series(path, name, frame)


def _read(path: Path, written_ns: int, name: str, frame: int, samples: slice) -> Array:
    strain: Array = _strain(path, written_ns, name, frame).data.data[samples].copy()
    return strain
