//! Places, in primals and in shadows.

use super::{Emitter, code};
use crate::ir::{
    Container, Dynamic, FIELD_OF_ROTATION, FIELD_OF_UNIT, Kind, Mutability, Op, OpKind, Passing, Place, Step,
    Storage, Var,
};
use crate::names::accessors;
use crate::syntax::last_name;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::ext::IdentExt;

impl Emitter<'_> {
    pub(super) fn place(&mut self, place: &Place, access: Mutability) -> TokenStream {
        self.reach(place.root, &place.path, access)
    }

    /// The place without its last step.
    pub(super) fn parent(&mut self, place: &Place, access: Mutability) -> TokenStream {
        self.reach(place.root, &place.path[..place.path.len() - 1], access)
    }

    fn reach(&mut self, var: Var, path: &[Step], access: Mutability) -> TokenStream {
        let (root, rest) =
            self.stand_ins.of_fields(var, path).unwrap_or_else(|| (self.root(var, access), path));
        self.steps(root, var, path, path.len() - rest.len(), access)
    }

    fn root(&mut self, var: Var, access: Mutability) -> TokenStream {
        let name = self.var_name(var);
        let rt = self.rt();
        match (&self.function.vars[var].storage, access) {
            _ if self.views.contains_key(&var) => code!(self, (*#name)),
            (Storage::Global(path), _) => path.clone(),
            (Storage::Tape, _) => {
                let stack = self.stack_of(self.function.vars[var].ty, access);
                code!(self, #stack.slots)
            }
            (Storage::Param(_, Passing::Shared | Passing::Unique), _) => code!(self, (*#name)),
            (Storage::Deferred, Mutability::Shared) => code!(self, (*#rt::held(#name.as_ref()))),
            (Storage::Deferred, Mutability::Unique) => code!(self, (*#rt::held(#name.as_mut()))),
            _ if self.stand_ins.is_borrowed(var) => code!(self, (*#name)),
            _ => quote!(#name),
        }
    }

    /// Follows `path` in `var`, of which `start` has `taken` steps behind it.
    pub(super) fn steps(
        &mut self,
        start: TokenStream,
        var: Var,
        path: &[Step],
        taken: usize,
        access: Mutability,
    ) -> TokenStream {
        for (at, step) in path.iter().enumerate().skip(taken) {
            if let Step::Elements(axes) = *step {
                let array = self.steps(start, var, &path[..at], taken, access);
                return self.in_elements(&array, axes, &path[at + 1..], access);
            }
        }
        let rt = self.rt();
        let steps = path.iter().zip(self.function.private_steps(var, path)).skip(taken);
        steps.fold(start, |base, (step, is_private)| match *step {
            Step::Field(ref member) if is_private => {
                let accessor = match access {
                    Mutability::Shared => accessors::reader(member),
                    Mutability::Unique => accessors::writer(member),
                };
                code!(self, (*#base.#accessor()))
            }
            Step::Field(syn::Member::Named(ref name)) if name == FIELD_OF_UNIT => match access {
                Mutability::Shared => code!(self, (*::core::ops::Deref::deref(&#base))),
                Mutability::Unique => code!(self, (*#base.as_mut_unchecked())),
            },
            Step::Field(syn::Member::Named(ref name)) if name == FIELD_OF_ROTATION => match access {
                Mutability::Shared => code!(self, (*#base.matrix())),
                Mutability::Unique => code!(self, (*#base.matrix_mut_unchecked())),
            },
            Step::Elements(_) => unreachable!("these take the rest of the path with them"),
            Step::Axis(axes, at) => self.axis(&base, axes, at),
            Step::Field(ref member) => code!(self, #base.#member),
            Step::Deref => code!(self, (*#base)),
            Step::Run(Mutability::Unique) if access == Mutability::Unique => {
                code!(self, (*#rt::run_mut(&mut #base)))
            }
            Step::Run(_) => code!(self, (*#rt::run(&#base))),
            // An array of several axes has no index that counts its elements.
            Step::Index(index, ty)
                if matches!(self.function.types.kind(ty), Kind::Sequence(Container::Any, _))
                    && let Some(&allowed) = self.function.counted.get(&ty) =>
            {
                let index = self.value(index);
                match (allowed, access) {
                    (Mutability::Unique, Mutability::Unique) => {
                        code!(self, (*#rt::SequenceMut::nth_mut(&mut #base, #index)))
                    }
                    _ => code!(self, (*#rt::Sequence::nth(&#base, #index))),
                }
            }
            Step::Located(handle, ..) if let Some(kind) = self.function.handle_of(step) => {
                let handle = self.name(handle);
                match (kind, access) {
                    (Dynamic::Found, _) => code!(self, (*#rt::maps::found_value(#handle))),
                    (_, Mutability::Shared) => code!(self, (*#rt::maps::value(&#base, &#handle))),
                    (_, Mutability::Unique) => code!(self, (*#rt::maps::value_mut(&mut #base, &#handle))),
                }
            }
            Step::Located(index, _, Mutability::Unique) if access == Mutability::Shared => {
                let index = self.value(index);
                code!(self, (*#rt::LocateMut::element(&#base, #index)))
            }
            // A place may be named many times, and a range is not `Copy`.
            Step::Index(index, _) if *self.function.types.kind(self.function.ty(index)) == Kind::Iterator => {
                let index = self.value(index);
                code!(self, #base[::core::clone::Clone::clone(&#index)])
            }
            Step::Index(index, _) | Step::Located(index, ..) => {
                let index = self.value(index);
                code!(self, #base[#index])
            }
            Step::Range(start, len) => {
                let start = self.value(start);
                let len = self.value(len);
                code!(self, #base[#start..][..#len])
            }
            Step::Payload if access == Mutability::Shared => {
                code!(self, (*#rt::held(#rt::Fallible::__value(&#base))))
            }
            Step::Payload => code!(self, (*#rt::held(#base.__value_mut()))),
            Step::Variant(ref path, ref member) => {
                let matched = self.variant_field(self.borrow(base, access), path, member);
                code!(self, (*#matched))
            }
        })
    }

    /// Where only rustc knows that a place is written, its shadow follows `index`, so `index_mut` has to
    /// agree.
    pub(super) fn check_writes_by_index(&mut self, op: &Op) -> TokenStream {
        let function = self.function;
        let mut tokens = TokenStream::new();
        for place in op.written(function).filter(|place| !function.vars[place.root].shadow) {
            for (depth, step) in place.path.iter().enumerate() {
                if let Step::Located(index, _, Mutability::Shared) = *step
                    && function.handle_of(step).is_none()
                    && !matches!(op.kind, OpKind::Unpack(..))
                {
                    let container = self
                        .place(&Place { path: place.path[..depth].to_vec(), ..*place }, Mutability::Shared);
                    let index = self.value(index);
                    let rt = self.rt();
                    tokens
                        .extend(code!(self, #rt::LocateMut::expect_agreement(&#container, #index, #index);));
                }
            }
        }
        tokens
    }

    pub(super) fn variant_field(
        &self,
        of: TokenStream,
        path: &syn::Path,
        member: &syn::Member,
    ) -> TokenStream {
        code!(self, match #of { #path { #member: it, .. } => it, _ => ::core::unreachable!() })
    }

    pub(super) fn borrow(&self, place: TokenStream, access: Mutability) -> TokenStream {
        if access == Mutability::Shared { code!(self, &#place) } else { code!(self, &mut #place) }
    }

    /// Statements, and then each of `places` in a form that can be borrowed beside the others.
    /// Parts of one sequence are split apart, as the user's code must have done.
    pub(super) fn places_together(
        &mut self,
        places: &[(&Place, Mutability)],
    ) -> (TokenStream, Vec<TokenStream>) {
        let mut tokens: Vec<_> = places.iter().map(|&(place, access)| self.place(place, access)).collect();
        let mut statements = TokenStream::new();
        let mut is_split = vec![false; places.len()];
        for (at, &(unique, access)) in places.iter().enumerate() {
            let is_rival = |other: &usize| !is_split[*other] && !unique.is_apart_from(places[*other].0);
            let rivals: Vec<_> = (0..places.len()).filter(is_rival).collect();
            if access == Mutability::Shared || is_split[at] || rivals.len() < 2 {
                continue;
            }
            let agrees = |depth: usize, other: &Place| {
                other.path.get(depth).is_some_and(|step| {
                    step.is_like(&unique.path[depth]) && step.values().eq(unique.path[depth].values())
                })
            };
            let common = (0..unique.path.len())
                .take_while(|&depth| rivals.iter().all(|&other| agrees(depth, places[other].0)))
                .count();
            // Parts that turn out to be the same are empty, or are in a branch that is never taken.
            let is_part = |step: &Step| matches!(step, Step::Range(..) | Step::Index(..));
            let common = match unique.path[..common].iter().rposition(is_part) {
                Some(last) if rivals.iter().any(|&other| places[other].0.path.len() == common) => last,
                _ => common,
            };
            let part = |this: &mut Self, other: usize| match *places[other].0.path.get(common)? {
                Step::Range(start, len) => Some((this.value(start), this.value(len), false)),
                Step::Index(index, _) | Step::Located(index, ..) => {
                    Some((this.value(index), quote!(1), true))
                }
                _ => None,
            };
            let Some(parts) = rivals.iter().map(|&other| part(self, other)).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            let names: Vec<_> = rivals.iter().map(|_| self.fresh("part")).collect();
            let whole =
                self.place(&Place { path: unique.path[..common].to_vec(), ..*unique }, Mutability::Unique);
            let ranges = parts.iter().map(|(start, len, _)| quote!(#start..#start + #len));
            let rt = self.rt();
            statements
                .extend(code!(self, let [#(#names),*] = #rt::split_apart(&mut #whole[..], [#(#ranges),*]);));
            for ((&other, name), (.., is_element)) in rivals.iter().zip(names).zip(parts) {
                let base = if is_element { code!(self, #name[0]) } else { code!(self, (*#name)) };
                tokens[other] = self.steps(
                    base,
                    places[other].0.root,
                    &places[other].0.path,
                    common + 1,
                    places[other].1,
                );
                is_split[other] = true;
            }
        }
        (statements, tokens)
    }

    /// Follows `path` in a shadow: from an `Option<&_>` to another, or from a `&mut` to another.
    pub(super) fn shadow_steps(
        &mut self,
        root: TokenStream,
        path: &[Step],
        access: Mutability,
        is_wide: bool,
    ) -> TokenStream {
        let rt = self.rt();
        let along = self.along(is_wide);
        let suffix = if access == Mutability::Unique { "_mut" } else { "" };
        let [part, at, window, located, entry] = ["part", "at", "window", "located", "named"]
            .map(|name| Ident::new(&format!("{name}{suffix}"), self.span()));
        let named = |name: String| quote!({ #rt::name(#name) });
        let field = |member: &syn::Member| match member {
            syn::Member::Named(name) => named(name.unraw().to_string()),
            syn::Member::Unnamed(position) => quote!(#position),
        };
        path.iter().fold(root, |base, step| {
            let operands = self.values(&step.values().collect::<Vec<_>>());
            let (variant, field) = match (step, &operands[..]) {
                (Step::Field(member), _) => (quote!(0), field(member)),
                (Step::Variant(path, member), _) => {
                    (named(last_name(path).trim_start_matches("r#").into()), field(member))
                }
                (Step::Payload, _) => (named(String::new()), quote!(0)),
                (&Step::Located(_, name, _), _) if self.function.handle_of(step).is_some() => {
                    let name = self.name(name);
                    return code!(self, #rt::#entry(#base, &#name));
                }
                (Step::Located(index, ..), [_, location]) if !self.function.is_scalar(*index) => {
                    return code!(self, #rt::#located(#along, #base, #location));
                }
                (Step::Located(..), [index, location]) => {
                    return code!(self, #rt::#located(#along, #base, (#rt::position(&#index), #location)));
                }
                (Step::Range(..), [start, len]) => return code!(self, #rt::#window(#base, #start, #len)),
                (_, [index]) => return code!(self, #rt::#at(#base, #index)),
                _ => return base,
            };
            code!(self, #rt::#part::<#variant, #field, _>(#base))
        })
    }

    /// Whether the shadow was lent by a caller, and so may be absent.
    pub(super) fn is_lent(&self, shadow: &Place) -> bool {
        !self.function.is_local(shadow.root)
    }

    /// An `Option<&_>`, which is `None` where the shadow is zero.
    pub(super) fn shadow(&mut self, place: &Place) -> TokenStream {
        let name = self.var_name(place.root);
        let root = match self.function.vars[place.root].storage {
            Storage::Callback => code!(self, #name.peek()),
            Storage::Param(..) => code!(self, #name.as_deref()),
            _ if self.stand_ins.is_borrowed(place.root) => code!(self, ::core::option::Option::Some(#name)),
            _ => code!(self, ::core::option::Option::Some(&#name)),
        };
        self.shadow_steps(root, &place.path, Mutability::Shared, self.function.vars[place.root].is_wide)
    }

    /// A `&mut`. In a lent shadow it starts from `it`, which the caller binds to the whole.
    pub(super) fn shadow_mut(&mut self, place: &Place) -> TokenStream {
        let name = self.var_name(place.root);
        let root = if self.is_lent(place) { code!(self, it) } else { code!(self, &mut #name) };
        self.shadow_steps(root, &place.path, Mutability::Unique, self.function.vars[place.root].is_wide)
    }

    /// A statement that applies `change` to a `&mut` of the shadow, if it is there.
    pub(super) fn change_shadow(
        &mut self,
        place: &Place,
        change: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let name = self.var_name(place.root);
        let changed = change(self.shadow_mut(place));
        if self.is_lent(place) {
            code!(self, if let ::core::option::Option::Some(it) = #name.as_deref_mut() { #changed; })
        } else {
            code!(self, #changed;)
        }
    }

    /// The result of `change`, or zero if the shadow is not there.
    pub(super) fn draw_from_shadow(
        &mut self,
        place: &Place,
        change: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let name = self.var_name(place.root);
        let changed = change(self.shadow_mut(place));
        let rt = self.rt();
        if self.is_lent(place) {
            code!(self, #name.as_deref_mut().map_or_else(#rt::zero, |it| #changed))
        } else {
            changed
        }
    }
}
