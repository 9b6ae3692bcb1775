"""Finding the country whose holidays a panel keeps."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, Panel, Record, quietly, step_in_days

_MOST_SERIES, _MOST_DAYS, _FEWEST_DAYS = 32, 3 * 365, 180
# A day is compared with the same weekday in these weeks.
_WEEKS = np.array([-3, -2, -1, 1, 2, 3])
# In standard errors; high, because it is the best of some hundred calendars.
_LEAST_EVIDENCE = 4.5


def find_country(records: Sequence[Record]) -> str | None:
    """The code of the country, or its region, whose holidays are the most unusual days, if any."""
    panel = Panel.of(records)
    sample = [panel[int(one)] for one in np.argsort(-panel.lengths, kind="stable")[:_MOST_SERIES]]
    if sample[0].times is None or step_in_days(sample[0].times) > 1:
        return None
    days, surprises = _surprises(sample)
    if len(days) < _FEWEST_DAYS:
        return None
    import holidays
    from scipy import stats

    years = np.unique(days.astype("M8[Y]").view(int) + 1970).tolist()

    def evidence(code: str, scores: FloatArray) -> float:
        country, _, region = code.partition("-")
        with quietly():
            dates = list(holidays.country_holidays(country, region or None, years))
        on_holidays = scores[np.isin(days, np.array(dates, dtype="M8[D]"))]
        return float(on_holidays.sum() / np.sqrt(max(len(on_holidays), 1)))

    # Sizes tell similar calendars apart, and ranks tell whether the best is more than chance.
    sizes = np.minimum(surprises, np.quantile(surprises, 0.99)) - np.median(surprises)
    by_size = functools.partial(evidence, scores=sizes)
    regions = holidays.list_supported_countries(include_aliases=False)
    country = max(regions, key=by_size)
    if (
        evidence(country, stats.norm.ppf(stats.rankdata(surprises) / (len(days) + 1)))
        < _LEAST_EVIDENCE
    ):
        return None
    return max([country, *(f"{country}-{region}" for region in regions[country])], key=by_size)


def _surprises(records: Sequence[Record]) -> tuple[NDArray[np.datetime64], FloatArray]:
    """The last days, and how far each is from its weekday's usual values."""
    dates = [np.asarray(one.times)[: len(one)].astype("M8[D]") for one in records]
    days = max(own[-1] for own in dates) - np.arange(_MOST_DAYS)[::-1]
    tables = []
    for record, own in zip(records, dates, strict=True):
        for values in record.values.T[: _MOST_SERIES // len(records)]:
            is_used = (own >= days[0]) & ~np.isnan(values)
            places = (own[is_used] - days[0]).astype(int)
            tables.append([np.bincount(places, one, len(days)) for one in (values[is_used], None)])
    with quietly():
        totals, counts = np.swapaxes(tables, 0, 1)
        means = totals / counts
        padded = np.pad(means, ((0, 0), (21, 21)), constant_values=np.nan)
        usual = np.nanmedian(padded[:, 21 + np.arange(len(days))[:, None] + 7 * _WEEKS], axis=2)
        distances = np.abs(means - usual)
        pooled = np.nanmean(distances / np.nanmean(distances, axis=1, keepdims=True), axis=0)
    is_known = ~np.isnan(pooled)
    return days[is_known], pooled[is_known]
