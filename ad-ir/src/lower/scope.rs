//! The items that the macro sees beside a function, in an annotated `mod` or `impl`.

use crate::names::{MarkCapitals, mark_variables};
use crate::syntax::ids::BodyId;
use crate::syntax::visitors::visit_mut::VisitMut;
use crate::syntax::{INTEGERS, ids, last_name, mentions, single_name};
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;
use std::collections::{HashMap, HashSet};
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, Item, Meta, Token};

const MOST_TOKENS_OF_CHEAP_BODY: usize = 200;

/// A function, by the name of its type unless it is free, and by its own.
type FunctionName = (Option<String>, String);

#[derive(Default)]
pub struct Scope {
    pub(super) structs: HashMap<String, syn::Fields>,
    pub(super) aliases: HashMap<String, syn::Type>,
    pub(super) constants: HashMap<String, syn::Type>,
    functions: HashMap<FunctionName, Sibling>,
    /// Every function, also those that cannot be inlined.
    names: HashSet<FunctionName>,
    /// The `wrt` of the block around them.
    pub wrt: Option<Vec<Ident>>,
    /// Each is checkpointed, so its calls have to stay calls.
    pub is_checkpointed: bool,
}

pub(super) struct Sibling {
    pub signature: syn::Signature,
    pub body: syn::Block,
    pub id: BodyId,
    /// The function as it is inlined: numbered, and with its type's name for `Self`.
    pub inlined: syn::ItemFn,
    pub wrt: Option<Vec<Ident>>,
    /// It has other options than `wrt`, so it is inlined only where a call would not do.
    pub prefers_calls: bool,
    /// It is long and gives only numbers, so a call is quicker to build and tells the caller as much.
    pub is_costly_to_inline: bool,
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
        self.functions.values().any(|sibling| mentions(&sibling.body, is_entry))
    }

    /// Whether a type of this name is declared or has methods here.
    pub(super) fn declares(&self, name: &str) -> bool {
        self.structs.contains_key(name) || self.names.iter().any(|(owner, _)| owner.as_deref() == Some(name))
    }

    pub(super) fn has_function(&self, owner: Option<&str>, name: &str) -> bool {
        self.names.contains(&(owner.map(Into::into), name.into()))
    }

    /// The function, if it can be inlined.
    pub(super) fn sibling(&self, owner: Option<&str>, name: &str) -> Option<&Sibling> {
        self.functions.get(&(owner.map(Into::into), name.into()))
    }

    pub(super) fn field_type(&self, owner: &str, member: &syn::Member) -> Option<&syn::Type> {
        let fields = self.structs.get(owner)?;
        fields.iter().zip(fields.members()).find(|(_, name)| name == member).map(|(field, _)| &field.ty)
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
            Item::Fn(item) => self.add_function(None, &item.attrs, &item.sig, &item.block),
            Item::Impl(block) if block.trait_.is_none() && block.generics.params.is_empty() => {
                let Some(owner) = single_name(&block.self_ty) else { return };
                for item in &block.items {
                    if let syn::ImplItem::Fn(item) = item {
                        self.add_function(Some(owner.to_string()), &item.attrs, &item.sig, &item.block);
                    }
                }
            }
            _ => {}
        }
    }

    fn add_function(
        &mut self,
        owner: Option<String>,
        attributes: &[Attribute],
        sig: &syn::Signature,
        body: &syn::Block,
    ) {
        let name = (owner, sig.ident.to_string());
        self.names.insert(name.clone());
        let id = BodyId::of_sibling(self.functions.len());
        if let Some(sibling) = Sibling::read(id, name.0.as_deref(), attributes, sig, body) {
            self.functions.insert(name, sibling);
        }
    }
}

impl Sibling {
    /// `None` if it cannot be inlined.
    fn read(
        id: BodyId,
        owner: Option<&str>,
        attributes: &[Attribute],
        sig: &syn::Signature,
        body: &syn::Block,
    ) -> Option<Self> {
        const ITEMS: [&str; 8] = ["fn", "use", "const", "static", "struct", "enum", "type", "macro_rules"];
        let is_generic = !sig.generics.params.is_empty() || mentions(&sig.output, |name| name == "impl");
        // Its items would land among the caller's.
        let has_items = mentions(body, |name| ITEMS.iter().any(|word| name == word));
        let (own, others): (Vec<_>, Vec<_>) =
            attributes.iter().cloned().partition(|attribute| transparent_options(attribute).is_some());
        if !is_as_written(&others) || is_generic || has_items || sig.asyncness.is_some() {
            return None;
        }
        let options: Vec<_> = own.iter().filter_map(transparent_options).flatten().collect();
        let wrt = options.iter().filter(|option| option.path().is_ident("wrt")).find_map(|option| {
            option.require_list().ok()?.parse_args_with(Punctuated::<Ident, Token![,]>::parse_terminated).ok()
        });

        let mut signature = sig.clone();
        MarkCapitals { cannot_fail: true }.visit_signature_mut(&mut signature);
        let parameters = sig.inputs.iter().filter_map(|input| match input {
            syn::FnArg::Typed(typed) => Some(&*typed.pat),
            syn::FnArg::Receiver(_) => None,
        });
        let mut body = body.clone();
        mark_variables(parameters, &mut body);
        let mut inlined: syn::ItemFn = syn::parse2(with_self_named(quote!(#signature #body), owner)).ok()?;
        ids::number(&mut inlined.block, id);
        let is_number = |name: &Ident| name == "f32" || name == "f64" || INTEGERS.iter().any(|it| name == it);
        let is_costly_to_inline = count_tokens(quote!(#body)) > MOST_TOKENS_OF_CHEAP_BODY
            && !mentions(&sig.output, |name| !is_number(name))
            && !mentions(&sig.inputs, |name| name == "impl");
        Some(Self {
            signature,
            is_costly_to_inline,
            body,
            id,
            inlined,
            wrt: wrt.map(Vec::from_iter),
            prefers_calls: options.iter().any(|option| !option.path().is_ident("wrt")),
            is_checkpointed: options.iter().any(|option| option.path().is_ident("checkpoint")),
        })
    }
}

fn count_tokens(tokens: TokenStream) -> usize {
    let count = |token| if let TokenTree::Group(group) = token { count_tokens(group.stream()) } else { 1 };
    tokens.into_iter().map(count).sum()
}

fn with_self_named(tokens: TokenStream, owner: Option<&str>) -> TokenStream {
    let replace = |tree| match (tree, owner) {
        (TokenTree::Ident(name), Some(owner)) if name == "Self" => Ident::new(owner, name.span()).into(),
        (TokenTree::Group(group), Some(_)) => {
            let mut inner = Group::new(group.delimiter(), with_self_named(group.stream(), owner));
            inner.set_span(group.span());
            inner.into()
        }
        (other, _) => other,
    };
    tokens.into_iter().map(replace).collect()
}
