"""A block of rows by ml4gw: one PSD for a stretch, then batched scaling, injection and whitening."""

import sys

import numpy as np
import torch
from ml4gw.gw import reweight_snrs
from ml4gw.transforms import SpectralDensity, Whiten

from timing import median_seconds

RATE, WINDOW, LEAD, ROWS, STRETCH_S = 16384, 1792, 128, 247, 32

torch.set_num_threads(1)
torch.manual_seed(0)
given = np.load(sys.argv[1])
SCALE = 1e21  # so that float32 can square the strain
asd = torch.tensor(np.interp(np.fft.rfftfreq(STRETCH_S * RATE, 1 / RATE), given["hz"], given["asd"]) * SCALE)
asd[: 10 * STRETCH_S] = 0
density, whiten = SpectralDensity(RATE, 1, average="median", fast=True), Whiten(1, RATE, 1250, 5000)
time_s = (torch.arange(WINDOW) - LEAD) / RATE


def block():
    spectrum = torch.randn(len(asd), dtype=torch.complex64) * asd.float() * (RATE / 2) ** 0.5
    strain = torch.fft.irfft(spectrum, norm="ortho")
    psd = density(strain[None, None])[0]
    frequency_hz = torch.full((ROWS, 1, 1), float(given["frequency_hz"]))
    ring = torch.sin(2 * torch.pi * frequency_hz * time_s) * torch.exp(-time_s / float(given["damping_s"]))
    signals = reweight_snrs(ring * (time_s >= 0), float(given["snr"]), psd, RATE, 1000, 4500)
    kernels = strain[2 * RATE :].unfold(0, WINDOW + RATE, WINDOW)[:ROWS, None].clone()
    kernels[..., RATE // 2 : -RATE // 2] += signals
    return whiten(kernels, psd)[:, 0].numpy()


np.savez(sys.argv[2], rows_per_s=ROWS / median_seconds(block, 15), windows=block())
