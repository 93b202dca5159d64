//! Installs Enzyme, and builds the C++ problems with it.
//!
//! The Enzyme authors' `enzyme-ad` wheel embeds clang and the Enzyme pass. The script
//! `enzyme_cc.py`, which is kept outside this repository, drives it to make a native object file.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// Pinned, because the script uses a private interface of the wheel.
pub const VERSION: &str = "0.0.16";

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/enzyme");

/// The floating-point rules that a problem is compiled under.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Math {
    /// The script's defaults: `-O3 -march=native -fno-math-errno`.
    Strict,
    /// Also `-ffast-math`, with glibc's vector `exp` and `log`.
    Fast,
}

pub struct Toolchain {
    script: PathBuf,
    python: PathBuf,
    clang: PathBuf,
    output: PathBuf,
}

impl Toolchain {
    /// Finds the script in `folder`, installs the wheel if need be, and builds the driver.
    pub fn prepare(folder: &Path) -> Result<Self> {
        let script = folder.join("enzyme_cc.py");
        ensure!(script.is_file(), "there is no {}: name its folder with --enzyme", script.display());

        // The script reads the same variable.
        let clang = PathBuf::from(env::var_os("CLANGXX").unwrap_or("clang++-22".into()));
        run(Command::new(&clang).arg("--version"))
            .context("clang 22 is needed: `apt-get install clang-22 g++`, or set CLANGXX")?;

        let output = env::current_exe()?.with_file_name("enzyme");
        fs::create_dir_all(&output).with_context(|| format!("cannot create {}", output.display()))?;
        run(Command::new(&clang)
            .args(["-std=c++17", "-O2", "-c"])
            .arg(Path::new(SOURCES).join("driver.cpp"))
            .arg("-o")
            .arg(output.join("driver.o")))?;

        Ok(Self { script, python: install_wheel()?, clang, output })
    }

    /// Builds one problem's program, with the macro `define` if there is one. Nothing is reused, since
    /// the code is specific to the CPU.
    pub fn build(&self, problem: &str, define: Option<&str>, math: Math) -> Result<PathBuf> {
        let (compile_flags, link_flags): (&[&str], &[&str]) = match math {
            Math::Strict => (&[], &[]),
            Math::Fast => (&["-ffast-math", "-fveclib=libmvec"], &["-lmvec"]),
        };
        let program =
            self.output.join(format!("{problem}-{}-{math:?}", define.unwrap_or("plain")).to_lowercase());
        let object = program.with_extension("o");
        run(Command::new(&self.python)
            .arg(&self.script)
            .arg(Path::new(SOURCES).join(problem).with_extension("cpp"))
            .arg(&object)
            .args(define.map(|define| format!("-D{define}")))
            .args(compile_flags))?;
        run(Command::new(&self.clang)
            .args([&self.output.join("driver.o"), &object])
            .args(link_flags)
            .arg("-o")
            .arg(&program))?;
        Ok(program)
    }
}

/// Returns a Python that has the wheel. It lives in the user's cache, to outlast `cargo clean`.
fn install_wheel() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|cache| cache.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no cache folder: set XDG_CACHE_HOME")?;
    let venv = cache.join(format!("pullback-benches/enzyme-ad-{VERSION}"));
    let python = venv.join("bin/python");
    // Written last, so that an interrupted installation is started again.
    let complete = venv.join("complete");
    if !(complete.exists() && python.exists()) {
        eprintln!("Installing enzyme-ad {VERSION} (about 500 MB) in {}", venv.display());
        run(Command::new("python3.11").args(["-m", "venv", "--clear"]).arg(&venv))
            .context("the wheel needs Python 3.11 exactly: `apt-get install python3.11-venv`")?;
        run(Command::new(&python)
            .args(["-m", "pip", "install", "--no-deps"])
            .arg(format!("enzyme-ad=={VERSION}")))?;
        fs::write(complete, "")?;
    }
    Ok(python)
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{errors}");
    Ok(())
}
