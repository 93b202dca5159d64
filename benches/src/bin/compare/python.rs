//! Installs the peers' Python packages, and runs commands.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// A Python that has this package, which pip installs with `options`. It lives in the user's cache, to outlast `cargo clean`.
pub fn with_package(name: &str, version: &str, options: &[&str]) -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|cache| cache.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no cache folder: set XDG_CACHE_HOME")?;
    let venv = cache.join(format!("pullback-benches/{name}-{version}"));
    let python = venv.join("bin/python");
    // Written last, so that an interrupted installation is started again.
    let complete = venv.join("complete");
    if !(complete.exists() && python.exists()) {
        eprintln!("Installing {name} {version} in {}", venv.display());
        run(Command::new("python3.11").args(["-m", "venv", "--clear"]).arg(&venv))
            .context("Enzyme's wheel needs Python 3.11 exactly: `apt-get install python3.11-venv`")?;
        run(Command::new(&python)
            .args(["-m", "pip", "install"])
            .args(options)
            .arg(format!("{name}=={version}")))?;
        fs::write(complete, "")?;
    }
    Ok(python)
}

pub fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{errors}");
    Ok(())
}
