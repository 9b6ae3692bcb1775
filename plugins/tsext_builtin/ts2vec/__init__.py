"""TS2Vec (Yue and others, AAAI 2022): contrastive features, and the models built on them."""

from tsext import hookimpl
from tsext_builtin.ts2vec.core import TS2VecTransformer
from tsext_builtin.ts2vec.detector import TS2VecDetector
from tsext_builtin.ts2vec.heads import TS2VecClassifier, TS2VecForecaster, TS2VecRegressor


@hookimpl
def register_estimators() -> list[type]:
    """Offer TS2Vec for each of its tasks."""
    return [TS2VecDetector, TS2VecTransformer, TS2VecClassifier, TS2VecRegressor, TS2VecForecaster]
