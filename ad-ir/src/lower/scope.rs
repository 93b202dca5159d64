//! The items that the macro sees beside a function, in an annotated `mod` or `impl`.

use crate::names::{MarkCapitals, mark_variables};
use crate::syntax::{last_name, single_name};
use std::collections::{HashMap, HashSet};
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Ident, Item, Meta, Token};

/// The name of a type that is written with a path. It is none of a scope's, and not the empty owner of free functions.
pub(super) const ELSEWHERE: &str = "::";

#[derive(Default)]
pub struct Scope {
    pub(super) structs: HashMap<String, syn::Fields>,
    pub(super) aliases: HashMap<String, syn::Type>,
    pub(super) constants: HashMap<String, syn::Type>,
    /// By the name of their type, which is empty for a free function, and their own.
    pub(super) functions: HashMap<(String, String), Sibling>,
    /// The same for every function, also those that cannot be inlined.
    pub(super) names: HashSet<(String, String)>,
    /// The `wrt` of the block around them.
    pub wrt: Option<Vec<Ident>>,
    /// Each is checkpointed, so its calls have to stay calls.
    pub is_checkpointed: bool,
}

pub(super) struct Sibling {
    pub signature: syn::Signature,
    pub body: syn::Block,
    pub wrt: Option<Vec<Ident>>,
    /// It has other options than `wrt`, so it is inlined only where a call would not do.
    pub prefers_calls: bool,
    pub is_checkpointed: bool,
}

/// Whether the item means what it seems to, which any other attribute could change.
fn is_as_written(attributes: &[Attribute]) -> bool {
    const INERT: [&str; 8] = ["doc", "derive", "inline", "must_use", "allow", "expect", "repr", "serde"];
    attributes.iter().all(|attribute| {
        let name = last_name(attribute.path());
        INERT.contains(&&*name) || name == "autodiff" && matches!(attribute.meta, syn::Meta::Path(_))
    })
}

/// The options in an `#[autodiff(..)]`, unless one of them replaces the function's derivative.
fn transparent_options(attribute: &Attribute) -> Option<Vec<Meta>> {
    let options = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
    let is_transparent =
        |option: &Meta| !["vjp", "jvp", "name"].iter().any(|name| option.path().is_ident(name));
    (last_name(attribute.path()) == "autodiff" && options.iter().all(is_transparent))
        .then(|| options.into_iter().collect())
}

impl Scope {
    /// `items` are those of one module, or one `impl` block.
    pub fn of_items(items: &[Item]) -> Self {
        let mut scope = Self::default();
        items.iter().for_each(|item| scope.add(item));
        scope
    }

    /// Whether a function here takes a derivative, whose sums a derivative of it may take in another order.
    pub fn has_nested_derivatives(&self) -> bool {
        let is_entry = |name: &Ident| super::nested::ENTRY_POINTS.iter().any(|entry| name == entry);
        self.functions.values().any(|sibling| crate::syntax::mentions(&sibling.body, is_entry))
    }

    /// Whether a type of this name is declared or has methods here.
    pub(super) fn declares(&self, name: &str) -> bool {
        self.structs.contains_key(name) || self.names.iter().any(|(owner, _)| owner == name)
    }

    pub(super) fn has_method(&self, owner: &str, name: &str) -> bool {
        self.names.contains(&(owner.into(), name.into()))
    }

    fn add(&mut self, item: &Item) {
        match item {
            Item::Struct(item) if is_as_written(&item.attrs) && item.generics.params.is_empty() => {
                self.structs.insert(item.ident.to_string(), item.fields.clone());
            }
            Item::Type(item) if is_as_written(&item.attrs) && item.generics.params.is_empty() => {
                self.aliases.insert(item.ident.to_string(), (*item.ty).clone());
            }
            Item::Const(item) if is_as_written(&item.attrs) => {
                self.constants.insert(item.ident.to_string(), (*item.ty).clone());
            }
            Item::Fn(item) => self.add_function(String::new(), &item.attrs, &item.sig, &item.block),
            Item::Impl(block) if block.trait_.is_none() && block.generics.params.is_empty() => {
                let is_conditional = block.attrs.iter().any(|attribute| attribute.path().is_ident("cfg"));
                let Some(owner) = single_name(&block.self_ty).filter(|_| !is_conditional) else { return };
                for item in &block.items {
                    if let syn::ImplItem::Fn(item) = item {
                        self.add_function(owner.to_string(), &item.attrs, &item.sig, &item.block);
                    }
                }
            }
            _ => {}
        }
    }

    fn add_function(
        &mut self,
        owner: String,
        attributes: &[Attribute],
        sig: &syn::Signature,
        body: &syn::Block,
    ) {
        let is_generic =
            !sig.generics.params.is_empty() || crate::syntax::mentions(&sig.output, |name| name == "impl");
        let (own, others): (Vec<_>, Vec<_>) =
            attributes.iter().cloned().partition(|attribute| transparent_options(attribute).is_some());
        let options = own.iter().filter_map(transparent_options).flatten();
        let wrt = options.filter(|option| option.path().is_ident("wrt")).find_map(|option| {
            option.require_list().ok()?.parse_args_with(Punctuated::<Ident, Token![,]>::parse_terminated).ok()
        });
        // Its items would land among the caller's.
        let has_items = crate::syntax::mentions(body, |name| {
            ["fn", "use", "const", "static", "struct", "enum", "type", "macro_rules"]
                .iter()
                .any(|word| name == word)
        });
        self.names.insert((owner.clone(), sig.ident.to_string()));
        if is_as_written(&others) && !is_generic && !has_items && sig.asyncness.is_none() {
            let mut sibling = Sibling {
                signature: sig.clone(),
                body: body.clone(),
                wrt: wrt.map(Vec::from_iter),
                prefers_calls: own
                    .iter()
                    .filter_map(transparent_options)
                    .flatten()
                    .any(|option| !option.path().is_ident("wrt")),
                is_checkpointed: own
                    .iter()
                    .filter_map(transparent_options)
                    .flatten()
                    .any(|option| option.path().is_ident("checkpoint")),
            };
            MarkCapitals { cannot_fail: true }.visit_signature_mut(&mut sibling.signature);
            let parameters = sig.inputs.iter().filter_map(|input| match input {
                syn::FnArg::Typed(typed) => Some(&*typed.pat),
                syn::FnArg::Receiver(_) => None,
            });
            mark_variables(parameters, &mut sibling.body);
            self.functions.insert((owner, sig.ident.to_string()), sibling);
        }
    }
}
