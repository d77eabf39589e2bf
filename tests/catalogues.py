"""Catalogue files for the simulations in KILOHERTZ_TEST_DATA, from their manifests."""

import csv

from kilohertz.config.documents import to_yaml


def manifest(folder):
    with (folder / "manifest.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def write_catalogue(path, waveforms):
    path.write_text(to_yaml({"waveforms": waveforms}))
    return str(path)


def merger_entries(data):
    entries = []
    for row in manifest(data / "postmerger"):
        entry = {"file": str(data / "postmerger" / row["file"]), "group": row["eos"], "format": "quadrupole"}
        if row["file"].startswith("core"):
            entry |= {"format": "core", "total_mass_msun": float(row["m1"]) + float(row["m2"])}
            entry["scale"] = 1 / 400 if "THC" in row["file"] else 1
        entries.append(entry | {"remnant": row["prompt_collapse"] == "no"})
    return entries


def collapse_entries(data):
    """The full originals, with the manifest's model-labelled slopes."""
    entries = []
    for row in manifest(data / "supernova"):
        if row["file"].startswith(("andresen", "minke")):
            continue
        entry = {
            "file": str(data / "supernova" / row["file"]),
            "group": row["model"].split()[0],
            "bounce_time_s": float(row["bounce_time_s"]),
            "ridge_s": [float(end) for end in row["fit_range_after_bounce_s"].split("-")],
            "slope_hz_per_s": float(row["slope_hz_per_s"]),
        }
        entry |= {"units": "cm"} if "cm" in row["units"] else {"units": "strain", "distance_kpc": 10}
        entries.append(entry | ({"sample_rate_hz": 16384} if "no time" in row["columns"] else {}))
    return entries
