"""Judges that need no trainer: a linear probe on features, and a forest on mean colour."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

PENALTY = 100.0  # fixed beforehand, and high since patients are few


def fitted_probe(features: np.ndarray, labels: np.ndarray) -> Pipeline:
    regression = LogisticRegression(alpha=PENALTY, class_weight="balanced", max_iter=1000)
    return make_pipeline(StandardScaler(), regression).fit(features.astype(np.float64), labels)


def probe_scores(features: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """[test, classes in sorted order]: probabilities."""
    return fitted_probe(features, labels).predict_proba(test.astype(np.float64))


def mean_colours(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1, 3).mean(1)


def colour_scores(colours: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    forest = RandomForestClassifier(min_samples_leaf=3, class_weight="balanced", random_state=0)
    # Numbered, since the forest takes a class named "0" for the number and then cannot weight it.
    return forest.fit(colours, np.unique(labels, return_inverse=True)[1]).predict_proba(test)
