"""Every registered estimator keeps the ten promises.

sktime's suite fits a forecaster over a thousand times. It runs whole for one forecaster of each
kind of adapter, and in part for the others; `TSEXT_WHOLE_SUITE=1` runs it whole for all.
"""

import os

import tsext
from tsext.testing import parametrize_with_checks
from tsext.testing._common import check_sktime_contract

ALWAYS_WHOLE = {"SeasonalNaive", "Linear", "VAR", "HybridRNN"}
PART = [
    "test_constructor",
    "test_doctest_examples",
    "test_get_test_params",
    "test_valid_object_class_tags",
    "test_valid_object_tags",
    "test_set_params",
    "test_pred_int_tag",
    "test_hierarchical_with_exogenous",
]


@parametrize_with_checks(tsext.all_estimators())
def test_promises(check):
    estimator = check.args[0].estimator
    is_slow = estimator.task == "forecast" and estimator.name not in ALWAYS_WHOLE
    if check.func is check_sktime_contract and is_slow and "TSEXT_WHOLE_SUITE" not in os.environ:
        check(tests=PART)
    else:
        check()
