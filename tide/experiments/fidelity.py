"""How like unseen patients' frames each synthetic set is, and how much it gives away."""

import pandas as pd

from tide.audit.index import Audit, Descriptions
from tide.data.folds import identified
from tide.data.frames import Frames
from tide.experiments.features import has_weights, joined
from tide.experiments.patient_folds import SOURCES, Fold, judged_folds
from tide.experiments.run import Run
from tide.experiments.store import Job, Result, cached
from tide.metrics.fidelity import fidelity
from tide.metrics.jackknife import estimate_percentage, jackknifed_auc, mean_of
from tide.profiles import REAL
from tide.records import Record


def audit_fold(test: Frames, *drawn: Result, fold: Fold) -> Result:
    """The index and its threshold come from the training patients alone."""
    audit, everyone = Audit.of(fold.train.images), Descriptions.of(fold.frames.images)
    arrays = {REAL: audit.match(test.images).similarity}
    for source, (images, _targets) in zip(SOURCES, map(joined, drawn), strict=True):
        described = Descriptions.of(images)
        arrays[source] = audit.match(described).similarity
        arrays[f"{source}/exposure"] = Audit(described).match(everyone).similarity
    return Result(arrays, {"threshold": audit.threshold})


def audit_job(fold: Fold) -> Job:
    drawn, seconds = map(fold.drawing, SOURCES), len(fold.frames) / 25
    return cached("audit", audit_fold, fold.test, *drawn, fold=fold, seconds=seconds)


def fidelity_jobs(run: Run) -> list[Job]:
    return [job for fold in judged_folds(run) for job in (audit_job(fold), *fold.feature_jobs())]


def record_fidelity(run: Run) -> Record | None:
    """The Real row sets the training frames against the test frames: the floor."""
    jobs = fidelity_jobs(run)
    if not has_weights(run, run.profile.probe_backbone, jobs, "Fidelity was not measured."):
        return None
    run.results(jobs)
    rows, memberships = [], {source: [] for source in SOURCES}  # type: ignore[var-annotated]
    for number, fold in enumerate(judged_folds(run)):
        audited, *extracted = run.results([audit_job(fold), *fold.feature_jobs()])
        real, *drawn = (result.arrays["features"] for result in extracted)
        for source, features in zip((REAL, *SOURCES), (real[~fold.tested], *drawn), strict=True):
            copies = audited.arrays[source] >= audited.facts["threshold"]
            measures = fidelity(real[fold.tested], features) | {"copy_rate": copies.mean()}
            rows.append({"fold": number, "source": source, **measures})
        for source, found in memberships.items():
            exposure = audited.arrays[f"{source}/exposure"]
            found.append(jackknifed_auc(~fold.tested, exposure, fold.groups))
    membership = pd.DataFrame(
        [(source, *estimate_percentage(mean_of(found))) for source, found in memberships.items()],
        columns=["source", "membership_auc", "low", "high"],
    )
    tables = {"folds": pd.DataFrame(rows), "membership": membership}
    return run.record(
        "fidelity", facts={"by_patient": identified(run.frames).has_patients}, tables=tables
    )
