"""radius: detections become a neutron star's radius, or a proto-neutron star's M/R^2."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kilohertz.errors import InputError
from kilohertz.storage.records import read_json
from kilohertz.tasks.postmerger.radius import EDGES_KM, Merger, Radius, stack
from kilohertz.tasks.supernova.surface_gravity import SurfaceGravity, along_ridge

KEYS = ("f_peak_hz", "f_peak_low_hz", "f_peak_high_hz")


def radius(
    predictions: Sequence[Any], chirp_mass: Any, redshift: Any, eos_radii_km: Mapping[str, float]
) -> Radius | SurfaceGravity:
    rows = [row for each in predictions for row in _rows(each)]
    if not rows:
        raise InputError("no prediction was given")
    for row in rows:
        if not row.get("detected", True):
            raise InputError(f"nothing was detected at GPS {row.get('gps')}, so its estimates mean nothing")
    if any("ridge" in row for row in rows):
        if len(rows) > 1 or chirp_mass is not None or np.any(redshift) or eos_radii_km:
            raise InputError("give a supernova's one prediction alone, without the options for mergers")
        return _surface_gravity(rows[0]["ridge"])
    return _stacked(rows, chirp_mass, redshift, eos_radii_km)


def _surface_gravity(ridge: Any) -> SurfaceGravity:
    try:
        time_s, frequency_hz = np.array([ridge["time_s"], ridge["frequency_hz"]], float)
    except (KeyError, TypeError, ValueError):
        raise InputError("the ridge needs a time_s and a frequency_hz for each of its points") from None
    return along_ridge(time_s, frequency_hz)


def _stacked(rows: list[Any], chirp_mass: Any, redshift: Any, eos_radii_km: Mapping[str, float]) -> Radius:
    if chirp_mass is None:
        raise InputError("a merger's radius needs its chirp mass: give --chirp-mass")
    for name, value in eos_radii_km.items():
        if not EDGES_KM[0] <= value <= EDGES_KM[-1]:
            raise InputError(f"{name} has a radius of {value:g}: give R1.6 in km")
    masses, redshifts = _one_each("chirp mass", chirp_mass, rows), _one_each("redshift", redshift, rows)
    mergers = []
    for row, mass, own_redshift in zip(rows, masses, redshifts, strict=True):
        f_peak, low, high = (row[key] * (1 + own_redshift) for key in KEYS)
        mergers.append(Merger(f_peak, (low, high), mass))
    return stack(mergers, eos_radii_km)


def _rows(source: Any) -> list[Mapping[str, Any]]:
    """From a file of predict's JSON, a prediction, or a mapping with its keys."""
    if isinstance(source, str | Path):
        content = read_json(Path(source))
    else:
        content = source.as_dict() if hasattr(source, "as_dict") else source
    rows = content if isinstance(content, list) else [content]
    if not all(map(_is_prediction, rows)):
        raise InputError(
            f"{str(source)[:200]} lacks {', '.join(KEYS)}, and has no ridge: give what predict --json printed"
        )
    return rows


def _is_prediction(row: Any) -> bool:
    return isinstance(row, Mapping) and (
        "ridge" in row or all(isinstance(row.get(key), int | float) for key in KEYS)
    )


def _one_each(name: str, given: Any, rows: list[Any]) -> list[float]:
    values = np.atleast_1d(given).astype(float)
    if len(values) not in (1, len(rows)):
        raise InputError(f"there are {len(rows)} predictions: give one {name}, or one for each")
    return list(np.broadcast_to(values, len(rows)))
