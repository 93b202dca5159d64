//! Makes up code from a range of seeds, has it judged in batches, reports, and shrinks what fails.

use crate::toolchain::Toolchain;
use crate::workshop::{Finding, Workshop};
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

/// How many share a crate at most, and with it one link and one copy of each generic function.
const BATCH: usize = 50;

/// Something made up.
pub trait Subject: Clone + Send {
    /// The command that makes these.
    const COMMAND: &str;

    fn new(seed: u64, build: Build) -> Self;

    fn seed(&self) -> u64;

    fn name(&self) -> String {
        format!("{}{}", &Self::COMMAND[..1], self.seed())
    }

    /// What it is mainly about.
    fn theme(&self) -> &'static str {
        Self::COMMAND
    }

    /// Those of one family share batches, since they need the same generic functions, or the same second try.
    fn family(&self) -> &'static str {
        ""
    }

    /// Whether a refusal is as good as the right derivative.
    fn may_be_refused(&self) -> bool {
        false
    }

    /// The part with the attributes, as a user would have written it.
    fn listing(&self) -> syn::Result<String>;

    /// A module with a function `judge`, which sees the module `oracle`.
    fn source(&self) -> syn::Result<String>;

    fn oracle(&self) -> syn::Result<String>;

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
    const ALL: [Self; 3] = [Self::Debug, Self::Vector, Self::Release];

    fn name(self) -> &'static str {
        match self {
            Self::Debug => "debug",
            Self::Vector => "vector",
            Self::Release => "release",
        }
    }

    fn list(names: &str) -> Result<Vec<Self>, &'static str> {
        let named = |name| Self::ALL.into_iter().find(|build| build.name() == name);
        names.split(',').map(named).collect::<Option<_>>().ok_or("a build is `debug`, `vector` or `release`")
    }

    /// LLVM's only pass without optimisation is the forced inlining, which would take a third of the time.
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Debug => &["-Cno-prepopulate-passes"],
            Self::Vector => &["-Cno-prepopulate-passes", "-Cdebug-assertions=off"],
            Self::Release => &["-Copt-level=3"],
        }
    }
}

pub struct Campaign {
    profile: String,
    seeds: Range<u64>,
    /// The seeds take them in turn.
    builds: Vec<Build>,
    theme: Option<String>,
    jobs: usize,
    shrink: usize,
    print: bool,
}

struct Judged<S> {
    subject: S,
    build: Build,
    finding: Finding,
}

impl Campaign {
    pub fn read(mut arguments: pico_args::Arguments, profile: String) -> Result<Self> {
        let from = match arguments.contains("--fresh") {
            true => fastrand::u64(..1_000_000_000_000),
            false => arguments.opt_value_from_str("--from")?.unwrap_or(0),
        };
        let campaign = Self {
            profile,
            seeds: from..from + arguments.opt_value_from_str("--count")?.unwrap_or(100),
            builds: arguments.opt_value_from_fn("--build", Build::list)?.unwrap_or(Build::ALL.into()),
            theme: arguments.opt_value_from_str("--theme")?,
            jobs: arguments.opt_value_from_str("--jobs")?.unwrap_or(1),
            shrink: arguments.opt_value_from_str("--shrink")?.unwrap_or(1),
            print: arguments.contains("--print"),
        };
        ensure!(arguments.finish().is_empty(), crate::USAGE);
        Ok(campaign)
    }

    /// The command that judges these seeds again.
    fn command<S: Subject>(&self, seeds: &Range<u64>, builds: &[Build]) -> String {
        let builds: Vec<_> = builds.iter().map(|build| build.name()).collect();
        format!(
            "cargo run --profile {0} -p pullback-stress -- {1} --profile {0} --from {2} --count {3} --build {4}",
            self.profile,
            S::COMMAND,
            seeds.start,
            seeds.end - seeds.start,
            builds.join(",")
        )
    }

    fn subjects<S: Subject>(&self) -> impl Iterator<Item = (S, Build)> {
        let made = self.seeds.clone().map(|seed| {
            let build = self.builds[(seed % self.builds.len() as u64) as usize];
            (S::new(seed, build), build)
        });
        made.filter(|(subject, _)| self.theme.as_ref().is_none_or(|theme| theme == subject.theme()))
    }

    fn batches<S: Subject>(&self) -> Vec<(Vec<S>, Build)> {
        let mut groups = BTreeMap::<_, Vec<S>>::new();
        for (subject, build) in self.subjects::<S>() {
            groups.entry((build, subject.family())).or_default().push(subject);
        }
        let mut batches = Vec::new();
        for ((build, _), group) in groups {
            let size = group.len().div_ceil(group.len().div_ceil(BATCH));
            batches.extend(group.chunks(size).map(|batch| (batch.to_vec(), build)));
        }
        // So a run that is stopped early has tried some of each kind.
        batches.sort_by_key(|(batch, _)| batch[0].seed());
        batches
    }

