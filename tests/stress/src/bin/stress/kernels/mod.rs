//! A made-up sparse kernel, as the choices that lead to it.

mod writer;

use crate::campaign::{Build, Shrinker, Subject};
use anyhow::Result;
use pullback_stress::Precision;
use writer::{Texts, Writer};

/// Enough for the largest kernels. Any further choice is the first of its options.
const CHOICES: usize = 300;

#[derive(Clone)]
pub struct Kernel {
    seed: u64,
    choices: Vec<u8>,
}

impl Kernel {
    fn texts(&self) -> Texts {
        Writer::new(&self.choices).texts()
    }
}

impl Subject for Kernel {
    const COMMAND: &str = "kernels";

    fn new(seed: u64, _: Build) -> Self {
        let mut choices = vec![0; CHOICES];
        fastrand::Rng::with_seed(seed).fill(&mut choices);
        Self { seed, choices }
    }

    fn seed(&self) -> u64 {
        self.seed
    }

    fn listing(&self) -> syn::Result<String> {
        Ok(prettyplease::unparse(&syn::parse_file(&self.texts().kernel)?))
    }

    fn source(&self) -> syn::Result<String> {
        let Texts { written, case, .. } = self.texts();
        Ok(format!("use pullback_stress::kernels::*;\n{}\n{written}\n{case}", self.listing()?))
    }

    fn oracle(&self) -> syn::Result<String> {
        let dense = crate::oracle::on_duals(&self.texts().dense, Precision::Double)?;
        Ok(format!("use pullback_stress::Dual;\n{dense}"))
    }

    /// Drops runs of choices, or makes them the first, wherever that gives a shorter kernel.
    fn shrink(shrinker: &mut Shrinker<Self>) -> Result<()> {
        for len in [16, 8, 4, 2, 1] {
            for start in 0..CHOICES - len {
                for zeros in [0, len] {
                    let mut other = shrinker.subject.clone();
                    other.choices.splice(start..start + len, vec![0; zeros]);
                    other.choices.resize(CHOICES, 0);
                    if other.texts().kernel.len() < shrinker.subject.texts().kernel.len() {
                        shrinker.attempt(other)?;
                    }
                }
            }
        }
        Ok(())
    }
}
