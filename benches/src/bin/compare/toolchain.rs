//! Installs Enzyme, and builds the C++ problems with it.
//!
//! The Enzyme authors' `enzyme-ad` wheel embeds clang and the Enzyme pass. `enzyme/compile.py`
//! drives it to make a native object file.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::options::Instructions;
use crate::python::{self, run};

/// Pinned, because the script uses a private interface of the wheel.
pub const VERSION: &str = "0.0.16";

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/enzyme");

/// The floating-point rules that a problem is compiled under.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Math {
    /// `-O3 -fno-math-errno`.
    Strict,
    /// Also `-ffast-math`, with glibc's vector `exp` and `log`.
    Fast,
}

pub struct Toolchain {
    instructions: Instructions,
    python: PathBuf,
    clang: PathBuf,
    output: PathBuf,
}

impl Toolchain {
    /// Installs the wheel if need be, and builds the driver.
    pub fn prepare(instructions: Instructions) -> Result<Self> {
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

        let python = python::with_package("enzyme-ad", VERSION, &["--no-deps"])?;
        Ok(Self { instructions, python, clang, output })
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
            .arg(Path::new(SOURCES).join("compile.py"))
            .arg(&self.clang)
            .arg(Path::new(SOURCES).join(problem).with_extension("cpp"))
            .arg(&object)
            .args(["-std=c++17", "-O3", "-fno-math-errno", "-fPIC", "-march=native"])
            .args((self.instructions == Instructions::Avx2).then_some("-mno-avx512f"))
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
