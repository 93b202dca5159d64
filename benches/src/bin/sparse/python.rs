//! The peers that `benches/sparse/peers.py` runs. `PYTHON` names an interpreter that has SciPy.

use crate::{Entrant, WIDTH};
use anyhow::{Context, Result};
use pullback::sparse::{Csr, write_matrix_market};
use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

pub struct Peers {
    /// Each is `kernel:peer`.
    offered: String,
    process: RefCell<(Child, BufReader<ChildStdout>)>,
}

impl Peers {
    pub fn start(a: &Csr<f64>) -> Result<Self> {
        let file = std::env::temp_dir().join(format!("pullback-sparse-{}.mtx", std::process::id()));
        write_matrix_market(&file, a)?;
        let mut child = Command::new(std::env::var_os("PYTHON").unwrap_or_else(|| "python3".into()))
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/sparse/peers.py"))
            .args([file.as_os_str(), WIDTH.to_string().as_ref()])
            .env("OPENBLAS_NUM_THREADS", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start Python; set PYTHON")?;
        let (mut answers, mut offered) =
            (BufReader::new(child.stdout.take().context("it has a pipe")?), String::new());
        answers.read_line(&mut offered)?;
        std::fs::remove_file(file)?;
        anyhow::ensure!(!offered.is_empty(), "the Python peers did not start; is SciPy installed?");
        Ok(Self { offered, process: RefCell::new((child, answers)) })
    }

    fn run(&self, kernel: &str, peer: &str) -> Result<(Duration, f64)> {
        let ((child, answers), mut answer) = (&mut *self.process.borrow_mut(), String::new());
        writeln!(child.stdin.as_mut().context("it has a pipe")?, "{kernel} {peer}")?;
        answers.read_line(&mut answer)?;
        let (seconds, figure) =
            answer.trim().split_once(' ').with_context(|| format!("{peer} failed on {kernel}"))?;
        Ok((Duration::from_secs_f64(seconds.parse()?), figure.parse()?))
    }

    pub fn entrants<'a>(&'a self, kernel: &'a str) -> Result<Vec<Entrant<'a>>> {
        let entrant = |peer: &'a str| {
            let run = Box::new(move || Ok(self.run(kernel, peer)?.0));
            Ok(Entrant { name: peer.into(), figure: self.run(kernel, peer)?.1, run })
        };
        self.offered
            .split_whitespace()
            .filter_map(|it| it.strip_prefix(kernel)?.strip_prefix(':'))
            .map(entrant)
            .collect()
    }
}

impl Drop for Peers {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        let _ = self.process.get_mut().0.wait();
    }
}
