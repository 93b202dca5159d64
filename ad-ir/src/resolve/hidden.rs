//! The fields and the methods that a helper may use in its own module, and not in an annex.

use super::index::{ItemId, ItemKind, ScopeId};
use super::sight::Sight;
use crate::hash::{HashMap, HashSet};
use crate::syntax::bare;
use crate::syntax::visitors::visit::{self, Visit};
use quote::ToTokens;

impl Sight {
    /// The fields and the methods that `module` sees and the host does not. A type with such a field is
    /// among them, followed by a brace, and followed by a dot and that field.
    pub(super) fn hidden_members(&self, module: ScopeId) -> HashSet<String> {
        let krate = &*self.krate;
        let is_made_privately =
            |&&it: &&ItemId| !krate.is_visible(it, self.host) && krate.is_visible(it, module);
        let made = krate.made.values().flatten().filter(is_made_privately);
        let mut hidden: HashSet<_> = made.map(|&it| krate.items[it].name.clone()).collect();
        let scopes = krate.outwards(module).take_while(|&scope| !self.has_host(scope));
        for &item in scopes.flat_map(|scope| &krate.scopes[scope].items) {
            let is_hidden = |&&member: &&ItemId| !krate.is_visible(member, self.host);
            hidden.extend(
                krate.items[item].members.iter().filter(is_hidden).map(|&it| krate.items[it].name.clone()),
            );
            let declaration =
                matches!(self.kind(item), ItemKind::Struct { .. }).then(|| self.declaration(item));
            let Some(syn::Item::Struct(declared)) = declaration.flatten().as_deref().cloned() else {
                continue;
            };
            for (field, member) in declared.fields.iter().zip(declared.fields.members()) {
                let is_open = match &field.vis {
                    syn::Visibility::Restricted(within) if within.path.is_ident("super") => krate.scopes
                        [krate.items[item].scope]
                        .parent
                        .is_some_and(|parent| self.has_host(parent)),
                    syn::Visibility::Restricted(within) => within.path.is_ident("crate"),
                    other => *other != syn::Visibility::Inherited,
                };
                if !is_open {
                    hidden.insert(member.to_token_stream().to_string());
                    hidden.insert(format!("{}.{}", declared.ident, member.to_token_stream()));
                    hidden.insert(format!("{}{{", declared.ident));
                }
            }
        }
        hidden
    }

    /// The parameters that the body does not shadow, each with the crate's type that it is or borrows.
    pub(super) fn lasting_parameters(&self) -> HashMap<String, ItemId> {
        struct Forget(HashMap<String, ItemId>);
        impl Visit<'_> for Forget {
            fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
                self.0.remove(&binding.ident.to_string());
                visit::visit_pat_ident(self, binding);
            }

            fn visit_fn_arg(&mut self, input: &syn::FnArg) {
                if let syn::FnArg::Receiver(_) = input {
                    self.0.remove("self");
                }
                visit::visit_fn_arg(self, input);
            }
        }
        let text = self.krate.file_of(self.item).text(self.krate.items[self.item].tokens.clone());
        let Some(syn::Item::Fn(function)) = text.parse().ok().and_then(|tokens| self.parse(tokens)) else {
            return HashMap::default();
        };
        let typed = |input: &syn::FnArg| {
            let syn::FnArg::Typed(typed) = input else { return Some(("self".into(), self.self_type()?)) };
            let syn::Pat::Ident(binding) = &*typed.pat else { return None };
            let ty = if let syn::Type::Reference(to) = bare(&typed.ty) { &to.elem } else { &typed.ty };
            Some((binding.ident.to_string(), self.type_of(&self.spell_out_of(self.item, ty))?))
        };
        let mut parameters = Forget(function.sig.inputs.iter().filter_map(typed).collect());
        parameters.visit_block(&function.block);
        parameters.0
    }
}
