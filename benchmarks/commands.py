"""Each feature as users call it, start-up included, at a usual size and at ten times that."""

import os
import re
from pathlib import Path

from benchmarks.measure import Row, python, tide, timed
from tide.profiles import METHODS, REAL, SWELL, TIDE
from tide.sharing.model import open_model


def start_up(_):
    for work, arguments in (
        ("tide --help", ("-m", "tide", "--help")),
        ("import tide", ("-c", "import tide")),
    ):
        yield Row(work, timed(lambda arguments=arguments: python("", *arguments), 5)[0])


def selection(inputs):
    for count in (1000, 10_000):
        yield tide(f"inspect, {count:,} frames", "inspect", inputs.frames(count))
        yield tide(
            f"select a hundredth of {count:,}",
            "select",
            inputs.frames(count),
            "--count",
            count // 100,
            "--out",
            inputs.new(),
        )


def trained(inputs, method, count):
    out = inputs.new()
    row = tide(
        f"train {method} for 6 s, {count:,} frames",
        "train",
        inputs.frames(count),
        "--out",
        out,
        "--model",
        method,
        "--minutes",
        0.1,
    )
    model = open_model(out)
    rate = model.weights[0].facts["summary"]["images_per_second"]
    return row._replace(note=f"{rate:,.0f} images/s a core")


def training(inputs):
    yield from (trained(inputs, method, 1000) for method in METHODS if method not in (REAL, SWELL))
    yield trained(inputs, TIDE, 10_000)  # one network a class, each in its own process
    yield from (trained(inputs, SWELL, count) for count in (1000, 10_000))


def growth(inputs):
    yield trained(inputs, SWELL, 50_000)


def large_evaluation(inputs):
    """The second set repeats the first, so every image is a copy."""
    sets = (inputs.frames(10_000, offset) for offset in (0, 1))
    yield tide(
        "evaluate 10,000 against 10,000, at 224 px", "evaluate", *sets, "--out", inputs.new()
    )


def sharing(inputs):
    for count in (100, 1000):
        drawn = inputs.new()
        yield tide(f"generate {count:,}", "generate", "--count", count, "--out", drawn)
        yield tide(
            f"evaluate {count:,} against {count:,}",
            "evaluate",
            inputs.frames(count),
            drawn,
            "--out",
            inputs.new(),
        )
        yield tide(
            f"study make turing, {count:,} a set",
            "study",
            "make",
            "turing",
            inputs.frames(count),
            drawn,
            "--count",
            60,
            "--out",
            inputs.new(),
        )


def atlas(inputs):
    video = Path(os.environ.get("TIDE_DATA", "absent"), "cellvizio", "S01V01.mpeg")
    for count in (100, 1000):
        built = inputs.new()
        yield tide(
            f"atlas build, {count:,} images",
            "atlas",
            "build",
            inputs.frames(count),
            "--out",
            built,
            "--signature",
            "sift",
        )
        yield tide("atlas query of that", "atlas", "query", built, inputs.pool[1][0])
        featured, frames = inputs.new(), inputs.frames(count)
        yield tide(
            f"atlas build, by default, {count:,}", "atlas", "build", frames, "--out", inputs.new()
        )
        yield tide(
            "and with features",
            "atlas",
            "build",
            frames,
            "--out",
            featured,
            "--signature",
            "features",
        )
        yield tide("atlas query of that", "atlas", "query", featured, inputs.pool[1][0])
        yield tide(
            "with a picture",
            "atlas",
            "query",
            featured,
            inputs.pool[1][0],
            "--picture",
            inputs.new(".png"),
        )
        yield tide("atlas remove, a patient", "atlas", "remove", featured, "--patient", "p0")
    if video.exists():
        yield tide(
            "atlas add, the Cellvizio video", "atlas", "add", built, video, "--label", "colon"
        )
        yield tide("atlas mosaic of it", "atlas", "mosaic", video, "--out", inputs.new(".png"))


def reproduction(profile):
    def cold_and_repeated(_):
        out = Path("output", f"cold-{profile}")
        if out.exists():
            raise SystemExit(f"{out} exists, so the run would not be cold.")
        for state in ("cold", "repeated"):
            row = python(
                f"reproduce {profile}, {state}",
                "-m",
                "tide",
                "reproduce",
                "--profile",
                profile,
                "--out",
                out,
            )
            yield row._replace(
                note=", ".join(
                    map(" ".join, re.findall(r"\] \d+_(\w+)\n  done in (\d+)", row.note))
                )
            )

    return cold_and_repeated


GROUPS = {
    "start-up": start_up,
    "selection": selection,
    "training": training,
    "sharing": sharing,
    "atlas": atlas,
    "growth": growth,
    "evaluation": large_evaluation,
    "smoke": reproduction("smoke"),
    "laptop": reproduction("laptop"),
}
LONG = ("growth", "evaluation", "smoke", "laptop")
