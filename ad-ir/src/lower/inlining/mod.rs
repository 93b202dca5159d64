//! Lowers the crate's functions in line, wherever the types of a call say which one it runs.
//!
//! The resolver gives a [`Template`], and the arguments give its generic parameters. Together they are an
//! [`Instance`], which is a body with no generics. rustc confirms the guesses about each call, and has a copy of
//! each instance for those inside it. A function that cannot be lowered in line stays a call, once lowering has
//! started again.

mod binding;
mod blurring;
mod constants;
mod entry;
mod floats;
mod inseparable;
mod instance;
mod numbers;
mod operands;
mod passing;
mod privacy;
mod sites;

pub use instance::Instance;

use super::val::{Env, Val};
use super::{Flow, Lowerer, Stop};
use crate::hash::HashMap;
use crate::resolve::{Arithmetic, Carriage, ItemId, Ties};
use instance::Generic;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

const DEEPEST: usize = 12;
/// That of a function that has to be inlined.
const DEEPEST_INSEPARABLE: usize = 24;
/// Past this many operations in the function, all callees stay calls, and past a third of it the long ones.
const MOST_OPERATIONS: usize = 6000;
const MOST_WORDS_OF_SHORT_CALLEE: usize = 200;

const UNREADABLE: &str = "an attribute forbids that, or its text would not mean the same in its caller";

/// What is remembered from one attempt at lowering to the next.
#[derive(Default)]
pub(super) struct Inliner {
    generics: HashMap<ItemId, Option<Rc<Generic>>>,
    /// By the function and the text of its generic arguments.
    instances: HashMap<(ItemId, String), Option<Rc<Instance>>>,
    /// Each with the reason.
    refused: BTreeMap<ItemId, String>,
    ties: RefCell<HashMap<ItemId, Rc<Ties>>>,
    /// Those of the crate's structs.
    pub carriages: RefCell<HashMap<ItemId, Carriage>>,
    /// Something has to be inlined, and nothing may be.
    pub is_missed: bool,
}

/// An instance that is being lowered, and those that it was called from.
pub struct Frame {
    pub instance: Rc<Instance>,
    caller: Option<Rc<Frame>>,
}

impl Lowerer<'_> {
    /// A sibling's guesses are confirmed in its own copy, which has none about the calls in it.
    pub(super) fn may_inline(&self) -> bool {
        self.source.options.inlines && self.enclosing.inlined.is_empty()
    }

    /// `function`, if it can be inlined here.
    fn generic(&mut self, function: ItemId, args: &[Val]) -> Option<Rc<Generic>> {
        let source = self.source;
        let sight = source.sight?;
        let mut frames = std::iter::successors(self.env.frame.as_deref(), |frame| frame.caller.as_deref());
        // No call could name what is private to the module of an inseparable function.
        let is_needed = self.needs_inlining(function, args)
            || sight.is_hidden(function)
                && self.instances_around().any(|it| self.ties(it.function).is_inseparable());
        let is_worth_it = || {
            !source.options.keeps_calls
                && !self.keeps_call(function)
                && (sight.is_formula(function) || args.iter().any(|arg| self.is_tainted(arg)))
                && !sight.bounds_a_named_type()
        };
        // An iterator of the crate's may draw from another of its kind.
        let may_nest = matches!(args.first().map(Val::behind_references), Some(Val::Bundle(_)));
        if !(is_needed || is_worth_it())
            || self.enclosing.instances.len() >= if is_needed { DEEPEST_INSEPARABLE } else { DEEPEST }
            || self.demoted.inliner.refused.contains_key(&function)
            || !sight.lodged_parameters(function).is_empty()
            || !may_nest && frames.any(|frame| frame.instance.function == function)
        {
            return None;
        }

        let read = || {
            let arithmetic = Arithmetic {
                is_fast_math: source.options.is_fast_math,
                has_strong_zero: source.options.has_strong_zero,
                checks_finite: source.options.checks_finite,
            };
            let patterns = source.signature.parameters.iter().flat_map(|it| &it.pattern);
            let parameters = patterns.flat_map(crate::names::bindings).map(|it| it.ident.clone());
            let taken: Vec<_> = parameters.chain(source.signature.generics.iter().cloned()).collect();
            let span = proc_macro2::Span::call_site().located_at(self.b.span);
            let template = sight.template(function, arithmetic, &taken, span)?;
            Generic::of(function, operands::with_stated_types(template, sight), sight).map(Rc::new)
        };
        let generic = self.demoted.inliner.generics.entry(function).or_insert_with(read).clone()?;
        let room =
            if generic.words > MOST_WORDS_OF_SHORT_CALLEE { MOST_OPERATIONS / 3 } else { MOST_OPERATIONS };
        let is_allowed =
            (generic.private.is_empty() || !source.options.keeps_private) && self.b.size() < room;

        ((is_needed || is_allowed) && generic.parameters.len() == args.len()).then_some(generic)
    }

    /// A sentence for each function that could not be inlined.
    pub(super) fn reasons_for_calls(&self) -> Vec<String> {
        let Inliner { generics, refused, .. } = &self.demoted.inliner;
        let unread = generics.iter().filter(|(_, generic)| generic.is_none()).map(|(it, _)| (it, UNREADABLE));
        let reasons: BTreeMap<_, _> = unread.chain(refused.iter().map(|(it, why)| (it, &**why))).collect();
        let sentence = |(&function, why)| {
            Some(format!("{} is not inlined: {why}.", self.source.sight?.describe(function)))
        };
        reasons.into_iter().filter_map(sentence).collect()
    }

    /// The result of `instance`, which can take `args`.
    fn run_instance(&mut self, instance: &Rc<Instance>, args: Vec<Val>) -> Flow<Val> {
        let mut env = Env::default();
        env.frame = Some(Rc::new(Frame { instance: instance.clone(), caller: self.env.frame.clone() }));
        if instance.private.is_empty() {
            self.guesses.instances.insert(instance.id, instance.copy.clone());
        }
        self.b.function.private_names.extend(instance.private.iter().cloned());
        self.guesses
            .underived
            .extend(self.source.sight.iter().flat_map(|it| it.underived_errors(instance.function)));
        let must_stay = self.cannot_be_called(instance.function, &args);
        self.enclosing.instances.push(instance.clone());
        let result = self.within(env, |this| this.enter(instance, args));
        self.enclosing.instances.pop();
        match result {
            Err(Stop::Refused(why)) if must_stay => Err(Stop::Refused(self.refusal_inside(instance, why))),
            Err(Stop::Refused(why)) if !self.demoted.inliner.refused.contains_key(&instance.function) => {
                self.demoted.inliner.refused.insert(instance.function, why.to_string());
                Err(Stop::Restart)
            }
            result => result,
        }
    }
}
