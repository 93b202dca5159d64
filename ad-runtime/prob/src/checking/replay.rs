//! Runs a model at each of some draws, to predict its observations or to score them.
//!
//! The first run makes a *plan*: the sites in their order, and the columns that each reads. Later runs only check
//! that they follow it, so they build no addresses.

use crate::address::{Address, Key};
use crate::cursor::Reading;
use crate::draws::{Chain, Draws};
use crate::error::{ErrorKind, ModelError, Result, failure};
use crate::law::Law;
use crate::layout::{element, varying};
use crate::model::until_accepted;
use crate::run::{
    Callee, Handler, Lazy, Locate, Origin, Prefix, bad_factor, check_parameters, located, not_drawable,
    repeated, scored, unweighable,
};
use crate::trace::wrong_type;
use crate::value::Value;
use rand::Rng;
use std::collections::HashSet;

/// Runs a model of any type.
pub type Runner<'a> = &'a dyn Fn(&mut dyn Handler) -> Result<()>;

struct Site {
    address: Address,
    /// For a choice, the column of each of its numbers, if the draws have one.
    sources: Vec<Option<usize>>,
    /// How many numbers it adds to a row.
    width: usize,
}

#[derive(Default)]
struct Plan {
    sites: Vec<Site>,
    columns: Vec<Address>,
    is_complete: bool,
}

struct Replay<'a> {
    /// Without any, every choice is drawn.
    draws: Option<&'a Draws>,
    source: &'a [f64],
    /// With one it predicts, and without one it scores.
    rng: Option<&'a mut dyn Rng>,
    plan: &'a mut Plan,
    at: usize,
    row: Vec<f64>,
    prefix: Prefix,
    has_drawn_a_choice: bool,
}

/// Whether two addresses differ in their indices at most.
fn are_siblings(a: &Address, b: &Address) -> bool {
    let are_alike = |pair: (&Key, &Key)| matches!(pair, (Key::Index(_), Key::Index(_))) || pair.0 == pair.1;
    a.0.len() == b.0.len() && a.0.iter().zip(&b.0).all(are_alike)
}

impl Replay<'_> {
    /// The position in the plan of the site at `at`.
    fn site(&mut self, at: Locate) -> Result<usize> {
        if !self.plan.is_complete {
            self.plan.sites.push(Site {
                address: located(&self.prefix.address, at),
                sources: Vec::new(),
                width: 0,
            });
        } else if !self.plan.sites.get(self.at).is_some_and(|site| self.prefix.leads_to(at, &site.address)) {
            return Err(varying(&located(&self.prefix.address, at)));
        }
        self.at += 1;
        Ok(self.at - 1)
    }

    fn keep(&mut self, site: usize, value: &Value) -> Result<()> {
        let Plan { sites, columns, is_complete } = &mut *self.plan;
        let site = &mut sites[site];
        let before = self.row.len();
        let is_numeric = value.each_number(&mut Vec::new(), &mut |path, number| {
            self.row.push(number);
            columns.extend((!*is_complete).then(|| element(&site.address, path)));
        });
        let width = self.row.len() - before;
        if !is_numeric {
            return Err(wrong_type(&site.address, "made of numbers, to have a place among draws", value));
        }
        if std::mem::replace(&mut site.width, width) != width && *is_complete {
            return Err(varying(&site.address));
        }
        Ok(())
    }

    /// The columns of a choice. One that the draws lack is drawn afresh, if they have another like it: it is of a
    /// new group, and not misspelt.
    fn sources(&self, law: &dyn Law, address: &Address) -> Result<Vec<Option<usize>>> {
        let origin = law.origin();
        let mut elements = Vec::new();
        origin.each_number(&mut Vec::new(), &mut |path, _| elements.push(element(address, path)));
        let Some(draws) = self.draws else { return Ok(vec![None; elements.len()]) };
        let sources: Vec<_> = elements.iter().map(|element| draws.position(element)).collect();
        let beyond = law.shape().side().map_or_else(|| vec![elements.len()], |side| vec![side, 0]);
        let is_longer_there = draws.position(&element(address, &beyond)).is_some();
        let is_whole =
            sources.iter().all(|source| source.is_some() == sources[0].is_some()) && !is_longer_there;
        if !is_whole && law.by_element(&origin).is_none() {
            return Err(ModelError::at(
                ErrorKind::WrongType,
                address,
                "has another size than it has in the draws",
            ));
        }
        let Some((missing, _)) = elements.iter().zip(&sources).find(|(_, source)| source.is_none()) else {
            return Ok(sources);
        };
        if self.rng.is_none() || !draws.addresses().iter().any(|known| are_siblings(known, missing)) {
            return Err(ModelError::at(
                ErrorKind::MissingChoice,
                missing,
                "is sampled, but is not among the draws",
            ));
        }
        Ok(sources)
    }

    fn draw(&mut self, law: &dyn Law, site: usize) -> Result<Value> {
        let address = &self.plan.sites[site].address;
        check_parameters(law, address)?;
        self.rng.as_deref_mut().and_then(|rng| law.draw(rng)).ok_or_else(|| not_drawable(address))
    }
}

