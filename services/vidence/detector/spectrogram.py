"""Mel spectrograms, as the sound models were trained on them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.fft
import scipy.sparse
from numpy.lib.stride_tricks import sliding_window_view

from vidence.common.lazy import lazy
from vidence.common.storage.arrays import Array


@dataclass(frozen=True)
class MelSpectrogram:
    rate: int
    window: int
    hop: int
    bands: int
    lowest_hertz: float
    highest_hertz: float
    scale: Literal["htk", "slaney"]

    def decibels(self, samples: Array) -> Array:
        """(samples,) int16 to (frames, bands) float32."""
        padded = np.pad(samples.astype(np.float32) / 32768, self.window // 2, "reflect")
        hann = np.hanning(self.window + 1)[:-1].astype(np.float32)
        spectra = scipy.fft.rfft(sliding_window_view(padded, self.window)[:: self.hop] * hann)
        # Not BLAS, whose threads would spin on the cores that the models need.
        power = (spectra.real**2 + spectra.imag**2) @ self._filters
        decibels: Array = 10 * np.log10(np.maximum(power, 1e-10))
        return decibels

    @lazy
    def _filters(self) -> scipy.sparse.csc_array:
        hertz = np.arange(self.lowest_hertz, self.highest_hertz + 1)
        mels = np.log1p(hertz / 700)
        if self.scale == "slaney":  # linear up to 1 kHz
            mels = np.minimum(hertz, 1000) * 0.015 + 27 * np.log(np.maximum(hertz / 1000, 1)) / np.log(6.4)
        edges = np.interp(np.linspace(mels[0], mels[-1], self.bands + 2), mels, hertz)
        bins = np.fft.rfftfreq(self.window, 1 / self.rate)
        filters = np.stack([np.interp(bins, edges[it : it + 3], [0, 1, 0]) for it in range(self.bands)], 1)
        if self.scale == "slaney":
            filters *= 2 / (edges[2:] - edges[:-2])
        return scipy.sparse.csc_array(filters.astype(np.float32))
