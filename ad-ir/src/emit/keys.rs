//! Keys: zero-sized values that carry the types which only rustc knows.
//!
//! Note [Few open questions]. rustc looks at every type that it has not inferred yet each time that it learns
//! something, so a thousand keys declared up front make type checking quadratic. A *long* region therefore
//! declares each key just before the statement that first needs it. Where the region ends, its keys are tied
//! to a few *bundles* around it, from which later code takes them out again.

use super::journal::Kept;
use super::{Emitter, code};
use crate::analysis::Gate;
use crate::hash::{HashMap, HashSet};
use crate::ir::{Kind, Origin, Ty, Value};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

const KEYS_IN_A_BUNDLE: usize = 128;

/// What a key stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Keyed {
    /// A number type that has no known name.
    Class(Ty),
    /// A shadow, and whether it is wide.
    ShadowOf(Origin, bool),
    Value(Value),
    /// The rule of a call site.
    Rule(u32),
    /// The type of something that a checkpoint writes down, and the way that it does so.
    Kept(Kept),
    Keeper(Kept),
    /// Whether the shadow of a field that is read is inert.
    Gate(Gate),
    /// A tuple of other keys.
    Bundle(usize),
}

#[derive(Default)]
pub(super) struct Keys {
    names: HashMap<Keyed, Ident>,
    in_scope: HashSet<Keyed>,
    bundles: Vec<Vec<Keyed>>,
    bundle_of: HashMap<Keyed, usize>,
    innermost: KeyScope,
}

/// The keys of a body, or of a long region in it.
#[derive(Default)]
pub(super) struct KeyScope {
    declared: Vec<Keyed>,
    unbundled: Vec<Keyed>,
    /// What has to stand before the statement that is being printed.
    declarations: TokenStream,
}

impl Keys {
    pub fn has(&self, keyed: Keyed) -> bool {
        self.names.contains_key(&keyed)
    }

    pub fn take_declarations(&mut self) -> TokenStream {
        std::mem::take(&mut self.innermost.declarations)
    }

    /// Gives the scope around the new one, for [`Emitter::close_key_scope`].
    pub fn open_scope(&mut self) -> KeyScope {
        std::mem::take(&mut self.innermost)
    }
}

impl Emitter<'_> {
    pub(super) fn key(&mut self, keyed: Keyed) -> Ident {
        match self.keys.bundle_of.get(&keyed) {
            _ if self.keys.in_scope.contains(&keyed) => {}
            Some(&bundle) => self.unbundle(bundle),
            None => {
                let name = self.fresh(if let Keyed::Rule(_) = keyed { "site" } else { "key" });
                let rt = self.cursor.runtime;
                let keys = &mut self.keys;
                keys.innermost
                    .declarations
                    .extend(quote_spanned!(Span::mixed_site()=> let #name = #rt::key();));
                keys.innermost.declared.push(keyed);
                keys.in_scope.insert(keyed);
                keys.names.insert(keyed, name);
            }
        }
        self.located(&self.keys.names[&keyed])
    }

    fn unbundle(&mut self, bundle: usize) {
        let whole = self.key(Keyed::Bundle(bundle));
        let rt = self.cursor.runtime;
        let members = &self.keys.bundles[bundle];
        let (names, blanks): (Vec<_>, Vec<_>) =
            members.iter().map(|member| (&self.keys.names[member], quote!(#rt::key()))).unzip();
        self.keys.innermost.declarations.extend(code!(self, let (#(#names,)*) = #whole.of((#(#blanks,)*));));
        self.keys.innermost.unbundled.extend(members);
        self.keys.in_scope.extend(members);
    }

    /// The last statements of a long region.
    pub(super) fn close_key_scope(&mut self, outer: KeyScope) -> TokenStream {
        let closed = std::mem::replace(&mut self.keys.innermost, outer);
        for keyed in closed.declared.iter().chain(&closed.unbundled) {
            self.keys.in_scope.remove(keyed);
        }
        let mut tokens = TokenStream::new();
        for members in closed.declared.chunks(KEYS_IN_A_BUNDLE) {
            let bundle = self.keys.bundles.len();
            self.keys.bundle_of.extend(members.iter().map(|&member| (member, bundle)));
            self.keys.bundles.push(members.to_vec());
            let whole = self.key(Keyed::Bundle(bundle));
            let rt = self.cursor.runtime;
            let names = members.iter().map(|member| &self.keys.names[member]);
            tokens.extend(self.dead(code!(self, #whole.is(#rt::key_of(&(#(#names,)*)));)));
        }
        tokens
    }

    /// Statements that rustc infers types from, but neither runs nor checks for borrows.
    pub(super) fn dead(&self, statements: TokenStream) -> TokenStream {
        code!(self, if false && loop {} { #statements })
    }

    /// Gives the keys that stand for `value` their types.
    pub(super) fn bind_keys(&mut self, value: Value) -> TokenStream {
        let mut tokens = TokenStream::new();
        if self.usage().is_shadowed(Origin::Value(value)) {
            let name = self.name(value);
            tokens.extend(self.bind_shadow_key(Origin::Value(value), &name));
        }
        if self.usage().popped.contains(&value) {
            let key = self.key(Keyed::Value(value));
            let name = self.name(value);
            let rt = self.rt();
            tokens.extend(code!(self, #key.is(#rt::key_of(&#name));));
        }
        tokens
    }

    /// What only might hold derivatives may turn out to have a type that cannot.
    pub(super) fn bind_shadow_key(&mut self, origin: Origin, holder: &Ident) -> TokenStream {
        let (is_shadow, ty) = match origin {
            Origin::Var(var) => (self.function.vars[var].shadow, self.function.vars[var].ty),
            Origin::Value(value) => {
                let ty = self.function.ty(value);
                (*self.function.types.kind(ty) == Kind::Shadow, ty)
            }
        };
        let mut tokens = TokenStream::new();
        for is_wide in [false, true] {
            if !self.usage().shadowed.contains(&(origin, is_wide)) {
                continue;
            }
            let key = self.key(Keyed::ShadowOf(origin, is_wide));
            let along = self.along(is_wide);
            let rt = self.rt();
            let found = match (is_shadow, is_wide) {
                (true, false) => code!(self, #rt::key_of(&#holder)),
                (true, true) => code!(self, #rt::second_key(#along, &#holder)),
                _ if self.function.types.leads_to_map(ty) => {
                    code!(self, #rt::maps::shadow_key(#along, &#holder))
                }
                _ if self.function.receivers.contains(&origin) => {
                    code!(self, #rt::shadow_key(#along, &#holder))
                }
                _ => code!(self, #rt::key_of(&#holder).__shadow(#along)),
            };
            tokens.extend(code!(self, #key.is(#found);));
        }
        tokens
    }
}
