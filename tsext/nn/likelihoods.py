"""The distributions that a forecasting network can learn.

A network gives raw numbers on a last axis: the location first, in the window's own scale, and then
what shapes the spread. `natural` turns them into parameters in the data's units.
"""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import torch
from scipy import special
from torch import Tensor, nn
from torch.nn import functional

from tsext.core import FloatArray, Generators, Normalized, Record, WindowShape, normalize
from tsext.nn.layers import CovariateEffect, Dense, pick, zeroed

# The logarithm of a spread, relative to the window's scale, stays within this.
_MAX_LOG_SPREAD = 9.0
# Beyond this many standard deviations the loss grows logarithmically, which limits outliers.
_OUTLIER_DEVIATIONS = 15.0


def _spread(raw: Tensor) -> Tensor:
    return torch.exp(_MAX_LOG_SPREAD * torch.tanh(raw / _MAX_LOG_SPREAD))


class Likelihood:
    """A family of distributions, with the values that it supports and how it scales them.

    Its methods take parameters along the last axis. The defaults suit any real values.
    """

    #: The raw numbers that a network gives for each cell.
    n_parameters: ClassVar[int]
    #: Whether the values are counts, which can't be shifted or rescaled.
    is_discrete: ClassVar[bool] = False
    #: The smallest scale in which errors are measured.
    least_scale: ClassVar[float] = 0.0

    def check_support(self, record: Record, model_name: str) -> None:
        """Refuse values that the distribution can't produce."""

    def normalize(self, windows: FloatArray, method: str, statistics: FloatArray) -> Normalized:
        """Like `tsext.core.normalize`, with a level and a scale that suit the distribution."""
        return normalize(windows, method, statistics)

    def batch_loss(self, raw: Tensor, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The summed loss of raw parameters for the target's last steps, and its terms' number."""
        target, gain = batch["target"][:, -raw.shape[-3] :], batch["gain"]
        # A constant series has no spread to learn.
        counted = (~target.isnan() & (gain > 0)).expand(raw.shape[:-1])
        level, unit = (
            (batch["level"][:, -raw.shape[-3] :], batch["unit"]) if self.is_discrete else (0.0, 1.0)
        )
        parameters = self.natural(raw.float(), level, torch.where(gain > 0, gain, 1) * unit)
        losses = self.losses(parameters, level + target.nan_to_num() * unit)
        weight = batch["weight"][:, -raw.shape[-3] :] if "weight" in batch else 1
        return (torch.where(counted, losses, 0) * weight).sum(), (counted * weight).sum()

    def parameters(self, raw: FloatArray, level: FloatArray, scale: FloatArray) -> FloatArray:
        """`natural` for arrays, in double precision."""
        tensors = (torch.tensor(array, dtype=torch.float64) for array in (raw, level, scale))
        return self.natural(*tensors).numpy()

    def mean(self, parameters: FloatArray) -> FloatArray:
        """The mean of each cell."""
        return parameters[..., 0]

    def sample(self, parameters: FloatArray, n_samples: int, rngs: Generators) -> FloatArray:
        """(window * path, step, channel) draws, from parameters of each window or of each path."""
        shape = (n_samples, *parameters.shape[1:-1])
        by_window = parameters.reshape(len(rngs), -1, *parameters.shape[1:])
        return np.concatenate(
            [self.draw(one, shape, rng) for one, rng in zip(by_window, rngs, strict=True)]
        )

    def natural(self, raw: Tensor, level: Tensor | float, scale: Tensor) -> Tensor:
        """The parameters in the data's units; the first is the point forecast."""
        raise NotImplementedError

    def losses(self, parameters: Tensor, target: Tensor) -> Tensor:
        """The loss of each cell."""
        raise NotImplementedError

    def quantiles(self, parameters: FloatArray, levels: FloatArray) -> FloatArray:
        """The quantiles, on a new last axis."""
        raise NotImplementedError

    def variance(self, parameters: FloatArray) -> FloatArray:
        """The variance of each cell."""
        raise NotImplementedError

    def draw(
        self, parameters: FloatArray, shape: tuple[int, ...], rng: np.random.Generator
    ) -> FloatArray:
        """Independent draws of some shape, to which the cells broadcast."""
        raise NotImplementedError


class PointForecast(Likelihood):
    """What ``likelihood=None`` stands for: any real values, and no distribution."""

    n_parameters = 1


class Gaussian(Likelihood):
    """Mean and deviation."""

    n_parameters = 2

    def natural(self, raw: Tensor, level: Tensor | float, scale: Tensor) -> Tensor:
        return torch.stack([level + scale * raw[..., 0], scale * _spread(raw[..., 1])], dim=-1)

    def losses(self, parameters: Tensor, target: Tensor) -> Tensor:
        mean, deviation = parameters.unbind(-1)
        squares = ((target - mean) / deviation).square()
        beyond = _OUTLIER_DEVIATIONS**2 * (squares / _OUTLIER_DEVIATIONS**2).clamp(min=1).log()
        return deviation.log() + (squares.clamp(max=_OUTLIER_DEVIATIONS**2) + beyond) / 2

    def quantiles(self, parameters: FloatArray, levels: FloatArray) -> FloatArray:
        return np.asarray(parameters[..., :1] + parameters[..., 1:] * special.ndtri(levels))

    def variance(self, parameters: FloatArray) -> FloatArray:
        return np.square(parameters[..., 1])

    def draw(
        self, parameters: FloatArray, shape: tuple[int, ...], rng: np.random.Generator
    ) -> FloatArray:
        return parameters[..., 0] + parameters[..., 1] * rng.standard_normal(shape)


class StudentT(Likelihood):
    """Location, scale and degrees of freedom, which stay above 2 for a finite variance."""

    n_parameters = 3

    def natural(self, raw: Tensor, level: Tensor | float, scale: Tensor) -> Tensor:
        freedom = 2.1 + 4 * functional.softplus(raw[..., 2:])
        return torch.cat([Gaussian().natural(raw, level, scale), freedom], dim=-1)

    def losses(self, parameters: Tensor, target: Tensor) -> Tensor:
        location, scale, freedom = parameters.unbind(-1)
        tail = torch.log1p(((target - location) / scale).square() / freedom) * (freedom + 1) / 2
        constant = torch.lgamma(freedom / 2) - torch.lgamma((freedom + 1) / 2)
        return tail + constant + torch.log(scale * (math.pi * freedom).sqrt())

    def quantiles(self, parameters: FloatArray, levels: FloatArray) -> FloatArray:
        standard = special.stdtrit(parameters[..., 2:], levels)
        return np.asarray(parameters[..., :1] + parameters[..., 1:2] * standard)

    def variance(self, parameters: FloatArray) -> FloatArray:
        return np.square(parameters[..., 1]) * parameters[..., 2] / (parameters[..., 2] - 2)

    def draw(
        self, parameters: FloatArray, shape: tuple[int, ...], rng: np.random.Generator
    ) -> FloatArray:
        # Bailey's polar method rejects nothing, so a draw moves smoothly with the parameters.
        freedom = parameters[..., 2]
        radius = np.sqrt(freedom * np.expm1(2 * rng.standard_exponential(shape) / freedom))
        cosine = np.cos(rng.random(shape, dtype=np.float32) * np.float32(2 * np.pi))
        return np.asarray(parameters[..., 0] + parameters[..., 1] * radius * cosine)


class NegativeBinomial(Likelihood):
    """The mean m and the shape r of counts whose variance is m + m² / r."""

    n_parameters = 2
    is_discrete = True
    # A count can change by one, however flat its window.
    least_scale = 1.0

    def check_support(self, record: Record, model_name: str) -> None:
        if (is_other := (record.values < 0) | (record.values % 1 > 0)).any():
            row, channel = np.argwhere(is_other)[0]
            raise ValueError(
                f"{model_name} needs counts for the negative binomial, but "
                f"{record.locate(channel)} has {record.values[row, channel]:g} at "
                f"{record.moment(row)}. Remove any scaler, or choose another likelihood."
            )

    def normalize(self, windows: FloatArray, method: str, statistics: FloatArray) -> Normalized:
        statistics = np.vstack([statistics[:1], statistics[1:].clip(self.least_scale)])
        # A trend line could end below zero, which a mean of counts can't.
        return normalize(windows, "mean" if method == "trend" else method, statistics)

    def natural(self, raw: Tensor, level: Tensor | float, scale: Tensor) -> Tensor:
        # The bend at zero is narrow, so that well above it the mean is the plain forecast.
        mean = scale / 4 * functional.softplus(4 * (level / scale + raw[..., 0])) + 1e-8
        shape = ((scale + level * (level > 0)) / (scale * _spread(raw[..., 1] - 1))).square()
        return torch.stack([mean, shape.clamp(1e-3, 1e9)], dim=-1)

    def losses(self, parameters: Tensor, target: Tensor) -> Tensor:
        # Differences of large log-gammas need double precision, which a Mac's GPU lacks.
        device = "cpu" if target.is_mps else target.device
        mean, shape = parameters.to(device).double().unbind(-1)
        count = target.to(device).double().round()
        ways = torch.lgamma(count + shape) - torch.lgamma(shape) - torch.lgamma(count + 1)
        losses = shape * torch.log1p(mean / shape) + count * torch.log1p(shape / mean) - ways
        return losses.float().to(target.device)

    def quantiles(self, parameters: FloatArray, levels: FloatArray) -> FloatArray:
        from scipy.stats import nbinom

        mean, shape = parameters[..., :1], parameters[..., 1:]
        return np.asarray(nbinom.ppf(levels, shape, np.minimum(shape / (shape + mean), 1 - 1e-16)))

    def variance(self, parameters: FloatArray) -> FloatArray:
        return parameters[..., 0] * (1 + parameters[..., 0] / parameters[..., 1])

    def draw(
        self, parameters: FloatArray, shape: tuple[int, ...], rng: np.random.Generator
    ) -> FloatArray:
        rates = rng.gamma(parameters[..., 1], parameters[..., 0] / parameters[..., 1], shape)
        return np.asarray(rng.poisson(rates), dtype=float)


class Quantile(Likelihood):
    """The median, then the quantiles at fixed levels, which are sums of positive steps from it.

    Between and beyond the levels, quantiles are linear in those of the normal distribution.
    """

    _LOWER = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4)
    LEVELS = np.array([*_LOWER, 0.5, *(1 - level for level in reversed(_LOWER))])
    _KNOTS = special.ndtri(LEVELS)
    _SCORES = np.linspace(-5, 5, 101)
    _WEIGHTS = special.softmax(-(_SCORES**2) / 2)
    n_parameters = len(LEVELS)

    def natural(self, raw: Tensor, level: Tensor | float, scale: Tensor) -> Tensor:
        median = (level + scale * raw[..., 0])[..., None]
        steps = scale[..., None] * _spread(raw[..., 1:]) * raw.new_tensor(np.diff(self._KNOTS))
        below, above = steps.chunk(2, dim=-1)
        lower = median - below.flip(-1).cumsum(-1).flip(-1)
        return torch.cat([median, lower, median, median + above.cumsum(-1)], dim=-1)

    def losses(self, parameters: Tensor, target: Tensor) -> Tensor:
        errors = target[..., None] - parameters[..., 1:]
        return 2 * (errors * parameters.new_tensor(self.LEVELS) - errors.clamp(max=0)).mean(-1)

    def quantiles(self, parameters: FloatArray, levels: FloatArray) -> FloatArray:
        return self._at(parameters[..., None, :], special.ndtri(levels))

    def mean(self, parameters: FloatArray) -> FloatArray:
        return np.asarray(self._at(parameters[..., None, :], self._SCORES) @ self._WEIGHTS)

    def variance(self, parameters: FloatArray) -> FloatArray:
        values = self._at(parameters[..., None, :], self._SCORES)
        return np.asarray(np.square(values - self.mean(parameters)[..., None]) @ self._WEIGHTS)

    def draw(
        self, parameters: FloatArray, shape: tuple[int, ...], rng: np.random.Generator
    ) -> FloatArray:
        return self._at(parameters, rng.standard_normal(shape))

    def _at(self, parameters: FloatArray, scores: FloatArray) -> FloatArray:
        """The values at some normal scores, to which the cells broadcast."""
        left = np.searchsorted(self._KNOTS[1:-1], scores)
        share = (scores - self._KNOTS[left]) / np.diff(self._KNOTS)[left]
        columns = left.reshape((1,) * (parameters.ndim - 1 - left.ndim) + (*left.shape, 1))
        low, high = (np.take_along_axis(parameters, columns + k, -1)[..., 0] for k in (1, 2))
        return np.asarray(low + share * (high - low))


