//! Where a refusal is reported, so that one mistake gives one error.

use super::{Function, Home};
use pullback_ir::resolve::{ItemId, Reach};
use pullback_ir::{Cause, Program, Refusal};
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
            _ if self.defers_errors() => Report::AtCalls(error),
            Cause::Underived(ty) if !self.is_first_to_blame(ty) => Report::WhenBuilt(error),
            _ => Report::Now(self.judging.reported(error)),
        }
    }

    /// Of all the calls at which a derivative may enter one type without the derive, only the first is judged
    /// at once.
    pub(super) fn silence_repeated_calls(&self, program: &mut Program) {
        if self.judging.is_ever_late() {
            return;
        }
        let repeated = program.entrances.iter().filter(|entrance| !self.is_first_to_blame(entrance.ty));
        program.function.options.late_calls = repeated.map(|entrance| entrance.site).collect();
    }

    fn is_first_to_blame(&self, underived: ItemId) -> bool {
        self.judging.sight.as_ref().is_none_or(|sight| self.options.additions.claim_error(sight, underived))
    }

    /// A trait's callers have its rule in any case, so nothing can be said at their calls.
    fn defers_errors(&self) -> bool {
        let is_standalone = matches!(self.owner.home, Home::Free | Home::Inherent);
        let surely_reached = if is_standalone { Reach::Asked } else { Reach::Called };
        self.error.is_none() && !self.judging.is_needed && self.judging.reach < surely_reached
    }
}
