"""An evaluation's findings in plain words, for a reader who will go no further."""

from typing import Any

from tide.metrics.verdicts import AUC_MARGIN

MOST_DISTANCE, LEAST_SHARE = 2.0, 0.5  # each as a multiple of the real frames' own
ASSUMED_OVERLAP = 0.7  # the real frames' own precision and recall, where none were held out
USEFULNESS = {
    "equivalent": f"about as well as from the real frames (within {AUC_MARGIN:g} points of AUC)",
    "no worse": f"no worse than from the real frames (it loses under {AUC_MARGIN:g} points of AUC)",
    "better": "better than from the real frames",
    "worse": f"worse than from the real frames (it loses over {AUC_MARGIN:g} points of AUC)",
}


def faults_of_fidelity(figures: dict[str, Any]) -> list[str]:
    """Of the whole set or of one class."""
    meanings = {
        "precision": "only {:.0%} of the images lie among real frames",
        "recall": "the images cover only {:.0%} of the real frames",
    }
    faults = [
        meaning.format(figures[key])
        for key, meaning in meanings.items()
        if key in figures
        and figures[key] < LEAST_SHARE * figures.get(f"{key}_real", ASSUMED_OVERLAP)
    ]
    if (floor := figures.get("frechet_real")) and figures["frechet"] > MOST_DISTANCE * floor:
        faults.append(
            f"the Frechet distance is {figures['frechet'] / floor:.1f} times real frames'"
        )
    return faults


def on_fidelity(figures: dict[str, Any]) -> str:
    if faults := faults_of_fidelity(figures):
        return f"Fidelity is poor: {'; '.join(faults)}."
    if poor := [label for label, own in figures["classes"].items() if faults_of_fidelity(own)]:
        return f"Fidelity is poor in these classes: {', '.join(poor)}."
    return "Nothing marks the fidelity as poor. No clinician has checked the images."


def on_copies(figures: dict[str, Any]) -> str:
    if not figures["copies"]:
        return "No image was flagged as a copy of a real frame."
    return (
        "{copies:,} of {synthetic_images:,} images were flagged as copies of real frames. "
        "Take them out before the set is shared."
    ).format(**figures)


def on_usefulness(figures: dict[str, Any]) -> str:
    if how := USEFULNESS.get(figures["verdict"]):
        return f"A classifier learns from this set {how}."
    return (
        "It is not settled whether a classifier learns as much from this set as from real frames."
    )


def plain_verdict(figures: dict[str, Any], is_pretrained: bool) -> list[str]:
    shown = "a real patient" if figures["has_patient_ids"] else "one real scene"
    thin = [
        f"The class {label} is thin: {own['thin']}. Its images may show {shown}."
        for label, own in figures["classes"].items()
        if own["thin"] and own["synthetic_images"]
    ]
    judged = [on_fidelity(figures), on_usefulness(figures)]
    return [
        on_copies(figures),
        *thin,
        *(judged if is_pretrained else ["Fidelity and usefulness were not judged."]),
    ]
