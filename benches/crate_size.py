"""Times `cargo check` of made-up crates of several sizes, to show that attributes cost no more in a large one."""

import argparse
import os
import resource
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LINES_IN_A_MODULE = 500
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PULLBACK_")}


def module(number: int, attribute: str) -> str:
    """One function to differentiate, its helpers here and in the first module, and plain code around them."""
    text = f"""#[allow(unused_imports)]
use crate::*;

#[derive(Clone, Copy, pullback::Differentiable)]
pub struct Spring{number} {{
    pub stiffness: f64,
}}

impl Spring{number} {{
    pub fn new(stiffness: f64) -> Self {{
        Self {{ stiffness }}
    }}

    pub fn energy(&self, stretch: f64) -> f64 {{
        self.stiffness * square(stretch)
    }}
}}

fn square(x: f64) -> f64 {{
    x * x
}}

pub fn softplus{number}(x: f64) -> f64 {{
    x.exp().ln_1p()
}}

{attribute}
pub fn total{number}(x: &[f64]) -> f64 {{
    let spring = Spring{number}::new(x[0]);
    x.iter().map(|&x| spring.energy(softplus0(x))).sum()
}}
"""
    while (line := text.count("\n")) < LINES_IN_A_MODULE:
        text += f"""
pub fn count{number}_{line}(items: &[usize]) -> usize {{
    let mut total = {line};
    for item in items {{
        total += item % 7;
    }}
    total
}}
"""
    return text


def check(crate: Path, modules: int, attribute: str) -> float:
    """The processor time that rustc takes."""
    (crate / "src/lib.rs").write_text("".join(f"pub mod m{at};\npub use m{at}::*;\n" for at in range(modules)))
    for at in range(modules):
        (crate / f"src/m{at}.rs").write_text(module(at, attribute))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["cargo", "check", "--quiet"], cwd=crate, env=ENVIRONMENT | {"CARGO_INCREMENTAL": "0"}, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", type=int, default=[50, 200])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        crate = Path(scratch) / "large"
        subprocess.run(["cargo", "new", "--quiet", "--lib", "--vcs", "none", str(crate)], check=True)
        with (crate / "Cargo.toml").open("a") as manifest:
            manifest.write(f'pullback = {{ path = "{ROOT}", default-features = false }}\n')
        check(crate, 1, "")
        print(f"{'lines':>8}{'attributes':>12}{'plain, s':>10}{'annotated, s':>14}{'each, ms':>10}")
        for modules in options.modules:
            plain = check(crate, modules, "")
            annotated = check(crate, modules, "#[pullback::autodiff]")
            each = 1000 * (annotated - plain) / modules
            print(f"{modules * LINES_IN_A_MODULE:8}{modules:12}{plain:10.1f}{annotated:14.1f}{each:10.0f}", flush=True)


if __name__ == "__main__":
    main()