    pub fn run<S: Subject>(&self) -> Result<()> {
        if self.print {
            for (subject, _) in self.subjects::<S>() {
                println!("// {}, on {}\n{}", subject.name(), subject.theme(), subject.listing()?);
            }
            return Ok(());
        }
        let Range { start, end } = self.seeds;
        let theme = self.theme.as_ref().map(|theme| format!(" --theme {theme}")).unwrap_or_default();
        println!("seeds {start}..{end}: {}{theme}", self.command::<S>(&self.seeds, &self.builds));
        let toolchain = &Toolchain::new(&self.profile)?;
        let mut judged = self.judge_all::<S>(toolchain)?;
        judged.sort_by_key(|it| it.subject.seed());
        summarise(&judged);

        let failures: Vec<_> = judged
            .into_iter()
            .filter_map(|Judged { subject, build, finding }| match finding {
                Finding::Fault(fault) => Some((subject, build, fault)),
                Finding::Right(_) | Finding::Refused(_) => None,
            })
            .collect();
        for (subject, build, fault) in failures.iter().take(self.shrink).cloned() {
            let workshop = Workshop { toolchain, folder: &toolchain.scratch.join("0"), build };
            let mut shrinker = Shrinker { subject, fault, workshop };
            S::shrink(&mut shrinker)?;
            let Shrinker { subject, fault, .. } = shrinker;
            println!("{} shrinks to\n{}{fault}\n", subject.name(), subject.listing()?);
        }
        let seeds: Vec<_> = failures.iter().map(|(subject, ..)| subject.seed()).collect();
        ensure!(seeds.is_empty(), "{} failed, with the seeds {seeds:?}", seeds.len());
        Ok(())
    }

    fn judge_all<S: Subject>(&self, toolchain: &Toolchain) -> Result<Vec<Judged<S>>> {
        let batches = Mutex::new(self.batches::<S>().into_iter());
        let judged = Mutex::new(Vec::new());
        let work = |job: usize| -> Result<()> {
            let folder = &toolchain.scratch.join(job.to_string());
            for (subjects, build) in std::iter::from_fn(|| batches.lock().expect("no worker panics").next()) {
                let findings = Workshop { toolchain, folder, build }.judge(&subjects)?;
                let mut judged = judged.lock().expect("no worker panics");
                for (subject, finding) in subjects.into_iter().zip(findings) {
                    self.announce(judged.push_mut(Judged { subject, build, finding }));
                }
                eprintln!("{} judged", judged.len());
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..self.jobs).map(|job| scope.spawn(move || work(job))).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panics"))
        })?;
        Ok(judged.into_inner().expect("no worker panics"))
    }

    fn announce<S: Subject>(&self, Judged { subject, build, finding }: &Judged<S>) {
        let which = format!("{}, on {}, in {}", subject.name(), subject.theme(), build.name());
        match finding {
            Finding::Right(_) => {}
            Finding::Refused(message) => println!("refused {which}: {message}"),
            Finding::Fault(fault) => {
                let command = self.command::<S>(&(subject.seed()..subject.seed() + 1), &[*build]);
                println!("FAIL {which}: {}\n    repeat it: {command}", fault.trim_end());
            }
        }
    }
}

#[derive(Default)]
struct Tally {
    right: usize,
    /// Those with no point at which the derivative could be compared.
    singular: usize,
    refused: usize,
    failed: usize,
    points: usize,
}

fn summarise<S: Subject>(judged: &[Judged<S>]) {
    println!("{:<12} {:>8} {:>8} {:>8} {:>8} {:>8}", "", "right", "singular", "refused", "failed", "points");
    let groupings: [fn(&Judged<S>) -> &'static str; 2] = [|it| it.subject.theme(), |it| it.build.name()];
    for group_of in groupings {
        let mut tallies = BTreeMap::<_, Tally>::new();
        for it in judged {
            let tally = tallies.entry(group_of(it)).or_default();
            match it.finding {
                Finding::Right(0) => tally.singular += 1,
                Finding::Right(points) => {
                    tally.right += 1;
                    tally.points += points;
                }
                Finding::Refused(_) => tally.refused += 1,
                Finding::Fault(_) => tally.failed += 1,
            }
        }
        for (group, Tally { right, singular, refused, failed, points }) in tallies {
            println!("{group:<12} {right:>8} {singular:>8} {refused:>8} {failed:>8} {points:>8}");
        }
        println!();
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
        match self.workshop.judge(std::slice::from_ref(&smaller))?.remove(0) {
            Finding::Fault(fault) if kind(&fault) == kind(&self.fault) => {
                self.subject = smaller;
                self.fault = fault;
                Ok(true)
            }
            _ => Ok(false),
        }
    }
}
