"""TS2Vec (Yue and others, AAAI 2022): contrastive features, and the models built on them."""

from tsext import hookimpl
from tsext_builtin.ts2vec.classifier import TS2VecClassifier
from tsext_builtin.ts2vec.detector import TS2VecDetector
from tsext_builtin.ts2vec.forecaster import TS2VecForecaster
from tsext_builtin.ts2vec.regressor import TS2VecRegressor
from tsext_builtin.ts2vec.transformer import TS2VecTransformer

__all__ = [
    "TS2VecClassifier",
    "TS2VecDetector",
    "TS2VecForecaster",
    "TS2VecRegressor",
    "TS2VecTransformer",
]


@hookimpl
def register_estimators() -> list[type]:
    """Offer TS2Vec for each of its tasks."""
    return [TS2VecDetector, TS2VecTransformer, TS2VecClassifier, TS2VecRegressor, TS2VecForecaster]
