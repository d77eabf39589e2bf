"""The power of 200 Morlet wavelets in three libraries, each reduced to an image by the given matrices."""

import sys

import fcwt
import numpy as np
import pywt
import ssqueezepy

from timing import median_seconds

given = dict(np.load(sys.argv[1]))
series, hz, rate, width = given["series"], given["hz"], int(given["rate"]), float(given["width"])
to_rows, to_columns = given["to_rows"].astype(np.float32), given["to_columns"].astype(np.float32)

morlet = fcwt.Morlet(width / (2 * np.pi))
scales = fcwt.Scales(morlet, fcwt.FCWT_LINFREQS, rate, hz[0], hz[-1] + (hz[1] - hz[0]), len(hz))
plan, output = fcwt.FCWT(morlet, 1, False, True), np.zeros((len(hz), len(series)), np.complex64)
squeezed = ssqueezepy.Wavelet(("morlet", {"mu": width}))
# ssqueezepy takes no scales that are even in frequency, so its rows are interpolated afterwards.
log_hz = np.geomspace(hz[0], hz[-1], len(hz))
squeezed_scales = (width * rate / (2 * np.pi * log_hz))[::-1]
from_log = np.array([np.interp(hz, log_hz, row) for row in np.eye(len(hz))], np.float32).T


def by_fcwt(samples):
    plan.cwt(samples, scales, output)
    return output[::-1]


def by_ssqueezepy(samples):
    return ssqueezepy.cwt(samples, squeezed, squeezed_scales, padtype="zero", cache_wavelet=True)[0][::-1]


def by_pywavelets(samples):
    return pywt.cwt(samples, width * rate / (2 * np.pi * hz), f"cmor2.0-{width / 2 / np.pi}", method="fft")[0]


def image(transform, gains):
    values = transform(series)
    rows = to_rows @ from_log if transform is by_ssqueezepy else to_rows
    return rows @ (((values.real**2 + values.imag**2) @ to_columns) * gains)


results = {}
for name, transform in {"fCWT": by_fcwt, "ssqueezepy": by_ssqueezepy, "PyWavelets": by_pywavelets}.items():
    # Each library scales its rows in its own way. A click shows how.
    click = transform(np.eye(1, len(series), len(series) // 2, np.float32)[0])
    gains = 2 / np.sum(np.abs(click) ** 2, axis=1, keepdims=True)
    results[f"{name} seconds"] = median_seconds(lambda: image(transform, gains), 30)  # noqa: B023
    results[f"{name} image"] = image(transform, gains)
np.savez(sys.argv[2], **results)
