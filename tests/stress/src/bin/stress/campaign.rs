//! Builds made-up code, many pieces to a crate, runs each in a process of its own, and shrinks what fails.

use crate::toolchain::{Toolchain, errors};
use anyhow::{Result, ensure};
use pullback_stress::Verdict;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

/// How many share a crate. Their seeds start at a multiple of it, and have one build.
const BATCH: u64 = 10;

/// Something made up.
pub trait Subject: Clone + Send {
    fn new(seed: u64, build: Build) -> Self;

    fn name(&self) -> String;

    /// The part with the attributes, as a user would have written it.
    fn listing(&self) -> syn::Result<String>;

    /// A module with a function `judge`.
    fn source(&self) -> syn::Result<String>;

    fn shrink(shrinker: &mut Shrinker<Self>) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Build {
    Debug,
    /// The vector code of a release build, without the time that optimising it takes.
    Vector,
    Release,
}

impl Build {
    fn named(name: &str) -> Result<Self, &'static str> {
        match name {
            "debug" => Ok(Self::Debug),
            "vector" => Ok(Self::Vector),
            "release" => Ok(Self::Release),
            _ => Err("a build is `debug`, `vector` or `release`"),
        }
    }

    fn of_batch(number: u64) -> Self {
        match number % 20 {
            2 => Self::Release,
            1 | 5 | 8 | 11 | 15 | 18 => Self::Vector,
            _ => Self::Debug,
        }
    }

    /// LLVM's only pass without optimisation is the forced inlining, which would take a third of the time.
    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Debug => &["-Cno-prepopulate-passes"],
            Self::Vector => &["-Cno-prepopulate-passes", "-Cdebug-assertions=off"],
            Self::Release => &["-Copt-level=3"],
        }
    }
}

pub struct Campaign {
    from: u64,
    count: u64,
    build: Option<Build>,
    jobs: usize,
    shrink: usize,
    print: bool,
}

impl Campaign {
    pub fn read(mut arguments: pico_args::Arguments) -> Result<Self> {
        let campaign = Self {
            from: arguments.opt_value_from_str("--from")?.unwrap_or(0),
            count: arguments.opt_value_from_str("--count")?.unwrap_or(100),
            build: arguments.opt_value_from_fn("--build", Build::named)?,
            jobs: arguments.opt_value_from_str("--jobs")?.unwrap_or(1),
            shrink: arguments.opt_value_from_str("--shrink")?.unwrap_or(1),
            print: arguments.contains("--print"),
        };
        ensure!(arguments.finish().is_empty(), crate::USAGE);
        Ok(campaign)
    }

    fn batches<S: Subject>(&self) -> impl Iterator<Item = (Vec<S>, Build)> + Send {
        let end = self.from + self.count;
        (self.from / BATCH..end.div_ceil(BATCH)).map(move |number| {
            let build = self.build.unwrap_or(Build::of_batch(number));
            let seeds = (number * BATCH).max(self.from)..((number + 1) * BATCH).min(end);
            (seeds.map(|seed| S::new(seed, build)).collect(), build)
        })
    }

    pub fn run<S: Subject>(&self, toolchain: impl Fn() -> Result<Toolchain>) -> Result<()> {
        if self.print {
            for subject in self.batches::<S>().flat_map(|(subjects, _)| subjects) {
                println!("// {}\n{}", subject.name(), subject.listing()?);
            }
            return Ok(());
        }
        let (toolchain, batches) = (&toolchain()?, Mutex::new(self.batches::<S>()));
        let work = |job: usize| -> Result<Vec<(S, Build, Verdict)>> {
            let (folder, mut judged) = (toolchain.scratch.join(job.to_string()), Vec::new());
            for (subjects, build) in std::iter::from_fn(|| batches.lock().expect("no worker panics").next()) {
                let verdicts = Workshop { toolchain, folder: &folder, build }.judge(&subjects)?;
                for (subject, verdict) in subjects.into_iter().zip(verdicts) {
                    if let Err(fault) = &verdict {
                        println!("FAIL {} in {build:?}: {fault}", subject.name());
                    }
                    judged.push((subject, build, verdict));
                }
            }
            Ok(judged)
        };
        let judged = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..self.jobs).map(|job| scope.spawn(move || work(job))).collect();
            workers
                .into_iter()
                .map(|worker| worker.join().expect("no worker panics"))
                .collect::<Result<Vec<_>>>()
        })?;

        let (mut builds, mut points, mut singular, mut failures) =
            (BTreeMap::<_, usize>::new(), 0, 0, Vec::new());
        for (subject, build, verdict) in judged.concat() {
            *builds.entry(build).or_default() += 1;
            match verdict {
                Ok(0) => singular += 1,
                Ok(compared) => points += compared,
                Err(fault) => failures.push((subject, build, fault)),
            }
        }
        println!("{builds:?}: derivatives agree at {points} points; {singular} have none that is finite");
        for (subject, build, fault) in failures.iter().take(self.shrink).cloned() {
            let workshop = Workshop { toolchain, folder: &toolchain.scratch.join("0"), build };
            let mut shrinker = Shrinker { subject, fault, workshop };
            S::shrink(&mut shrinker)?;
            println!(
                "{} shrinks to\n{}{}\n",
                shrinker.subject.name(),
                shrinker.subject.listing()?,
                shrinker.fault
            );
        }
        ensure!(failures.is_empty(), "{} failed", failures.len());
        Ok(())
    }
}

