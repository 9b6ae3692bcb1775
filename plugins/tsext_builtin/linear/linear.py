"""A linear map from the window to the horizon, solved in closed form."""

import numpy as np

from tsext.core import FloatArray, TrainingWindows, WindowForecaster, check_memory, param

_PENALTIES = np.logspace(-9, 1, 41)
_MOST_PASSES = 20


class Linear(WindowForecaster):
    """Ridge regression from the centred window to the horizon, shared by all channels.

    This is the baseline that a network has to beat. After `pretrain`, the penalty pulls the map
    towards the pretrained one instead of towards zero.
    """

    alpha: float | None = param(
        None,
        "The ridge penalty, relative to the inputs' sum of squares per lag. None chooses it by "
        "generalised cross-validation on the training data.",
        above=0,
        search=(None, 1e-3, 1e-2, 1e-1),
    )

    test_params = (
        {"input_chunk_length": 4},
        {"input_chunk_length": 3, "output_chunk_length": 2, "alpha": 0.1},
    )

    def _fit_windows(self, train: TrainingWindows, validation: TrainingWindows | None) -> None:
        size = 4 * 8 * self.context_length * (self.context_length + self.chunk_length)
        check_memory(self.name(), size, "to fit", f"Lower {' or '.join(self.length_params)}.")
        shape = self.context_length, self.chunk_length
        prior = self.coef_ if self.is_pretrained else np.zeros(shape)
        change = np.zeros_like(prior)
        # Missing targets take the current fit's values; repeating this ends at the fit to the
        # observed targets alone.
        for _ in range(_MOST_PASSES):
            previous = change
            change, has_gaps = self._solve(train, prior, previous)
            if not has_gaps or np.abs(change - previous).max() < 1e-4:
                break
        self.coef_: FloatArray = prior + change

    def _solve(
        self, train: TrainingWindows, prior: FloatArray, change: FloatArray
    ) -> tuple[FloatArray, bool]:
        """One ridge fit of what `prior` leaves unexplained, from sums over batches."""
        gram, cross = np.zeros((len(prior), len(prior))), np.zeros_like(prior)
        total, n_rows, has_gaps = 0.0, 0, False
        for rows in train.batches():
            batch = train[rows]
            inputs, targets = (
                _by_channel(batch["values"] * batch["gain"]),
                _by_channel(batch["target"]),
            )
            if prior.any():
                targets = targets - inputs @ prior
            if (missing := np.isnan(targets)).any():
                targets, has_gaps = np.where(missing, inputs @ change, targets), True
            gram += inputs.T @ inputs
            cross += inputs.T @ targets
            total, n_rows = total + np.vdot(targets, targets), n_rows + len(inputs)

        eigenvalues, basis = np.linalg.eigh(gram)
        projected = basis.T @ cross
        penalties = _PENALTIES if self.alpha is None else np.array([self.alpha])
        inverse = 1 / (eigenvalues + penalties[:, None] * (eigenvalues.mean() or 1.0))
        explained = (inverse * (2 - inverse * eigenvalues)) @ np.square(projected).sum(axis=1)
        freedom = np.maximum(n_rows - inverse @ eigenvalues, 1e-9)
        best = np.argmin(np.maximum(total - explained, 0) / freedom**2)
        self.alpha_ = float(penalties[best])
        return basis @ (inverse[best, :, None] * projected), has_gaps

    def _forecast(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        forecasts = _by_channel(values) @ self.coef_
        return forecasts.reshape(len(values), -1, self.chunk_length).swapaxes(1, 2)


def _by_channel(windows: FloatArray) -> FloatArray:
    """One row for each window and channel."""
    return windows.swapaxes(1, 2).reshape(-1, windows.shape[1])
