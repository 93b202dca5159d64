//! Runs a peer's derivative in a process of its own. `enzyme/driver.cpp` describes the protocol.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use pullback_benches::workload::Output;

use crate::arguments::Arguments;
use crate::entry::{Answer, Entry, Tool};

/// One way to build and run a problem.
pub struct Variant {
    pub name: String,
    pub tool: Tool,
    pub command: Command,
}

impl Variant {
    /// Its answer will have the lengths of `like`'s.
    pub fn start(&mut self, arguments: &Arguments, like: &Answer) -> Result<Entry<'static>> {
        let failure = format!("{} stopped answering", self.name);
        let mut driver = Driver::start(&mut self.command)?;
        let answer = driver.answer(arguments, like).with_context(|| failure.clone())?;
        let run = Box::new(move || driver.time().with_context(|| failure.clone()));
        Ok(Entry { name: self.name.clone(), tool: self.tool, answer, run })
    }
}

struct Driver {
    process: Child,
    requests: BufWriter<ChildStdin>,
    replies: BufReader<ChildStdout>,
}

impl Driver {
    fn start(command: &mut Command) -> Result<Self> {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {command:?}"))?;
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
