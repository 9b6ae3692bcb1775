"""Every registered estimator keeps the ten promises.

sktime's suite fits a forecaster over a thousand times. It runs whole for one forecaster of each
kind of adapter, and in part for the others. Likewise only some estimators start a fresh process
each, as `test_saved_models.py` opens all in one, and only some have their memory traced in both
hosts. `TSEXT_WHOLE_SUITE=1` runs everything for all.
"""

import pytest

import tsext
from helpers import IS_EXHAUSTIVE
from tsext.testing import checks_for
from tsext.testing._common import check_sktime_contract

# These checks run only for the estimators named, which cover the kinds of adapter.
ONLY_FOR = {
    "fresh_process[sktime]": {"Linear", "PyOD", "TSForest", "Differencer"},
    "fresh_process[darts]": {"Linear", "PyOD", "TSForest", "Differencer"},
    "memory[darts]": {"Linear", "AutoETS", "HybridRNN", "KMeans", "Differencer"},
}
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
CHECKS = [
    pytest.param(check, id=f"{estimator.public_names['sktime']}-{name}")
    for estimator in tsext.all_estimators()
    for name, check in checks_for(estimator).items()
    if IS_EXHAUSTIVE or name not in ONLY_FOR or estimator.name in ONLY_FOR[name]
]


@pytest.mark.parametrize("check", CHECKS)
def test_promises(check):
    estimator = check.args[0].estimator
    is_slow = estimator.task == "forecast" and estimator.name not in ALWAYS_WHOLE
    if check.func is check_sktime_contract and is_slow and not IS_EXHAUSTIVE:
        check(tests=PART)
    else:
        check()
