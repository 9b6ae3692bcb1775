"""A transformer from a whole series to a row of features."""

import numpy as np

from tsext.core import Cases, Embedder, FloatArray, param


class YourName(Embedder):
    """Describe a series by the amplitudes of its lowest frequencies."""

    n_frequencies: int = param(8, "Amplitudes for each channel.", at_least=1, search=(4, 8, 16))

    test_params = ({}, {"n_frequencies": 3})

    def _fit(self, cases: Cases) -> None:
        # Fitted attributes end in an underscore, and hold plain data: they are the saved model.
        self.length_ = max(cases.usual_length, 2 * self.n_frequencies)

    def _embed(self, cases: Cases) -> FloatArray:
        series = self.standardized(cases).resampled(self.length_)
        spectrum = np.fft.rfft(series, axis=1, norm="forward")[:, : self.n_frequencies]
        return np.abs(spectrum).reshape(len(cases), -1)
