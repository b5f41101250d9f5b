import pandas as pd
import pytest

from tide import paths
from tide.names import PHANTOM
from tide.profiles import PROFILES
from tide.records import Record, load_reference, settings_for


@pytest.fixture(scope="session")
def reference():
    return [r for r in load_reference(paths.FIGURES) if r.dataset != PHANTOM]


@pytest.fixture
def auc_record():
    def make(method, repeats, dataset="Kvasir-Capsule", profile="laptop", seeds=3):
        folds = pd.DataFrame(
            [(repeat, value + off) for repeat, value in enumerate(repeats) for off in (-9, 9)],
            columns=["repeat", "auc"],
        )
        folds["seed"] = folds["repeat"] % seeds
        roc = pd.DataFrame({"false_positive": [0, 1], "true_positive": [0, 1]})
        settings = settings_for("auc", method, PROFILES[profile])
        return Record(
            "auc", method, dataset, profile, settings, tables={"folds": folds, "roc": roc}
        )

    return make
