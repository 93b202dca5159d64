//! Turns a point of a log density into a row of draws.

use super::address::Address;
use super::density::Target;
use super::error::{ErrorKind, ModelError, Result};
use super::law::Law;
use super::layout::varying;
use super::run::{Callee, Handler, Lazy, Locate, Origin, Prefix, located};
use super::value::Value;
use rand::Rng;

impl Target<'_> {
    /// Adds the choices and records at `q` to `row`. `rng` is for the draws in records.
    pub fn expand(self, q: &[f64], row: &mut Vec<f64>, rng: &mut dyn Rng) -> Result<()> {
        let mut expansion =
            Expansion { entries: self.layout.entries.iter(), q, row, rng, prefix: Prefix::default() };
        self.program.run(&mut expansion)?;
        expansion.entries.next().map_or(Ok(()), |(missing, _)| Err(varying(missing)))
    }
}

struct Expansion<'a> {
    entries: std::slice::Iter<'a, (Address, usize)>,
    q: &'a [f64],
    row: &'a mut Vec<f64>,
    rng: &'a mut dyn Rng,
    prefix: Prefix,
}

impl Expansion<'_> {
    fn push(&mut self, at: Locate, value: &Value) -> Result<()> {
        let before = self.row.len();
        match value {
            Value::Vector(reals) => self.row.extend(reals),
            _ => _ = value.each_number(&mut Vec::new(), &mut |_, number| self.row.push(number)),
        }
        let is_expected = (self.entries.next()).is_some_and(|(address, len)| {
            self.prefix.leads_to(at, address) && *len == self.row.len() - before
        });
        if is_expected { Ok(()) } else { Err(varying(&located(&self.prefix.address, at))) }
    }
}

impl Handler for Expansion<'_> {
    fn sample(&mut self, _: u32, law: &dyn Law, at: Locate) -> Result<Value> {
        let own = self.q.split_off(..law.shape().freedom());
        let value = law.constrain(own.ok_or_else(|| varying(&located(&self.prefix.address, at)))?);
        self.push(at, &value).map(|()| value)
    }

    fn observe(&mut self, _: &dyn Law, _: Lazy<Value>, _: Locate) -> Result<()> {
        Ok(())
    }

    fn factor(&mut self, _: f64, _: Origin) -> Result<()> {
        Ok(())
    }

    fn is_satisfied(&self) -> bool {
        self.prefix.depth() == 1 && self.entries.len() == 0
    }

    fn wants_scores(&self) -> bool {
        false
    }

    fn record(&mut self, at: Locate, value: Lazy<Value>) -> Result<()> {
        self.push(at, &value())
    }

    fn seed(&mut self) -> u64 {
        self.rng.next_u64()
    }

    fn refuse(&mut self, at: Locate, predicate: &str) -> Result<()> {
        Err(ModelError::at(ErrorKind::InvalidParameter, &located(&self.prefix.address, at), predicate))
    }

    fn enter(&mut self, at: Locate, _: &Callee) -> Result<()> {
        self.prefix.enter(at);
        Ok(())
    }

    fn leave(&mut self, _: Lazy<Value>) {
        self.prefix.leave();
    }
}
