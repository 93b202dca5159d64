//! How build time and generated code grow with a function's length and depth, and whether a long tape works.

use crate::toolchain::{Toolchain, errors};
use anyhow::{Result, ensure};
use std::ffi::OsString;
use std::process::Command;
use std::time::Instant;

/// Statements that are repeated to make a long function, with a counter for `@`, and how many they are.
#[rustfmt::skip]
const LONG: [(&str, usize, &str); 7] = [
    ("arithmetic", 2, "let t@ = s * x[@ % n] + u.sin(); (s, u) = (t@ * 0.5, u - t@ * s);"),
    ("branches", 4, "let t = s * x[@ % n]; if t > u { s = t.sin(); } else { u += t * s; }"),
    ("loops", 4, "let mut t = 0.0; for i in 0..n { t += x[i] * s * x[@ % n]; } s = t.sin() + u;"),
    ("buffers", 4, "for i in 1..n { v[i] = v[i - 1] * s + x[i]; } s += v[@ % n].sin(); u *= s;"),
    ("calls", 4, "let t = helper(x, s); s = t * u; u += s; u *= t;"),
    ("iterators", 5, "let w: Vec<f64> = x.iter().map(|x| x * s).collect(); let t: f64 = w.iter().sum(); s += t; u *= s; u -= t;"),
    ("exits", 8, "s = s * x[@ % n] + u; if s > @.0 { return s * u; } u += s.sin(); s *= u; u -= s; s += u; u *= s;"),
];

/// What stands before and after each level of a nest.
#[rustfmt::skip]
const DEEP: [(&str, &str, &str); 5] = [
    ("nested-loops", "for i in 0..n { let mut t = s * x[i]; t += u;", "s += t.sin(); }"),
    ("nested-branches", "if s > x[@ % n] { let t = s * u; u += t;", "s *= t; } else { u = u.sin(); }"),
    ("nested-exits", "'l@: for i in 0..n { if s > x[i] { break 'l1; } v[i] *= s;", "s += v[i]; }"),
    ("nested-closures", "s += x.iter().map(|t| { let mut s = t * u;", "s.sin() }).sum::<f64>();"),
    ("else-if", "if s > @.0 { s = s * x[@ % n]; } else {", "}"),
];

/// Fifty lines of the usual kinds.
const TYPICAL: &str = include_str!("typical.rs");

/// It tapes one float in each step.
const LONG_TAPE: &str = "
    #[pullback::autodiff(reverse)]
    fn settled(x: f64, steps: usize) -> f64 { (0..steps).fold(0.0, |state, _| state * x + 1.0) }
    fn main() {
        assert!((settled::grad(0.5, 100_000_000) - 4.0).abs() < 1e-12);
        println!(\"10⁸ steps give the right gradient, from a tape of {} MB\", pullback::tape::peak_bytes() / 1_000_000);
    }";

fn function(body: &str) -> String {
    format!(
        "#[autodiff] fn helper(x: &[f64], s: f64) -> f64 {{ x[0] * s.sin() }}\n\
         #[autodiff] pub fn f(x: &[f64], mut u: f64) -> f64 {{\n\
         let n = x.len(); let mut s = x[0]; let mut v = x.to_vec();\n{body}\ns + u + v[0] }}\n\
         pub fn used(x: &[f64]) -> f64 {{ f::grad(x, 1.0).1 + f::jvp(x, 1.0, x, 1.0).1 }}"
    )
}

fn repeated(text: &str, times: usize) -> String {
    (1..=times).map(|at| text.replace('@', &at.to_string()) + "\n").collect()
}

/// Seconds, or the first error.
fn time(toolchain: &Toolchain, source: &str, emit: &str) -> Result<Result<f64, String>> {
    let folder = toolchain.scratch.join("scale");
    let mut rustc =
        toolchain.rustc(&folder, &format!("#![allow(warnings)] use pullback::autodiff; {source}"))?;
    // A user's build does not verify.
    rustc.env_remove("PULLBACK_VERIFY");
    let start = Instant::now();
    let output = rustc.args(["--crate-type=lib", "-Ccodegen-units=1", "--emit", emit]).output()?;
    let error = || errors(&output).next().map_or(output.status.to_string(), |error| error.message);
    Ok(if output.status.success() { Ok(start.elapsed().as_secs_f64()) } else { Err(error()) })
}

/// The seconds of a check and of a debug build, and the kilobytes of the object code.
fn costs(toolchain: &Toolchain, body: &str) -> Result<Result<[f64; 3], String>> {
    let (check, build) =
        (time(toolchain, &function(body), "metadata")?, time(toolchain, &function(body), "obj")?);
    let bytes = std::fs::metadata(toolchain.scratch.join("scale/main.o")).map_or(0, |file| file.len());
    Ok(check.and_then(|check| Ok([check, build?, bytes as f64 / 1e3])))
}

fn compare(toolchain: &Toolchain, name: &str, [small, large]: [String; 2]) -> Result<()> {
    match (costs(toolchain, &small)?, costs(toolchain, &large)?) {
        (Ok(small), Ok(large)) => {
            let cells = [0, 1, 2]
                .map(|at| format!("{:8.2} {:8.2} {:5.1}×", small[at], large[at], large[at] / small[at]));
            println!("{name:16} {}", cells.join(" |"));
        }
        (Err(error), _) | (_, Err(error)) => println!("{name:16} {error}"),
    }
    Ok(())
}

pub fn run(shapes: &[OsString], toolchain: &Toolchain) -> Result<()> {
    let is_wanted = |name: &str| shapes.is_empty() || shapes.iter().any(|shape| shape == name);
    if is_wanted("typical") {
        let least = |source: &str| -> Result<f64> {
            let once = || time(toolchain, source, "metadata")?.map_err(anyhow::Error::msg);
            (0..5).try_fold(f64::INFINITY, |least, _| Ok(least.min(once()?)))
        };
        let added = least(&format!("#[autodiff]\n{TYPICAL}"))? - least(TYPICAL)?;
        println!("a function of {} lines adds {added:.2} s to a check", TYPICAL.lines().count());
    }
    if is_wanted("tape") {
        let folder = toolchain.scratch.join("scale");
        ensure!(toolchain.rustc(&folder, LONG_TAPE)?.arg("-O").status()?.success());
        ensure!(Command::new(folder.join("main")).status()?.success());
    }
    println!("200 and 2,000 statements, or 4 and 16 levels: check in s | build in s | object code in kB");
    for (name, count, text) in LONG.into_iter().filter(|(name, ..)| is_wanted(name)) {
        compare(toolchain, name, [200, 2000].map(|statements| repeated(text, statements / count)))?;
    }
    for (name, before, after) in DEEP.into_iter().filter(|(name, ..)| is_wanted(name)) {
        compare(toolchain, name, [4, 16].map(|depth| repeated(before, depth) + &repeated(after, depth)))?;
    }
    Ok(())
}
