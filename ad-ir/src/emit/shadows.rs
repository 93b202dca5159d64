//! The operations on shadows.

use super::keys::Keyed;
use super::{Emitter, code};
use crate::ir::{Op, OpKind, Origin, Reshape, Storage, TapeOp, Var, VarData};
use proc_macro2::{Ident, TokenStream};
use quote::quote_spanned;

impl Emitter<'_> {
    pub(super) fn shadow_op(&mut self, op: &Op) -> TokenStream {
        let place = &op.places[0];
        let args = self.values(&op.args);
        let rt = self.rt();
        let a = args.first();
        let b = args.get(1);
        let span = self.span();
        let is_float = op.results.first().is_some_and(|&result| self.function.is_scalar(result));
        macro_rules! apply {
            ($how:ident, $function:ident $(:: $member:ident)? $(, $($rest:tt)*)?) => {
                self.$how(place, |shadow| {
                    quote_spanned!(span=> #rt::$function $(:: $member)? (#shadow $(, $($rest)*)?))
                })
            };
        }
        let drawn = match op.kind {
            OpKind::Declare => return self.declare_shadow(place.root, a),
            OpKind::Store => return apply!(change_shadow, set, #a),
            OpKind::Clear => return apply!(change_shadow, clear),
            OpKind::Accumulate if self.function.is_scalar(op.args[0]) => {
                return apply!(change_shadow, add, #a);
            }
            OpKind::Accumulate => return apply!(change_shadow, add_marked, #a),
            OpKind::Reshape(Reshape::Lengthen(_)) => return TokenStream::new(),
            OpKind::Reshape(Reshape::Mark) => return apply!(change_shadow, mark, #a),
            OpKind::Rescale => return apply!(change_shadow, rescale, #a),
            OpKind::Swap => {
                let [a, b] = [0, 1].map(|at| self.var_name(op.places[at].root));
                return code!(self, ::core::mem::swap(&mut #a, &mut #b););
            }
            OpKind::Insert => return apply!(change_shadow, Splice::insert_shadow, #a, #b),
            OpKind::Truncate => return apply!(change_shadow, Splice::truncate_shadow, #a),
            OpKind::Reshape(Reshape::Convert) => return apply!(change_shadow, add_alike, #rt::convert(#a)),
            OpKind::Reshape(Reshape::Error) => {
                return apply!(change_shadow, add_alike, #rt::HasError::from_error_of(#a));
            }
            OpKind::Reshape(Reshape::SumItems) => return apply!(change_shadow, add_alike, #rt::sum_items(#a)),
            OpKind::Reshape(Reshape::RepeatItem) => {
                return apply!(change_shadow, add_alike, #rt::repeat_item(#a, #b));
            }
            OpKind::Reshape(Reshape::Regroup) => {
                return apply!(change_shadow, add_alike, #rt::regroup(#a, #b));
            }
            OpKind::AccumulateScaled => {
                let term = self.var_name(op.places[1].root);
                return apply!(change_shadow, add_scaled, &#term, #a);
            }
            OpKind::Tape(TapeOp::Reread(_)) => {
                let again = self.is_passed_again(place.root);
                let shadow = self.shadow(place);
                code!(self, if #again { #rt::read(#shadow) } else { tape.spill().pop() })
            }
            // The caller may have given its tangent away, or only lent it.
            OpKind::Take if self.function.is_given_tangent(place.root) => {
                let name = self.var_name(place.root);
                let moved = self.shadow_mut(place);
                let lent = self.shadow(place);
                code!(self, match #rt::Loaned::moved(&mut #name) {
                    ::core::option::Option::Some(it) => #rt::Target::taken(#moved),
                    _ => #rt::copied(#lent),
                })
            }
            OpKind::Take if is_float => apply!(draw_from_shadow, take),
            OpKind::Take => apply!(draw_from_shadow, Target::taken),
            OpKind::Remove if is_float => apply!(draw_from_shadow, Splice::remove_shadow, #a),
            OpKind::Remove => apply!(draw_from_shadow, removed, #a),
            _ => {
                let shadow = self.shadow(place);
                if is_float { code!(self, #rt::read(#shadow)) } else { code!(self, #rt::copied(#shadow)) }
            }
        };
        self.statement(op, drawn)
    }

    fn declare_shadow(&mut self, var: Var, init: Option<&TokenStream>) -> TokenStream {
        let name = self.var_name(var);
        let data = &self.function.vars[var];
        let rt = self.rt();
        let init = init.map_or(code!(self, #rt::zero()), |init| code!(self, #rt::cast(#init)));
        let init = match data.origin.filter(|&origin| self.usage().shadowed.contains(&(origin, data.is_wide)))
        {
            Some(Origin::Var(parameter)) if !self.function.is_local(parameter) => {
                let lent = self.lent_shadow(parameter);
                code!(self, #rt::owned_key(&#lent).of(#init))
            }
            Some(origin) => {
                let key = self.key(Keyed::ShadowOf(origin, data.is_wide));
                code!(self, #key.of(#init))
            }
            None => init,
        };
        let ty = self.function.types.known_slope(data.ty).filter(|_| data.is_wide).unwrap_or(data.ty);
        let mut tokens = self.binding(code!(self, mut #name), init, ty);
        tokens.extend(self.bind_shadow_key(Origin::Var(var), &name));
        tokens
    }

    /// The name of the shadow of a parameter, of the function or of a closure.
    pub(super) fn lent_shadow(&mut self, parameter: Var) -> Option<Ident> {
        let is_its_shadow = |data: &VarData| {
            data.origin == Some(Origin::Var(parameter)) && !matches!(data.storage, Storage::Local)
        };
        let (shadow, _) = self.function.vars.iter().find(|(_, data)| is_its_shadow(data))?;
        Some(self.var_name(shadow))
    }
}
