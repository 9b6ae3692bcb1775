"""The conformance kit: checks of the ten promises, for built-in and outside plugins alike."""

from tsext.testing._check import Check
from tsext.testing._kit import check_estimator, checks_for, parametrize_with_checks

__all__ = ["Check", "check_estimator", "checks_for", "parametrize_with_checks"]
