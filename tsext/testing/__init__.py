"""The conformance kit: checks of the ten promises, for built-in and outside plugins alike."""

from tsext.testing._check import Check
from tsext.testing._common import COMMON_CHECKS
from tsext.testing._driver import Driver, expect, expect_close, expect_refusal, waves
from tsext.testing._kit import check_estimator, checks_for, parametrize_with_checks

__all__ = [
    "COMMON_CHECKS",
    "Check",
    "Driver",
    "check_estimator",
    "checks_for",
    "expect",
    "expect_close",
    "expect_refusal",
    "parametrize_with_checks",
    "waves",
]
