//! Where a refusal is reported, so that one mistake gives one error.

use super::{Function, Home};
use crate::options::Mode;
use pullback_ir::analysis::Activity;
use pullback_ir::ir::{self, Callee, FloatFn, Kind, Op, Pass};
use pullback_ir::resolve::{ItemId, Reach, Sight};
use pullback_ir::syntax::owner_and_name;
use pullback_ir::{Cause, Program, Refusal, is_misspelt};
use quote::ToTokens;
use std::cell::LazyCell;
use syn::Error;

pub enum Report {
    Now(Error),
    /// At each call that would lose a derivative.
    AtCalls(Error),
    /// Another error has said it, so this one only keeps the derivatives from being built.
    WhenBuilt(Error),
}

impl Function<'_> {
    pub(super) fn place(&self, Refusal { error, cause }: Refusal) -> Report {
        match cause {
            Cause::Mistake => Report::WhenBuilt(error),
            _ if self.is_at_misspelt_method(&error) => Report::WhenBuilt(error),
            _ if self.defers_errors() => Report::AtCalls(error),
            Cause::Underived(ty) if !self.is_first_to_blame(ty) => Report::WhenBuilt(error),
            _ => Report::Now(self.judging.reported(error)),
        }
    }

    fn is_at_misspelt_method(&self, error: &Error) -> bool {
        let token = error.span().source_text().filter(|_| !self.judging.is_helper);
        token.zip(self.judging.sight.as_ref()).is_some_and(|(name, sight)| is_misspelt(sight, &name))
    }

    /// Of all the calls at which a derivative may enter one type without the derive, only the first is judged
    /// at once. So is only the first call of a function that the crate has no rule for.
    pub(super) fn silence_repeated_calls(&self, program: &mut Program) {
        if self.judging.is_ever_late() {
            return;
        }
        let repeated = program.entrances.iter().filter(|entrance| !self.is_first_to_blame(entrance.ty));
        let mut late: Vec<_> = repeated.map(|entrance| entrance.site).collect();
        if let Some(sight) = self.judging.sight.as_ref().filter(|_| !self.options.is_internal()) {
            // The callee may have a rule that lacks some modes.
            let modes = Mode::ALL.map(|mode| self.has(mode));
            for (site, callee) in calls_that_need_rules(sight, &program.function) {
                let is_first = self.options.additions.claim_error(sight, format!("{callee} in {modes:?}"));
                late.extend((!is_first).then_some(site));
            }
        }
        program.function.options.late_calls = late;
    }

    fn is_first_to_blame(&self, underived: ItemId) -> bool {
        let claim = |sight| self.options.additions.claim_error(sight, format!("{underived:?}"));
        self.judging.sight.as_ref().is_none_or(claim)
    }

    /// A trait's callers have its rule in any case, so nothing can be said at their calls.
    fn defers_errors(&self) -> bool {
        let is_standalone = matches!(self.owner.home, Home::Free | Home::Inherent);
        let surely_reached = if is_standalone { Reach::Asked } else { Reach::Called };
        self.error.is_none() && !self.judging.is_needed && self.judging.reach < surely_reached
    }
}

/// The calls that are errors unless their callees have rules, which the crate's text gives them none of. Each has
/// its site, and words that tell its callee from others.
fn calls_that_need_rules(sight: &Sight, function: &ir::Function) -> Vec<(u32, String)> {
    let activity = LazyCell::new(|| Activity::of(function));
    let describe = |op: &Op| {
        let call = op.call().filter(|call| call.guide.as_ref().is_none_or(|it| it.helpers.is_empty()))?;
        let name = call.doubtful_name().filter(|name| !sight.annotates_any(&name.to_string()))?;
        let is_own = |name: &str| sight.type_named(name).is_some();
        let callee = match (&call.callee, &call.arguments.first()?.pass) {
            (Callee::Function(path), _) => path.path.to_token_stream().to_string(),
            (Callee::Associated { path, .. }, _) => {
                format!("{}::{name}", owner_and_name(&path.path).0.filter(|owner| is_own(owner))?)
            }
            (_, &Pass::Borrow(at, _)) => match function.types.kind(op.places[at].ty) {
                Kind::Named(Some(owner)) if is_own(owner) => format!("{owner}::{name}"),
                Kind::Float(_) if FloatFn::method(&name.to_string()).is_none() => format!(".{name}"),
                _ => return None,
            },
            _ => return None,
        };
        let result = *op.results.first()?;
        let needs_rule = function.types.may_hold_floats(function.ty(result))
            && activity.value(result)
            && activity.call(call);
        needs_rule.then_some((call.site, callee))
    };
    let mut calls = Vec::new();
    function.body.walk(&mut |op| calls.extend(describe(op)));
    calls
}
