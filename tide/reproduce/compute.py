"""`tide compute`: the costly steps alone, for a node with no network, no Jupyter and little time.

The records that it leaves are those of the notebooks, which then find their work done.
"""

import _thread
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

from tide.errors import TideError
from tide.experiments import (
    by_epoch,
    classification,
    diversity,
    fidelity,
    generation,
    pictures,
    unseen,
)
from tide.experiments.run import EPOCHS, UNSEEN, Run, open_run, retrained
from tide.models.backbones import why_unavailable
from tide.profiles import REAL, TIDE, TITLES

Stage = tuple[str, Callable[[], object]]
SECONDS_TO_STOP = 5  # for starting Python, and for the workers to end


def stages_of(run: Run, method: str) -> list[Stage]:
    steps = {
        "training": generation.record_training,
        "samples and their audit": pictures.record_sheet,
        "Table I": classification.record_auc,
        "Table I, by the probe": classification.record_probe,
        "diversity of pixels": diversity.record_pixel_diversity,
        "diversity of features": diversity.record_feature_diversity,
    }
    return [(f"{TITLES[method]}: {name}", partial(f, run, method)) for name, f in steps.items()]


def stages(run: Run, others: tuple[str, ...]) -> Iterator[Stage]:
    """The most important first."""
    training, samples, *rest = stages_of(run, TIDE)
    yield from (training, samples)
    yield "Real frames: Table I", partial(classification.record_auc, run, REAL)
    yield from rest
    yield "Real frames: Table I, by the probe", partial(classification.record_probe, run, REAL)
    yield "Baselines of Table I", partial(classification.record_baselines, run)
    for method in (name for name in others if name in TITLES):
        backbone = run.profile.generators[method].pretrained
        if backbone and (reason := why_unavailable(backbone, download=False)):
            run.notice(f"{reason} {TITLES[method]} was left out.")
        else:
            yield from stages_of(run, method)
    if UNSEEN in others:
        yield "Unseen patients", partial(unseen.record_unseen, run)
        yield "Fidelity and copies", partial(fidelity.record_fidelity, run)
    if EPOCHS in others:
        yield "The Real row, epoch by epoch", partial(by_epoch.record_epochs, run)


def compute(
    profile: str = "",
    data: str = "",
    abnormal: str = "",
    retrain: str = "all",
    out: str = "",
    minutes: float | None = None,
    say: Callable[[str], None] = print,
    seed: int = 0,
) -> bool:
    """Returns whether everything is done. If not, the same call goes on from where it stopped."""
    if minutes is not None and not 0 < minutes < math.inf:
        raise TideError(f"Expected more than 0 minutes, got {minutes}.")
    seconds = threading.TIMEOUT_MAX if minutes is None else 60 * minutes - SECONDS_TO_STOP
    others, started = retrained(retrain), time.monotonic()
    # As Ctrl+C would: the store keeps what has finished, and each training's last checkpoint.
    timer = threading.Timer(seconds, _thread.interrupt_main)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a batch job may ignore it
    try:
        timer.start()
        run = open_run(profile, data, abnormal, out=out, seed=seed, or_phantom=False)
        say(f"{run.dataset.name}, {run.profile.name} profile, on {generation.hardware()}")
        say(f"Records go to {run.out / 'records'}")
        for title, stage in list(stages(run, others)):
            say(title)
            stage()
    except KeyboardInterrupt:
        if time.monotonic() - started < seconds:
            raise
        say("The time is up. Run the same command to go on.")
        return False
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, usual)
    say("\n".join([*run.notices, "Finished. `make publish` takes the records."]))
    return True