LIKELIHOODS: dict[str, Likelihood] = {
    "gaussian": Gaussian(),
    "student_t": StudentT(),
    "negative_binomial": NegativeBinomial(),
    "quantile": Quantile(),
}


class Spread(nn.Module):
    """Complete a point forecast to raw parameters, from each channel's window and forecast."""

    def __init__(self, shape: WindowShape, n_parameters: int, width: int = 64) -> None:
        super().__init__()
        self.shape, n_extra = shape, n_parameters - 1
        self.hidden = Dense(2 * shape.input_length + shape.output_length - 1, width)
        self.by_channel = nn.Parameter(torch.zeros(shape.n_channels, width))
        self.output = zeroed(Dense(width, shape.output_length * n_extra))
        self.covariates = CovariateEffect(shape.n_future, shape.n_channels * n_extra)

    def forward(
        self, values: Tensor, future: Tensor, point: Tensor, channels: Tensor | None = None
    ) -> Tensor:
        """`point` may have a first axis of ensemble members, which share one spread."""
        mean = point.detach().reshape(-1, *point.shape[-3:]).mean(0)
        features = torch.cat([values, values.diff(dim=1).abs(), mean], dim=1).mT.asinh()
        own = self.by_channel if channels is None else self.by_channel[channels]
        extra = self.output((self.hidden(features) + own).relu())
        extra = extra.unflatten(-1, (self.shape.output_length, -1)).transpose(1, 2)
        effect = self.covariates(future[:, self.shape.input_length :])
        extra = extra + pick(effect.unflatten(-1, (self.shape.n_channels, -1)), channels)
        return torch.cat([point[..., None], extra.expand(*point.shape, -1)], dim=-1)


class WithSpread(nn.Module):
    """A network of point forecasts, and the spread around them."""

    def __init__(self, network: nn.Module, spread: Spread) -> None:
        super().__init__()
        self.network, self.spread = network, spread

    def forward(self, values: Tensor, past: Tensor, future: Tensor, *channels: Tensor) -> Tensor:
        point = self.network(values, past, future, *channels)
        raw: Tensor = self.spread(values, future, point, *channels)
        return raw
