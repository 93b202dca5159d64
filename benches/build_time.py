"""Times cold builds of this checkout beside those of another revision, on two cores. It needs a quiet machine."""

import argparse
import os
import re
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TYPICAL = ROOT / "tests/stress/src/bin/stress/typical.rs"
CHECKS = 5
# A newcomer has set none of these.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("CARGO_PROFILE_", "CARGO_INCREMENTAL", "CARGO_TARGET_DIR", "RUSTFLAGS", "PULLBACK_"))
}


@dataclass(frozen=True, order=True)
class Seconds:
    processor: float
    elapsed: float


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cargo(folder: Path, *arguments: str) -> Seconds:
    used = children_seconds()
    start = time.monotonic()
    subprocess.run(["cargo", "--quiet", *arguments], cwd=folder, env=ENVIRONMENT, check=True)
    return Seconds(children_seconds() - used, time.monotonic() - start)


def new_crate(checkout: Path, scratch: Path, *, default_features: bool) -> Path:
    """A crate with the README's first example, whose dependencies have been fetched."""
    cargo(scratch, "new", "--vcs", "none", "first")
    crate = scratch / "first"
    with (crate / "Cargo.toml").open("a") as manifest:
        manifest.write(f'pullback = {{ path = "{checkout}", default-features = {str(default_features).lower()} }}\n')
    examples = re.findall(r"^```rust\n(.*?)^```", (checkout / "README.md").read_text(), re.DOTALL | re.MULTILINE)
    (crate / "src/main.rs").write_text(examples[0])
    cargo(crate, "fetch")
    return crate


def with_defaults(checkout: Path, scratch: Path) -> Seconds:
    return cargo(new_crate(checkout, scratch, default_features=True), "build")


def without_features(checkout: Path, scratch: Path) -> Seconds:
    return cargo(new_crate(checkout, scratch, default_features=False), "build")


def fit_example(checkout: Path, scratch: Path) -> Seconds:
    """Builds what the README's command for this example builds."""
    options = re.findall(r"^cargo run (.*--example fit)", (checkout / "README.md").read_text(), re.MULTILINE)
    cargo(checkout, "fetch")
    return cargo(checkout, "build", *options[0].split(), "--target-dir", str(scratch))


def one_function(checkout: Path, scratch: Path) -> Seconds:
    """What the attribute on a function of 50 lines adds to `cargo check`."""
    crate = new_crate(checkout, scratch, default_features=True)
    cargo(crate, "check")

    def check(attribute: str) -> Seconds:
        (crate / "src/main.rs").write_text(f"{attribute}\n{TYPICAL.read_text()}\nfn main() {{}}\n")
        shutil.rmtree(crate / "target/debug/incremental")
        return cargo(crate, "check")

    annotated = min(check("#[pullback::autodiff]") for _ in range(CHECKS))
    plain = min(check("#[allow(dead_code)]") for _ in range(CHECKS))
    return Seconds(annotated.processor - plain.processor, annotated.elapsed - plain.elapsed)


Measure = Callable[[Path, Path], Seconds]
MEASURES: dict[str, Measure] = {
    "defaults": with_defaults,
    "no-features": without_features,
    "fit": fit_example,
    "function": one_function,
}


def cold(measure: Measure, checkout: Path) -> Seconds:
    with tempfile.TemporaryDirectory() as scratch:
        return measure(checkout, Path(scratch))


def columns(before: float, now: float) -> str:
    return f"{before:9.2f}{now:9.2f}{now / before:7.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    options = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    ENVIRONMENT["CARGO_BUILD_JOBS"] = "2"

    with tempfile.TemporaryDirectory() as other:
        archive = subprocess.run(["git", "archive", options.revision], cwd=ROOT, capture_output=True, check=True)
        subprocess.run(["tar", "-x", "-C", other], input=archive.stdout, check=True)
        print(f"{'':12}{'elapsed, s':>25}{'processor time, s':>25}")
        print(f"{'':12}" + f"{'before':>9}{'now':>9}{'ratio':>7}" * 2)
        for name in options.only:
            before = cold(MEASURES[name], Path(other))
            now = cold(MEASURES[name], ROOT)
            elapsed = columns(before.elapsed, now.elapsed)
            print(f"{name:12}{elapsed}{columns(before.processor, now.processor)}", flush=True)


if __name__ == "__main__":
    main()