impl Handler for Replay<'_> {
    fn sample(&mut self, _: u32, law: &dyn Law, at: Locate) -> Result<Value> {
        let site = self.site(at)?;
        if !self.plan.is_complete {
            self.plan.sites[site].sources = self.sources(law, &self.plan.sites[site].address)?;
        }
        let is_new = self.plan.sites[site].sources.contains(&None);
        let mut numbers = if is_new { self.draw(law, site)?.numbers() } else { vec![0.0; law.shape().len()] };
        let Site { address, sources, .. } = &self.plan.sites[site];
        if sources.len() != numbers.len() {
            return Err(varying(address));
        }
        for (number, source) in numbers.iter_mut().zip(sources) {
            *number = source.map_or(*number, |column| self.source[column]);
        }
        let value = law.read(&numbers, Reading::Values);
        if is_new {
            self.has_drawn_a_choice = true;
            self.keep(site, &value)?;
        }
        Ok(value)
    }

    fn observe(&mut self, law: &dyn Law, value: Lazy<Value>, at: Locate) -> Result<()> {
        let site = self.site(at)?;
        if self.rng.is_some() {
            let drawn = self.draw(law, site)?;
            return self.keep(site, &drawn);
        }
        let address = &self.plan.sites[site].address;
        check_parameters(law, address)?;
        let (value, score) = scored(law, address, &value())?;
        self.keep(site, &law.by_element(&value).map_or(Value::Real(score), Value::Vector))
    }

    fn factor(&mut self, weight: f64, origin: Origin) -> Result<()> {
        match origin {
            Origin::Likelihood(_) if self.rng.is_some() => Ok(()),
            Origin::Likelihood(at) if !weight.is_nan() => {
                self.site(at).and_then(|site| self.keep(site, &Value::Real(weight)))
            }
            _ if weight.is_nan() || weight == f64::NEG_INFINITY => {
                Err(bad_factor(weight, origin, &self.prefix.address))
            }
            // The draws have taken it into account, but not for a choice that they lack.
            _ if weight != 0.0 && self.has_drawn_a_choice => Err(unweighable(origin, &self.prefix.address)),
            _ => Ok(()),
        }
    }

    fn record(&mut self, at: Locate, value: Lazy<Value>) -> Result<()> {
        if self.rng.is_none() {
            return Ok(());
        }
        self.site(at).and_then(|site| self.keep(site, &value()))
    }

    fn seed(&mut self) -> u64 {
        self.rng.as_deref_mut().map_or(0, |rng| rng.next_u64())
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

/// A row for each row of `draws`, or `count` rows from the prior. With `rng` they are predictions, and without it log
/// likelihoods.
pub fn replay(
    run: Runner,
    draws: Option<&Draws>,
    count: usize,
    mut rng: Option<&mut dyn Rng>,
) -> Result<Draws> {
    let mut plan = Plan::default();
    let mut row_at = |source: &[f64]| {
        // An inner error is final, and an outer one may be a rejection of new choices, which are then drawn again.
        until_accepted(&mut || {
            if !plan.is_complete {
                plan = Plan::default();
            }
            let mut replay = Replay {
                draws,
                source,
                rng: rng.as_deref_mut().map(|rng| rng as &mut dyn Rng),
                plan: &mut plan,
                at: 0,
                row: Vec::new(),
                prefix: Prefix::default(),
                has_drawn_a_choice: false,
            };
            match run(&mut replay) {
                Err(error) if replay.has_drawn_a_choice => return Err(error),
                Err(error) => return Ok(Err(error)),
                Ok(()) => replay.plan.is_complete = true,
            }
            Ok(replay
                .plan
                .sites
                .get(replay.at)
                .map_or(Ok(replay.row), |missing| Err(varying(&missing.address))))
        })?
    };
    let mut chains = Vec::new();
    let prior = || vec![vec![(&[][..], f64::NAN); count]];
    for rows in draws.map_or_else(prior, Draws::rows) {
        let mut chain = Chain::default();
        for (source, score) in rows {
            chain.values.extend(row_at(source)?);
            chain.scores.push(score);
        }
        chains.push(chain);
    }
    let mut seen = HashSet::new();
    if let Some(address) = plan.columns.iter().find(|&address| !seen.insert(address)) {
        return Err(repeated(address));
    }
    if plan.columns.is_empty() {
        return Err(failure(
            "the model observes nothing; a `factor!` counts as an observation if it has an address",
        ));
    }
    Ok(Draws::derived(plan.columns, chains))
}
