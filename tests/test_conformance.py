"""Every registered estimator keeps the ten promises.

sktime's suite fits a forecaster over a thousand times. It runs whole for one forecaster of each
kind of adapter, and in part for the others. Likewise only some estimators start a fresh process
each, as `test_saved_models.py` opens all in one. `TSEXT_WHOLE_SUITE=1` runs everything for all.
"""

import os

import pytest

import tsext
from tsext.testing import checks_for
from tsext.testing._common import check_fresh_process, check_sktime_contract

IS_WHOLE = "TSEXT_WHOLE_SUITE" in os.environ
OWN_PROCESS = {"Linear", "PyOD", "TSForest", "Differencer"}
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
    if check.func is not check_fresh_process or IS_WHOLE or estimator.name in OWN_PROCESS
]


@pytest.mark.parametrize("check", CHECKS)
def test_promises(check):
    estimator = check.args[0].estimator
    is_slow = estimator.task == "forecast" and estimator.name not in ALWAYS_WHOLE
    if check.func is check_sktime_contract and is_slow and not IS_WHOLE:
        check(tests=PART)
    else:
        check()
