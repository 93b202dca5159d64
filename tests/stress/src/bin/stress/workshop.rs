//! Builds a batch of made-up code as one program, and runs each piece in a process of its own.
//!
//! The oracles are a crate apart, which is never optimised. An error there is the generator's.

use crate::campaign::{Build, Subject};
use crate::toolchain::{Diagnostic, Toolchain, errors};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};

#[derive(Clone)]
pub enum Finding {
    /// Its derivatives agree with the oracle's at this many points.
    Right(usize),
    /// The compiler refuses it as it should, and may.
    Refused(String),
    Fault(String),
}

type Findings = BTreeMap<String, Finding>;

/// A folder that one thread builds in.
pub struct Workshop<'a> {
    pub toolchain: &'a Toolchain,
    pub folder: &'a Path,
    pub build: Build,
}

impl Workshop<'_> {
    /// A finding for each, in their order.
    pub fn judge<S: Subject>(&self, subjects: &[S]) -> Result<Vec<Finding>> {
        let oracles = self.folder.join("oracles");
        std::fs::create_dir_all(&oracles)?;
        let or_error = |text: syn::Result<String>| {
            text.unwrap_or_else(|error| format!("compile_error!({:?});", error.to_string()))
        };
        for subject in subjects {
            let name = subject.name();
            let source = format!("use oracles::{name} as oracle;\n{}", or_error(subject.source()));
            std::fs::write(self.folder.join(&name).with_extension("rs"), source)?;
            std::fs::write(oracles.join(&name).with_extension("rs"), or_error(subject.oracle()))?;
        }
        let mut findings = Findings::new();
        self.settle(&Vec::from_iter(subjects), &mut findings)?;
        std::fs::remove_dir_all(self.folder)?;
        Ok(subjects.iter().map(|subject| findings[&subject.name()].clone()).collect())
    }

    /// Gives each a finding. Those that do not compile are left out, until the others do.
    fn settle<S: Subject>(&self, subjects: &[&S], findings: &mut Findings) -> Result<()> {
        let mut left = subjects.to_vec();
        let mut has_oracles = false;
        while !left.is_empty() {
            let names: Vec<_> = left.iter().map(|subject| subject.name()).collect();
            let output = if has_oracles { self.compile(&names)? } else { self.compile_oracles(&names)? };
            if output.status.success() && has_oracles {
                for name in names {
                    findings.insert(name.clone(), self.run(&name)?);
                }
                break;
            }
            if output.status.success() {
                has_oracles = true;
                continue;
            }
            let errors: Vec<_> = errors(&output).collect();
            for subject in &left {
                findings.extend(blame(*subject, &errors, has_oracles).map(|found| (subject.name(), found)));
            }
            left.retain(|subject| !findings.contains_key(&subject.name()));
            match names.as_slice() {
                _ if left.len() < names.len() => {}
                [name] => {
                    let said = String::from_utf8_lossy(&output.stderr);
                    findings.insert(name.clone(), Finding::Fault(format!("does not compile: {said}")));
                    break;
                }
                // No error points into one of them, so halving has to find it.
                _ => {
                    return left
                        .chunks(left.len().div_ceil(2))
                        .try_for_each(|half| self.settle(half, findings));
                }
            }
        }
        Ok(())
    }

    fn compile_oracles(&self, names: &[String]) -> Result<Output> {
        let root = format!("{LINTS} {}", each(names, "pub mod @; "));
        let mut rustc = self.toolchain.rustc(&self.folder.join("oracles"), &root)?;
        rustc.args(["--crate-type=lib", "--crate-name=oracles", "-Ccodegen-units=1", "-Cembed-bitcode=no"]);
        Ok(rustc.args(Build::Debug.flags()).output()?)
    }

    fn compile(&self, names: &[String]) -> Result<Output> {
        let main = format!(
            "{LINTS} {}\nfn main() -> std::process::ExitCode {{ pullback_stress::main(&[{}]) }}",
            each(names, "mod @; "),
            each(names, "(\"@\", @::judge), ")
        );
        let mut rustc = self.toolchain.rustc(self.folder, &main)?;
        rustc.args(["--extern=oracles=oracles/liboracles.rlib", "-Ccodegen-units=1", "-Cstrip=symbols"]);
        // rustc is a tenth faster on huge pages.
        rustc.env("MALLOC_CONF", "thp:always,metadata_thp:always");
        Ok(rustc.args(self.build.flags()).output()?)
    }

    fn run(&self, name: &str) -> Result<Finding> {
        let output = Command::new(self.folder.join("main")).arg(name).output()?;
        let said = String::from_utf8([output.stdout, output.stderr].concat())?;
        Ok(match said.trim() {
            said if output.status.success() => Finding::Right(said.parse()?),
            "" => Finding::Fault(output.status.to_string()),
            said => Finding::Fault(said.into()),
        })
    }
}

/// ndarray's `s!` allows `unsafe` for itself, so it cannot be forbidden.
const LINTS: &str = "#![deny(unsafe_code)] #![allow(warnings, unconditional_panic)]";

fn each(names: &[String], text: &str) -> String {
    names.iter().map(|name| text.replace('@', name)).collect()
}

/// What the errors of its batch say about `subject`, if any is its own.
fn blame(subject: &impl Subject, errors: &[Diagnostic], has_oracle: bool) -> Option<Finding> {
    let name = subject.name();
    let own: Vec<_> = errors.iter().filter(|error| error.modules.contains(&name)).collect();
    let Diagnostic { code, rendered, .. } = own.first()?;
    Some(match own.iter().find(|error| error.is_refusal()) {
        _ if !has_oracle => Finding::Fault(format!("does not compile on dual numbers {code}: {rendered}")),
        Some(refusal) if subject.may_be_refused() => Finding::Refused(refusal.message.clone()),
        _ => Finding::Fault(format!("does not compile {code}: {rendered}")),
    })
}
