"""How often several detectors find a merger: python benchmarks/network.py DATA [MODEL] [INJECTIONS]

DATA is the folder that KILOHERTZ_TEST_DATA names. Simulations go into the stretches that H1, L1 and V1 all
cover, from random directions, at a remnant SNR of 6 in each LIGO detector. Virgo gets what that implies.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from gwpy.timeseries import TimeSeries
from scipy import signal

import kilohertz
from kilohertz.detector.geometry import Sky
from kilohertz.dsp.snr import optimal_snr
from kilohertz.dsp.spectrum import median_psd

RATE, SNR, BAND_HZ, MERGER_TAIL = 16384, 6, (1000, 4500), 8
OFFSETS_S = np.arange(3.0, 29, 1.0)
CASES = {
    "H1": (["H1"], False),
    "H1 L1": (["H1", "L1"], False),
    "H1 L1 V1": (["H1", "L1", "V1"], False),
    "H1 L1, sky known": (["H1", "L1"], True),
    "H1 L1 V1, sky known": (["H1", "L1", "V1"], True),
}


def mergers(data):
    """Face-on h+ + i hx, and the sample of the merger."""
    with (data / "postmerger/manifest.csv").open() as file:
        for row in csv.DictReader(file):
            if row["file"].startswith("bauswein") and row["prompt_collapse"] == "no":
                table = np.loadtxt(data / "postmerger" / row["file"])
                wave = table[:, 1] - table[:, 4] + 2j * table[:, 2]
                yield wave * signal.windows.tukey(len(wave), 32 / len(wave)), int(row["merger_sample"])


def injected(noises, psds, waves, sky, rng):
    start_gps, strains = noises["H1"].t0.value, {name: noise.copy() for name, noise in noises.items()}
    for offset_s in OFFSETS_S:
        wave, merger = waves[rng.integers(len(waves))]
        wave = wave * np.exp(2j * np.pi * rng.random())
        for name, strain in strains.items():
            samples = sky.antenna(name, start_gps) @ [wave.real, wave.imag]
            if name != "V1":
                scale = SNR / optimal_snr(samples[None, merger + MERGER_TAIL :], psds[name], BAND_HZ)[0]
            first, late = divmod(
                (offset_s + sky.delays_s(name, [start_gps + offset_s])[0]) * RATE - merger, 1
            )
            delay = np.exp(-2j * np.pi * np.fft.rfftfreq(RATE // 2) * late)
            strain.value[int(first) :][: RATE // 2] += scale * np.fft.irfft(
                np.fft.rfft(samples, RATE // 2) * delay
            )
    return strains


def main(data, model="postmerger", injections=390):
    model, waves, rng = kilohertz.load_model(model), list(mergers(data)), np.random.default_rng(0)
    starts = sorted(path.name.split("-")[-2] for path in data.glob("strain/16k/V-*.hdf5"))
    found = {case: [] for case in CASES}
    for turn in range(int(injections) // len(OFFSETS_S)):
        paths = sorted(data.glob(f"strain/16k/*-{starts[turn % len(starts)]}-32.hdf5"))
        noises = {path.name[2:4]: TimeSeries.read(path, format="hdf5.gwosc") for path in paths}
        psds = {name: median_psd(noise.value, RATE, 1) for name, noise in noises.items()}
        sky = Sky(rng.uniform(0, 2 * np.pi), np.arcsin(rng.uniform(-1, 1)))
        strains, gps = injected(noises, psds, waves, sky, rng), noises["H1"].t0.value + OFFSETS_S
        for case, (names, known) in CASES.items():
            times = gps + (sky.delays_s("H1", gps) if len(names) == 1 else 0)
            position = {"ra": sky.ra_rad, "dec": sky.dec_rad} if known else {}
            answers = model.predict({name: strains[name] for name in names}, times, **position)
            found[case] += [answer.detected for answer in answers]
    for case, detected in found.items():
        print(f"{case}: {np.mean(detected):.1%} of {len(detected)} detected at p < 0.01")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
