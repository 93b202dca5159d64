//! A made-up sparse kernel, as the choices that lead to it.

mod writer;

use crate::campaign::{Build, Shrinker, Subject};
use anyhow::Result;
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
    fn new(seed: u64, _: Build) -> Self {
        let mut choices = vec![0; CHOICES];
        fastrand::Rng::with_seed(seed).fill(&mut choices);
        Self { seed, choices }
    }

    fn name(&self) -> String {
        format!("k{}", self.seed)
    }

    fn listing(&self) -> syn::Result<String> {
        Ok(prettyplease::unparse(&syn::parse_file(&self.texts().kernel)?))
    }

    fn source(&self) -> syn::Result<String> {
        let Texts { written, dense, case, .. } = self.texts();
        let (kernel, oracle) = (self.listing()?, crate::oracle::on_duals(&dense)?);
        Ok(format!(
            "use pullback_stress::kernels::*;\n{kernel}\n{written}\n{case}\nmod oracle {{ use pullback_stress::Dual;\n{oracle} }}"
        ))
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
