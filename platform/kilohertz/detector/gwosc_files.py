"""Strain files in the HDF5 layout of the Gravitational Wave Open Science Center."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import h5py

from kilohertz.arrays import Array, true_runs
from kilohertz.detector.strain import Flag, Recording
from kilohertz.errors import InputError

MASKS = {
    "quality/simple/DQmask": "quality/simple/DQShortnames",
    "quality/injections/Injmask": "quality/injections/InjShortnames",
}
# These run for months and are no transients, so they veto nothing.
HARMLESS_BITS = {"NO_CW_HW_INJ", "NO_STOCH_HW_INJ"}


def open_gwosc(path: Path) -> Recording:
    """Read the header and the quality bits. Samples are read when they are asked for."""
    if not path.is_file():
        raise InputError(f"{path}: no such strain file")
    try:
        with h5py.File(path) as file:
            strain = file["strain/Strain"]
            start_gps = float(strain.attrs["Xstart"])
            return Recording(
                name=str(path),
                detector=file["meta/Detector"].asstr()[()],
                start_gps=start_gps,
                sample_rate_hz=round(1 / strain.attrs["Xspacing"]),
                length=len(strain),
                read=partial(_read, path.resolve()),
                flags=tuple(_failed_bits(file, start_gps)),
            )
    except KeyError:
        raise InputError(
            f"{path} lacks the GWOSC layout (strain/Strain and meta/Detector): "
            "use a GWOSC HDF5 file, or read it with gwpy and use the Python API"
        ) from None
    except OSError:
        raise InputError(f"{path} is not a whole HDF5 file: use strain in GWOSC's HDF5 format") from None


def _read(path: Path, samples: slice) -> Array:
    try:
        with h5py.File(path) as file:
            strain: Array = file["strain/Strain"][samples]
    except OSError:
        raise InputError(f"{path} is damaged: fetch it again") from None
    return strain


def _failed_bits(file: h5py.File, start_gps: float) -> Iterator[Flag]:
    """Each mask has one value a second, and a set bit passes. Bits move between runs, so go by name."""
    for mask_path, names_path in MASKS.items():
        if mask_path not in file:
            continue
        mask = file[mask_path][:]
        for bit, encoded in enumerate(file[names_path]):
            name = encoded.decode()
            if name not in HARMLESS_BITS:
                for start, stop in true_runs((mask >> bit) & 1 == 0):
                    yield Flag(name, start_gps + start, start_gps + stop)