/// A folder that one thread builds in.
struct Workshop<'a> {
    toolchain: &'a Toolchain,
    folder: &'a Path,
    build: Build,
}

impl Workshop<'_> {
    fn file(&self, subject: &impl Subject) -> PathBuf {
        self.folder.join(subject.name() + ".rs")
    }

    fn judge<S: Subject>(&self, subjects: &[S]) -> Result<Vec<Verdict>> {
        std::fs::create_dir_all(self.folder)?;
        let mut faults = BTreeMap::new();
        for subject in subjects {
            let source =
                subject.source().unwrap_or_else(|error| format!("compile_error!({:?});", error.to_string()));
            std::fs::write(self.file(subject), source)?;
        }
        loop {
            let names: Vec<_> =
                subjects.iter().map(S::name).filter(|name| !faults.contains_key(name)).collect();
            match self.compile(&names)? {
                errors if errors.is_empty() => break,
                errors => faults.extend(errors),
            }
        }
        let verdict = |subject: &S| {
            std::fs::remove_file(self.file(subject))?;
            if let Some(fault) = faults.remove(&subject.name()) {
                return Ok(Err(fault));
            }
            let output = Command::new(self.folder.join("main")).arg(subject.name()).output()?;
            let said = String::from_utf8([output.stdout, output.stderr].concat())?;
            Ok(if output.status.success() { Ok(said.trim().parse()?) } else { Err(said.trim().into()) })
        };
        subjects.iter().map(verdict).collect()
    }

    /// The first error of each module that has one.
    fn compile(&self, names: &[String]) -> Result<BTreeMap<String, String>> {
        let mut faults = BTreeMap::new();
        if names.is_empty() {
            return Ok(faults);
        }
        let each = |text: &str| names.iter().map(|name| text.replace('@', name)).collect::<String>();
        let main = format!(
            "#![forbid(unsafe_code)] #![allow(warnings, unconditional_panic)] {}\n\
             fn main() -> std::process::ExitCode {{ pullback_stress::main(&[{}]) }}",
            each("mod @; "),
            each("(\"@\", @::judge), ")
        );
        let mut rustc = self.toolchain.rustc(self.folder, &main)?;
        let output =
            rustc.args(["-Ccodegen-units=1", "-Cstrip=symbols"]).args(self.build.flags()).output()?;
        for error in errors(&output) {
            if let Some(name) = error.modules.iter().find(|module| names.contains(module)) {
                faults
                    .entry(name.clone())
                    .or_insert(format!("does not compile {}: {}", error.code, error.rendered));
            }
        }
        if !output.status.success() && faults.is_empty() {
            let said = format!("does not compile in its batch: {}", String::from_utf8_lossy(&output.stderr));
            faults.extend(names.iter().map(|name| (name.clone(), said.clone())));
        }
        Ok(faults)
    }
}

/// Cuts something down for as long as it fails in the same way.
pub struct Shrinker<'a, S> {
    pub subject: S,
    pub fault: String,
    workshop: Workshop<'a>,
}

/// What has to stay the same: a compile error's code, or the entry point and how it is wrong.
fn kind(fault: &str) -> Vec<&str> {
    fault.split(':').take(if fault.starts_with("does not") { 1 } else { 2 }).collect()
}

impl<S: Subject> Shrinker<'_, S> {
    /// Keeps `smaller` if the fault is still there, and says whether it did.
    pub fn attempt(&mut self, smaller: S) -> Result<bool> {
        let fault = self.workshop.judge(std::slice::from_ref(&smaller))?.remove(0).err();
        let Some(fault) = fault.filter(|fault| kind(fault) == kind(&self.fault)) else { return Ok(false) };
        (self.subject, self.fault) = (smaller, fault);
        Ok(true)
    }
}
