"""An answer in words, the same in the terminal and on the page."""

from typing import Any

DECLINED = "No vote: nothing in the atlas is like this. Even its nearest cases are far from it."
LEAST_NAMED = 0.05


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def vote_line(answer: dict[str, Any]) -> str:
    """Counts, since a share of five neighbours is no probability."""
    neighbours, parts = answer["neighbours"], []
    for label in answer["shares"]:
        own = [neighbour for neighbour in neighbours if neighbour["label"] == label]
        patients = {neighbour["patient"] for neighbour in own}
        whose = "" if "" in patients else f", from {counted(len(patients), 'patient')}"
        parts.append(f"{label} ({len(own)} of {counted(len(neighbours), 'neighbour')}{whose})")
    return f"Vote: {'; then '.join(parts)}"


def percent(probability: float) -> str:
    """No calibration can vouch for certainty."""
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def summary_lines(answer: dict[str, Any]) -> list[str]:
    if answer["vote"] is None:
        return [DECLINED, *answer["notes"]]
    lines = [vote_line(answer)]
    if chances := answer["probabilities"]:
        likely = [f"{x} {percent(p)}" for x, p in chances.items() if p >= LEAST_NAMED]
        lines.append(f"Calibrated probability: {', '.join(likely) or 'no class stands out'}")
    if answer["difficulty"] is not None:
        is_calibrated = answer["difficulty_calibrated"]
        basis = (
            "the error rate to expect of readers" if is_calibrated else "not calibrated on readers"
        )
        lines.append(
            f"Difficulty, as {answer['vote']}: {answer['difficulty']:.2f}, where 0 is easy and 1 "
            f"is hard ({basis})"
        )
    return [*lines, *answer["notes"]]


def as_text(answer: dict[str, Any]) -> str:
    lines = [f"{n['distance']:8.4f}  {n['label']}  {n['path']}" for n in answer["neighbours"]]
    lines += summary_lines(answer)
    lines += (f"{concept}: {value:.2f}" for concept, value in answer["concepts"].items())
    return "\n".join([*lines, "For research, not for diagnosis."])


def details(neighbour: dict[str, Any]) -> list[str]:
    patient = f"Patient {neighbour['patient']}" if neighbour["patient"] else "No patient id"
    return [neighbour["path"], f"{patient}, distance {neighbour['distance']:.3f}"]
