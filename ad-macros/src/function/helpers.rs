//! Asks for the derivatives of the helpers that a function reaches, with the options that they take from it.

use super::Function;
use super::types::is_primitive_float;
use crate::additions::{Flavour, Request};
use crate::options::Mode;
use pullback_ir::resolve::{Helper, Placement, Sight};
use pullback_ir::syntax::{Role, Signature, head};
use pullback_ir::{ByMode, Program};

impl Function<'_> {
    /// That of the free functions that it calls.
    fn flavour(&self, sight: &Sight) -> Flavour {
        let [reverse, forward, hessian] = Mode::ALL.map(|mode| self.has(mode));
        let may_need_hessian = sight.is_hessian_asked() && self.may_imply_second_order();
        let late = self.judging.late;
        Flavour {
            modes: ByMode { reverse, forward, hessian: hessian || may_need_hessian },
            late: ByMode { hessian: late.hessian || !hessian, ..late },
            fast_math: self.options.fast_math,
            strong_zero: self.options.strong_zero,
            check_finite: self.options.check_finite,
        }
    }

    /// A method has one rule for all its callers. So it takes no option from this one, and has every mode that
    /// any may need.
    fn flavour_of_method(&self, sight: &Sight, method: &Helper) -> Flavour {
        let Flavour { modes, late, .. } = self.flavour(sight);
        let is_late = |is_needed: bool, is_late: bool| is_late || !is_needed || !method.is_certain;
        Flavour {
            late: ByMode {
                reverse: is_late(modes.reverse, late.reverse),
                forward: is_late(modes.forward, late.forward),
                hessian: is_late(modes.hessian, late.hessian),
            },
            ..Flavour::for_any_caller(sight)
        }
    }

    pub(super) fn helper_tag(&self) -> String {
        let sight = self.judging.sight.as_ref();
        sight.map(|sight| self.options.additions.tag(sight, self.flavour(sight))).unwrap_or_default()
    }

    pub(super) fn request_helpers(&self, program: &Program) {
        let Some(sight) = &self.judging.sight else { return };
        for &ty in &program.constants {
            self.options.additions.supply(sight, &sight.underived(ty), &self.runtime);
        }
        for mut helper in program.helpers().into_iter().filter(|it| it.placement != Placement::Hosted) {
            helper.is_needed &= !self.judging.is_ever_late();
            let (flavour, companion) = match sight.is_member(helper.item) {
                true => (self.flavour_of_method(sight, &helper), None),
                false => (self.flavour(sight), Some(sight.companion_of(&helper, &self.helper_tag()))),
            };
            self.options.additions.request(Request {
                helper,
                caller: sight.clone(),
                flavour,
                companion,
                is_hosted: false,
            });
        }
    }
}

/// The positions and the roles of those parameters. They are constants only by default, and a helper has no `wrt`
/// to say more.
pub(super) fn ranges_of_floats(signature: &Signature) -> impl Iterator<Item = (usize, Role)> {
    let is_range =
        |ty| head(ty).is_some_and(|(name, ends)| name == "Range" && ends.into_iter().any(is_primitive_float));
    let parameters = signature.parameters.iter().enumerate();
    parameters.filter(move |(_, it)| is_range(&it.referent)).map(|(at, it)| (at, it.role.clone()))
}
