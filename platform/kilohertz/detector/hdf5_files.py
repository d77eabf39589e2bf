"""Strain in the HDF5 layouts of GWOSC, gwpy and PyCBC. Samples are read when they are asked for."""

from functools import partial
from pathlib import Path

import h5py

from kilohertz.arrays import Array
from kilohertz.detector.quality import failed_bits
from kilohertz.detector.strain import Channel, Flag
from kilohertz.errors import InputError

GWOSC_STRAIN = "strain/Strain"
MASKS = {
    "quality/simple/DQmask": "quality/simple/DQShortnames",
    "quality/injections/Injmask": "quality/injections/InjShortnames",
}
# As GWOSC, gwpy and PyCBC name them.
STARTS, STEPS = ("Xstart", "x0", "start_time"), ("Xspacing", "dx", "delta_t")
RATES = ("sample_rate", "fs")


def read_hdf5(path: Path) -> list[Channel]:
    try:
        with h5py.File(path) as file:
            names: list[str] = [GWOSC_STRAIN] if GWOSC_STRAIN in file else []
            if not names:
                file.visit(names.append)
            return [_channel(path.resolve(), file, name) for name in names if _is_series(file[name])]
    except (OSError, RuntimeError):
        raise InputError(f"{path} is not a whole HDF5 file: give HDF5, GWF or text strain") from None
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise InputError(f"{path} has a damaged header ({error}): fetch or save it again") from None


def _is_series(item: h5py.HLObject) -> bool:
    return isinstance(item, h5py.Dataset) and item.ndim == 1 and item.dtype.kind == "f" and item.size > 0


def _channel(path: Path, file: h5py.File, name: str) -> Channel:
    attributes = file[name].attrs
    start_gps, step_s, rate = (
        next((float(attributes[key]) for key in keys if key in attributes), None)
        for keys in (STARTS, STEPS, RATES)
    )
    flags: list[Flag] = []
    for mask, bits in MASKS.items():
        if mask in file and start_gps is not None:
            flags += failed_bits(file[mask][:], map(bytes.decode, file[bits]), start_gps)
    return Channel(
        name=str(attributes.get("channel", name)),
        length=len(file[name]),
        read=partial(_read, path, name),
        detector=file["meta/Detector"].asstr()[()] if "meta/Detector" in file else None,
        start_gps=start_gps,
        sample_rate_hz=rate if step_s is None else 1 / step_s,
        flags=tuple(flags),
    )


def _read(path: Path, name: str, samples: slice) -> Array:
    try:
        with h5py.File(path) as file:
            strain: Array = file[name][samples]
    except FileNotFoundError:
        raise InputError(f"{path} is not on every node: give an output or strain on S3") from None
    except OSError:
        raise InputError(f"{path} is damaged: fetch it again") from None
    return strain
