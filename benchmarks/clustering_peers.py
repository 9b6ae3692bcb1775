"""KMeans and KMedoids under DTW beside aeon's and tslearn's, on the sets of classifier_peers.py.

Run it in an environment that also has aeon. Each model clusters up to 100 test series of each set,
with one cluster for each class. A line gives the mean adjusted Rand index and all CPU seconds.
"""

import argparse
import time
import warnings
from pydoc import locate

import numpy as np
from darts import TimeSeries
from sklearn.metrics import adjusted_rand_score

from classifier_peers import published_sets

MODELS = {
    "kmeans": ("tsext.sktime.KMeansClusterer", {}),
    "kmeans-darts": ("tsext.darts.KMeansClusterer", {}),
    "kmeans-tslearn": ("tslearn.clustering.TimeSeriesKMeans", {"metric": "dtw"}),
    "kmeans-aeon": ("aeon.clustering.TimeSeriesKMeans", {"distance": "dtw", "n_init": 1}),
    "kmedoids": ("tsext.sktime.KMedoidsClusterer", {}),
    "kmedoids-darts": ("tsext.darts.KMedoidsClusterer", {}),
    "kmedoids-aeon": ("aeon.clustering.TimeSeriesKMedoids", {"distance": "dtw"}),
}


def native(path: str, X: np.ndarray) -> object:
    if "darts" in path:
        return [TimeSeries.from_values(case.T) for case in X]
    return X.mT if "tslearn" in path else X


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    warnings.simplefilter("ignore")
    sets = []
    for data in (one.to_numpy() for one in published_sets()):
        rows = np.random.default_rng(0).permutation(len(data.y_test))[:100]
        sets.append((data.X_test[rows], data.y_test.to_numpy()[rows]))
    for name in parser.parse_args().models:
        path, params = MODELS[name]
        locate(path)(n_clusters=2, **params).fit(native(path, sets[0][0][:10]))
        inputs, scores = [native(path, X) for X, _ in sets], []
        start = time.process_time()
        for X, (_, y) in zip(inputs, sets, strict=True):
            model = locate(path)(n_clusters=len(set(y)), random_state=0, **params)
            scores.append(adjusted_rand_score(y, model.fit(X).labels_))
        seconds = time.process_time() - start
        print(
            f"| {name} | {np.mean(scores):.3f} | {seconds:.2f} | {np.round(scores, 2)} |",
            flush=True,
        )
