"""Random parameters for a batch of waveforms."""

from dataclasses import dataclass

import numpy as np

from kilohertz.arrays import Array, log_uniform

TWO_PI = np.float32(2 * np.pi)


@dataclass(frozen=True)
class Draws:
    """Each draw is a float32 column, which broadcasts against the times."""

    rng: np.random.Generator
    count: int
    time_s: Array

    def uniform(self, low: float, high: float) -> Array:
        return self.rng.uniform(low, high, (self.count, 1)).astype(np.float32)

    def log_uniform(self, *knots: float) -> Array:
        return log_uniform(self.rng, knots, (self.count, 1)).astype(np.float32)

    def tone(self, cycles: Array) -> Array:
        """A sine of random phase."""
        phase = cycles + self.uniform(0, 1)
        phase *= TWO_PI
        return np.asarray(np.sin(phase, out=phase))


def decay(exponent: Array) -> Array:
    """exp(-exponent), stopping short of denormal numbers, which are slow."""
    falling: Array = np.minimum(exponent, 30)
    return np.asarray(np.exp(np.negative(falling, out=falling), out=falling))


def sample_rate_of(time_s: Array) -> int:
    return round((len(time_s) - 1) / float(time_s[-1] - time_s[0]))
