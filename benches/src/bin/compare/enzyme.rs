//! Runs Enzyme's derivatives, each in a process of its own. `enzyme/driver.cpp` is the other end.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::iter;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use pullback_benches::workload::Output;

use crate::arguments::Arguments;
use crate::cases::Problem;
use crate::entry::{Answer, Entry, Tool};
use crate::toolchain::{Math, Toolchain};

/// Enzyme allocates its tape on every call. This keeps glibc from handing the pages back between
/// calls, which spares Enzyme the page faults that a pooled tape never has.
const WARM_HEAP: &str = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184";

/// One way to build and run a problem.
struct Variant {
    name: String,
    math: Math,
    program: PathBuf,
    tunables: &'static str,
}

/// Enzyme as it comes, and with each of the settings and spellings that can speed it up.
pub struct Variants(Vec<Variant>);

impl Variants {
    pub fn build(toolchain: &Toolchain, problem: &Problem) -> Result<Self> {
        let mut variants = Vec::new();
        for spelling in iter::once(None).chain(problem.spellings.iter().copied().map(Some)) {
            for (math, settings) in [(Math::Strict, "warm"), (Math::Fast, "warm, fast-math")] {
                let program = toolchain.build(problem.name, spelling, math)?;
                if variants.is_empty() {
                    variants.push(Variant {
                        name: "Enzyme".into(),
                        math,
                        program: program.clone(),
                        tunables: "",
                    });
                }
                let spelling =
                    spelling.map_or(String::new(), |define| format!(", {}", define.to_lowercase()));
                let name = format!("Enzyme, {settings}{spelling}");
                variants.push(Variant { name, math, program, tunables: WARM_HEAP });
            }
        }
        Ok(Self(variants))
    }

    /// Starts every variant. Their answers will have the lengths of `like`'s.
    pub fn entries(&self, arguments: &Arguments, like: &Answer) -> Result<Vec<Entry<'static>>> {
        let start = |Variant { name, math, program, tunables }: &Variant| {
            let failure = format!("{name} stopped answering");
            let mut driver = Driver::start(program, tunables)?;
            let answer = driver.answer(arguments, like).with_context(|| failure.clone())?;
            let run = Box::new(move || driver.time().with_context(|| failure.clone()));
            Ok(Entry { name: name.clone(), tool: Tool::Enzyme(*math), answer, run })
        };
        self.0.iter().map(start).collect()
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

    fn answer(&mut self, arguments: &Arguments, like: &Answer) -> io::Result<Answer> {
        self.send_array(arguments.integers.iter().map(|&integer| integer as u64))?;
        self.send_array(arguments.parameters.iter().map(|value| value.to_bits()))?;
        self.send_array(arguments.constants.iter().map(|value| value.to_bits()))?;
        let lengths = [like.objective.len(), like.derivative.numbers.len(), like.derivative.indices.len()];
        lengths.iter().try_for_each(|&length| self.send(length as u64))?;
        Ok(Answer {
            objective: self.receive_array(lengths[0], f64::from_bits)?,
            derivative: Output {
                numbers: self.receive_array(lengths[1], f64::from_bits)?,
                indices: self.receive_array(lengths[2], |word| word as usize)?,
                value: None,
            },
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

    fn receive_array<T>(&mut self, length: usize, decode: fn(u64) -> T) -> io::Result<Vec<T>> {
        (0..length).map(|_| self.receive().map(decode)).collect()
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // These fail only if the process is gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
