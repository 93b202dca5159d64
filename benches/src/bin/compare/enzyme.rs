//! Runs Enzyme's gradients, each in a process of its own. `enzyme/driver.cpp` is the other end.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::entry::{Answer, Entry};
use crate::toolchain::{Math, Toolchain};

/// The entry that ratios are taken to: Enzyme with its default flags and allocator.
pub const DEFAULT: &str = "Enzyme";

/// Enzyme allocates its tape on every call. This keeps glibc from handing the pages back between
/// calls, which spares Enzyme the page faults that a pooled tape never has.
const WARM_HEAP: &str = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184";

/// A problem's arguments, as `enzyme/problem.h` has them.
pub struct Input {
    pub sizes: Vec<usize>,
    pub parameters: Vec<f64>,
    pub constants: Vec<f64>,
}

/// The builds of one problem.
pub struct Programs {
    strict: PathBuf,
    fast: PathBuf,
}

impl Programs {
    pub fn build(toolchain: &Toolchain, problem: &str) -> Result<Self> {
        Ok(Self {
            strict: toolchain.build(problem, Math::Strict)?,
            fast: toolchain.build(problem, Math::Fast)?,
        })
    }

    /// Enzyme as it comes, and with each of the settings that can speed it up.
    pub fn entries(&self, input: &Input) -> Result<Vec<Entry<'static>>> {
        [
            (DEFAULT, &self.strict, ""),
            ("Enzyme, warm heap", &self.strict, WARM_HEAP),
            ("Enzyme, warm, fast-math", &self.fast, WARM_HEAP),
        ]
        .into_iter()
        .map(|(name, program, tunables)| {
            let failed = move || format!("{name} stopped answering");
            let mut driver = Driver::start(program, tunables)?;
            let answer = driver.answer(input).with_context(failed)?;
            let run = Box::new(move || driver.time().with_context(failed));
            Ok(Entry { name, answer: Some(answer), run })
        })
        .collect()
    }
}

struct Driver {
    process: Child,
    requests: BufWriter<ChildStdin>,
    replies: BufReader<ChildStdout>,
}

impl Driver {
    fn start(program: &Path, tunables: &str) -> Result<Self> {
        let mut process = Command::new(program)
            .env("GLIBC_TUNABLES", tunables)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {}", program.display()))?;
        let requests = BufWriter::new(process.stdin.take().expect("stdin is piped"));
        let replies = BufReader::new(process.stdout.take().expect("stdout is piped"));
        Ok(Self { process, requests, replies })
    }

    fn answer(&mut self, input: &Input) -> io::Result<Answer> {
        self.send_array(input.sizes.iter().map(|&size| size as u64))?;
        self.send_array(input.parameters.iter().map(|value| value.to_bits()))?;
        self.send_array(input.constants.iter().map(|value| value.to_bits()))?;
        Ok(Answer {
            value: f64::from_bits(self.receive()?),
            gradient: (0..input.parameters.len())
                .map(|_| self.receive().map(f64::from_bits))
                .collect::<io::Result<_>>()?,
            tape_bytes: self.receive()? as usize,
        })
    }

    /// The driver holds the clock, so the pipes are not part of the time.
    fn time(&mut self) -> io::Result<Duration> {
        self.send(0)?;
        self.receive().map(Duration::from_nanos)
    }

    fn send(&mut self, word: u64) -> io::Result<()> {
        self.requests.write_all(&word.to_ne_bytes())
    }

    fn send_array(&mut self, mut words: impl ExactSizeIterator<Item = u64>) -> io::Result<()> {
        self.send(words.len() as u64)?;
        words.try_for_each(|word| self.send(word))
    }

    fn receive(&mut self) -> io::Result<u64> {
        self.requests.flush()?;
        let mut word = [0; 8];
        self.replies.read_exact(&mut word)?;
        Ok(u64::from_ne_bytes(word))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // These fail only if the process is gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
