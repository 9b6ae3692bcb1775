"""The exact Gaussian likelihood of a regression with ARMA errors, and its maximum.

`orders` is (p, q, P, Q, season length). `free` holds unbounded numbers whose tanh are the partial
autocorrelations of each of the four polynomials, so every point is stationary and invertible.
`data` is (column, time): the differenced series last, after its differenced regressors.
"""

import numpy as np

from tsext.core import FloatArray, IntArray, compiled

_STEP = 1e-6
# tanh of this is 0.9999; any nearer to a unit root, the autocovariances lose their digits.
_FARTHEST = 5.0


@compiled
def coefficients(free: FloatArray) -> FloatArray:
    """The c of a stable polynomial 1 - c1 B - c2 B² ..., by the Durbin-Levinson recursion."""
    result = np.zeros(len(free))
    for k in range(len(free)):
        partial = np.tanh(min(max(free[k], -_FARTHEST), _FARTHEST))
        for j in range((k + 1) // 2):
            low, high = result[j], result[k - 1 - j]
            result[j], result[k - 1 - j] = low - partial * high, high - partial * low
        result[k] = partial
    return result


@compiled
def has_roots_beyond(free: FloatArray, radius: float) -> bool:
    """Whether the polynomial of `coefficients` has no root in a radius, by undoing their steps."""
    scaled = coefficients(free)
    for k in range(len(scaled)):
        scaled[k] *= radius ** (k + 1.0)
    for k in range(len(scaled) - 1, -1, -1):
        partial = scaled[k]
        if abs(partial) >= 1:
            return False
        for j in range((k + 1) // 2):
            low, high = scaled[j] / (1 - partial**2), scaled[k - 1 - j] / (1 - partial**2)
            scaled[j], scaled[k - 1 - j] = low + partial * high, high + partial * low
    return True


@compiled
def _polynomial(plain: FloatArray, seasonal: FloatArray, period: int) -> FloatArray:
    """The product of the two factors, from its constant 1 upwards."""
    first, second = coefficients(plain), coefficients(seasonal)
    result = np.zeros(len(first) + period * len(second) + 1)
    for i in range(len(second) + 1):
        for j in range(len(first) + 1):
            result[i * period + j] += (-second[i - 1] if i else 1.0) * (-first[j - 1] if j else 1.0)
    return result


@compiled
def autocovariances(ar: FloatArray, ma: FloatArray, count: int) -> FloatArray:
    """At lags 0 to `count`, for innovations of variance 1, in time quadratic in the orders."""
    p, q = len(ar) - 1, len(ma) - 1
    # Stepping down gives the best predictor of each order, and so the autoregression's own.
    table, variance = np.zeros((p + 1, p + 1)), 1.0
    for j in range(p + 1):
        table[p, j] = ar[j]
    for k in range(p, 0, -1):
        shrink = 1 / (1 - table[k, k] ** 2)
        variance *= shrink
        for j in range(1, k):
            table[k - 1, j] = (table[k, j] - table[k, k] * table[k, k - j]) * shrink
    pure = np.zeros(count + q + 1)
    pure[0] = variance
    for k in range(1, len(pure)):
        order, total = min(k, p), 0.0
        for j in range(1, order + 1):
            total -= table[order, j] * pure[k - j]
        pure[k] = total
    result = np.zeros(count + 1)
    for shift in range(q + 1):
        weight = 0.0
        for j in range(q + 1 - shift):
            weight += ma[j] * ma[j + shift]
        if weight:
            for k in range(count + 1):
                result[k] += (
                    weight * (pure[k + shift] + pure[abs(k - shift)]) * (1 if shift else 0.5)
                )
    return result


@compiled
def whiten(free: FloatArray, orders: IntArray, data: FloatArray) -> tuple[FloatArray, float]:
    """Each column's standardised one-step errors, and the sum of their log variances.

    The Chandrasekhar recursions update the Kalman gain without the state's covariance, so a step
    costs the state's size and not its square. The state is the forecasts of the next steps, and
    advancing it is a move along a buffer. Once the gain has settled, the ARMA equation gives the
    errors, at the cost of its few terms.
    """
    p, q, big_p, big_q, period = orders[0], orders[1], orders[2], orders[3], orders[4]
    ar = _polynomial(free[:p], free[p + q : p + q + big_p], period)
    ma = _polynomial(free[p : p + q], free[p + q + big_p : p + q + big_p + big_q], period)
    size, (n_columns, length) = max(len(ar) - 1, len(ma)), data.shape
    lags = np.nonzero(ar[1:])[0] + 1
    covariances = autocovariances(ar, ma, size)
    variance, gain, weight = covariances[0], covariances[1:].copy(), -1 / covariances[0]
    # The last row is the direction in which the state's covariance still changes.
    states, errors = np.zeros((n_columns + 1, length + size)), np.empty((n_columns, length))
    for i in range(size):
        states[n_columns, i] = gain[i]
    log_variances, product, is_settled, stop = 0.0, 1.0, False, length
    for t in range(length):
        if t == stop:
            _solve_arma(ar, ma, data, errors, stop)
            break
        product *= variance
        if product > 1e100:
            log_variances, product = log_variances + np.log(product), 1.0
        inverse = 1 / variance
        for row in range(n_columns + (not is_settled)):
            total = 0.0
            for lag in lags:
                total -= ar[lag] * states[row, t + size - lag]
            states[row, t + size] = total
        for row in range(n_columns):
            error, state = data[row, t] - states[row, t], states[row, t + 1 : t + 1 + size]
            errors[row, t] = error * np.sqrt(inverse)
            for i in range(size):
                state[i] += gain[i] * (error * inverse)
        if not is_settled:
            first, change = states[n_columns, t], states[n_columns, t + 1 : t + 1 + size]
            variance += first * first * weight
            forward, back = weight * first, first / variance
            for i in range(size):
                gain[i] += change[i] * forward
                change[i] -= gain[i] * back
            weight += forward * forward * inverse
            if t % 32 == 31 and _dot(change, change) * abs(weight) < 1e-14:
                is_settled, stop = True, t + size
    return errors, log_variances + np.log(product)


@compiled
def _solve_arma(
    ar: FloatArray, ma: FloatArray, data: FloatArray, errors: FloatArray, start: int
) -> None:
    """Fill in the errors from the step `start` on."""
    # The latest error comes last, so that the other terms need not wait for it.
    lags = (np.nonzero(ma[1:])[0] + 1)[::-1]
    for row in range(len(data)):
        own = errors[row]
        own[start:] = 0.0
        for lag in np.nonzero(ar)[0]:
            add_multiple(own[start:], data[row, start - lag :], ar[lag])
        for t in range(start, len(own)):
            total = own[t]
            for lag in lags:
                total -= ma[lag] * own[t - lag]
            own[t] = total


@compiled
def add_multiple(target: FloatArray, vector: FloatArray, factor: float) -> None:
    """Add to `target`, in place, a multiple of as many entries of `vector`."""
    for i in range(len(target)):
        target[i] += factor * vector[i]


@compiled
def _dot(a: FloatArray, b: FloatArray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
def deviance(free: FloatArray, orders: IntArray, data: FloatArray) -> float:
    """Minus twice the log-likelihood of a step, at the best regression and innovation variance."""
    errors, log_variances = whiten(free, orders, data)
    n_columns, length = errors.shape
    for row in range(n_columns - 1):
        size = _dot(errors[row], errors[row])
        if size > 1e-18 * _dot(data[row], data[row]):
            for later in range(row + 1, n_columns):
                share = _dot(errors[row], errors[later]) / size
                add_multiple(errors[later], errors[row], -share)
    variance = _dot(errors[-1], errors[-1]) / length + 1e-24
    result = np.log(2 * np.pi * variance) + 1 + log_variances / length
    return float(result) if np.isfinite(result) else np.inf


@compiled
def _gradient(free: FloatArray, value: float, orders: IntArray, data: FloatArray) -> FloatArray:
    result, moved = np.empty(len(free)), free.copy()
    for i in range(len(free)):
        moved[i] += _STEP
        result[i] = (deviance(moved, orders, data) - value) / _STEP
        moved[i] = free[i]
    return result


@compiled
def maximize(
    start: FloatArray, orders: IntArray, data: FloatArray, max_iter: int, tolerance: float
) -> tuple[FloatArray, float, bool]:
    """The best `free` by BFGS, its deviance, and whether that stopped falling by `tolerance`.

    scipy's optimisers spend longer between two calls than this likelihood takes.
    """
    free, count = start.copy(), len(start)
    value = deviance(free, orders, data)
    gradient, n_slow = _gradient(free, value, orders, data), 0
    inverse, step, turn = np.eye(count) / 2, np.empty(count), np.empty(count)
    for _ in range(max_iter):
        for i in range(count):
            step[i] = -_dot(inverse[i], gradient)
        slope = _dot(step, gradient)
        if not np.isfinite(slope):
            return free, value, False
        rate, new_value, moved = (
            min(1.0, 1 / np.sqrt(_dot(step, step) + 1e-300)),
            value,
            free.copy(),
        )
        for _ in range(20):
            for i in range(count):
                moved[i] = free[i] + rate * step[i]
            new_value = deviance(moved, orders, data)
            if new_value <= value + 1e-4 * rate * slope:
                break
            rate *= 0.3
        if not new_value < value:
            return free, value, True
        n_slow = n_slow + 1 if value - new_value < tolerance else 0
        free, value = moved, new_value
        if n_slow == 2:
            return free, value, True
        change, gradient = gradient, _gradient(free, value, orders, data)
        for i in range(count):
            step[i], change[i] = rate * step[i], gradient[i] - change[i]
        curvature = _dot(step, change)
        if curvature > 1e-18:
            for i in range(count):
                turn[i] = _dot(inverse[i], change)
            stretch = 1 + _dot(turn, change) / curvature
            for i in range(count):
                for j in range(count):
                    cross = step[i] * turn[j] + turn[i] * step[j]
                    inverse[i, j] += (stretch * step[i] * step[j] - cross) / curvature
        else:
            # Along a ridge that bends down, steps of a fixed size would crawl.
            for i in range(count):
                for j in range(count):
                    inverse[i, j] *= 2
    return free, value, False
