"""Every registered estimator keeps the ten promises."""

import tsext
from tsext.testing import parametrize_with_checks


@parametrize_with_checks(tsext.all_estimators())
def test_promises(check):
    check()
