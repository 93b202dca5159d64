//! The questions that show that a store or a clone loses no derivative. See Note [Stores to skipped fields]
//! in the runtime.

use super::keys::Keyed;
use super::{Emitter, code};
use crate::Derivative;
use crate::analysis::{Destination, Gate, Store};
use crate::ir::{Constructor, Mutability, Op, OpKind, Origin, Read, Step};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

impl Emitter<'_> {
    /// The start of a body that has such stores: which parameters this call differentiates.
    pub(super) fn differentiated_parameters(&self) -> TokenStream {
        let rt = self.rt();
        let given = match self.derivative {
            _ if self.usage().stores.of.is_empty() => return TokenStream::new(),
            Derivative::Tangent => {
                let parameters = self.signature.parameters.iter().enumerate();
                let bits = parameters.filter(|(_, parameter)| parameter.is_differentiated()).map(
                    |(at, parameter)| {
                        let tangent = parameter.shadow_name("tan");
                        code!(self, (#tangent.is_some() as ::core::primitive::u128) << #at)
                    },
                );
                code!(self, 0 #(| #bits)*)
            }
            Derivative::Sweep | Derivative::SecondSweep => code!(self, #rt::active_key(mode)),
            Derivative::Fused | Derivative::SecondFused => {
                code!(self, #rt::key::<#rt::Arguments<{ ::core::primitive::u64::MAX }>>())
            }
        };
        code!(self, let differentiated__ = #given;)
    }

    /// What has to follow `op`, if it reads a gate or stores to a field.
    pub(super) fn expect_no_loss(&mut self, op: &Op) -> TokenStream {
        let mut ties = TokenStream::new();
        for (at, place) in op.places.iter().enumerate() {
            let gate: Gate = (op.id(), at);
            if self.usage().stores.gates.contains(&gate) {
                let inert = self.is_inert(Origin::Var(place.root), &place.path);
                let key = self.key(Keyed::Gate(gate));
                ties.extend(code!(self, #key.is(#inert);));
            }
        }
        let stores = self.usage().stores.of.get(&op.id()).into_iter().flatten();
        let lost: Vec<_> = stores.map(|store| self.lost(op, store)).collect();
        let Some(lost) = together(&lost) else {
            return if ties.is_empty() { ties } else { self.dead(ties) };
        };
        let rt = self.rt();
        let ties = self.dead(code!(self, #ties it.is(#rt::key_of(&#lost));));
        let refusal = match self.derivative {
            Derivative::Tangent => {
                // Tokens of the macro's own would report the attribute's line.
                let path = quote!(#rt::expect_no_loss).into_iter().map(|mut token| {
                    token.set_span(op.span);
                    token
                });
                let arguments = code!(self, differentiated__, it);
                quote_spanned!(op.span=> #(#path)*(#arguments);)
            }
            _ => {
                let body = if self.derivative.is_fused() { "gradient" } else { "derivative" };
                let order = if self.derivative.is_second() { "second_" } else { "" };
                let check =
                    quote::format_ident!("store_{}_of_the_{order}{body}", self.checks.get_mut().len());
                let item = code!(self,
                    #[inline(always)]
                    pub fn #check<__Active: #rt::Parameters, __Lost: #rt::Parameters>(
                        _: #rt::Key<__Active>,
                        _: #rt::Key<__Lost>,
                    ) {
                        const { #rt::derive_differentiable_or_take_skip_off_the_field::<__Active, __Lost>() }
                    }
                );
                self.checks.get_mut().insert(check.to_string(), item);
                code!(self, #check(differentiated__, it);)
            }
        };
        code!(self, { let it = #rt::key(); #ties #refusal };)
    }

    /// An expression whose type says which parameters lose their derivatives in `store`.
    fn lost(&mut self, op: &Op, store: &Store) -> TokenStream {
        let rt = self.rt();
        let mut sources = Vec::new();
        for &(gate, bits) in &store.sources {
            let parameters = code!(self, #rt::These::<#bits>);
            let gate = gate.map(|gate| self.key(Keyed::Gate(gate)));
            sources.push(
                gate.map_or(parameters.clone(), |gate| code!(self, #rt::by_way_of(#gate, #parameters))),
            );
        }
        let sources = together(&sources);
        let (inert, stored, ty) = match (store.destination, &op.kind) {
            (Destination::Place(at) | Destination::Receiver(at), _) => {
                let place = &op.places[at];
                let inert = self.is_inert(Origin::Var(place.root), &place.path);
                (inert, self.place(place, Mutability::Shared), place.ty)
            }
            (Destination::Field(at), OpKind::Construct(Constructor::Record(path, members, _))) => {
                let field = Step::Variant(path.clone(), members[at].clone());
                let inert = self.is_inert(Origin::Value(op.results[0]), &[field]);
                (inert, self.value(op.args[at]), self.function.ty(op.args[at]))
            }
            (Destination::Field(_), _) => unreachable!("only a record has fields"),
        };
        let floatless = match self.function.types.is_float(ty) {
            true => code!(self, #rt::key::<#rt::No>()),
            false => code!(self, #rt::key_of(&#stored).__has_no_floats()),
        };
        let lost = code!(self, #rt::lost_in(#inert, #floatless, #sources));
        match store.destination {
            Destination::Receiver(_) => code!(self, #rt::if_written_by(&rule, #lost)),
            _ => lost,
        }
    }

    /// What has to follow `op` if it clones, since the derivative of a clone is a copy. Once is enough for a
    /// type.
    pub(super) fn expect_faithful_clone(&mut self, op: &Op) -> TokenStream {
        let clones = matches!(
            op.kind,
            OpKind::Load(Read::Clone | Read::Duplicate | Read::ToOwned | Read::ToVec | Read::Element)
                | OpKind::Construct(Constructor::RepeatVec | Constructor::Unmapped)
        );
        let Some(&result) = op.results.first().filter(|_| clones) else { return TokenStream::new() };
        let types = &self.function.types;
        let is_wide = self.function.is_wide;
        let ty = types.class(self.function.ty(result));
        if types.is_transparent(ty)
            || !self.usage().shadowed.contains(&(Origin::Value(result), is_wide))
            || !self.checked_clones.insert(ty)
        {
            return TokenStream::new();
        }
        let name = self.name(result);
        let rt = self.rt();
        code!(self, #rt::key_of(&#name).__if_clone().check_for_autodiff::<#rt::Cloning>();)
    }

    /// What has to follow `op` if it declares a differentiated variable that outlives its block.
    pub(super) fn expect_no_destructor(&mut self, op: &Op) -> TokenStream {
        let (OpKind::Declare, [place], [_]) = (&op.kind, &op.places[..], &op.args[..]) else {
            return TokenStream::new();
        };
        if !self.function.lingering.contains(&place.root)
            || !self.usage().is_shadowed(Origin::Var(place.root))
            || self.function.types.is_transparent(place.ty)
        {
            return TokenStream::new();
        }
        let name = self.var_name(place.root);
        let rt = self.rt();
        code!(self, #rt::key_of(&#name).check_for_autodiff::<#rt::Lingering>();)
    }
}

/// Pairs of pairs, which are no deeper than they have to be.
fn together(parts: &[TokenStream]) -> Option<TokenStream> {
    let [_, _, ..] = parts else { return parts.first().cloned() };
    let (left, right) = parts.split_at(parts.len() / 2);
    let left = together(left);
    let right = together(right);
    Some(quote!((#left, #right)))
}
