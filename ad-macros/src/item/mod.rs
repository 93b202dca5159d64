//! Expands `#[autodiff]` on each kind of item.

mod accumulation;
mod conversion;
mod fluent;
pub mod free;
pub mod helper;
pub mod host;
mod index;
mod inherent;
mod method;
mod module;
mod objects;
mod operator;
mod slices;
mod traits;

#[cfg(feature = "sparse")]
pub use module::marks_test;

use crate::function::{Home, Owner, explain_dependency};
use crate::options::Options;
use crate::rewrite::{name_header_lifetimes, show_view_lifetimes, trait_arguments, without_checkpoints};
use crate::stage::Stage;
use crate::unparsed;
use proc_macro2::{Span, TokenStream};
use pullback_ir::Scope;
use pullback_ir::syntax::{bare, is_unsized, last_name, mentions, replace_try};
use quote::{ToTokens, quote};
use syn::{Attribute, Error, ImplItem, Item, ItemImpl, Path};

/// Traits of `std` and common crates. They cannot carry rules, so their impls are left as they are.
#[rustfmt::skip]
const FOREIGN_TRAITS: &[&str] = &[
    "AbsDiffEq", "AsMut", "AsRef", "Binary", "BitAnd", "BitAndAssign", "BitOr", "BitOrAssign", "BitXor",
    "BitXorAssign", "Borrow", "BorrowMut", "BufRead", "Clone", "Copy", "Debug", "Default", "Deref",
    "DerefMut", "Deserialize", "Differentiable", "Display", "DoubleEndedIterator", "Drop", "Eq", "Error",
    "ExactSizeIterator", "Extend", "From", "FromIterator", "FromStr", "FusedIterator", "Future", "Hash",
    "Hasher", "Into", "IntoIterator", "Iterator", "LowerExp", "LowerHex", "Not", "Octal", "One", "Ord",
    "PartialEq", "PartialOrd",  "Read", "RefUnwindSafe", "RelativeEq", "Seek", "Send", "Serialize",
    "Shl", "ShlAssign", "Shr", "ShrAssign", "Sync", "ToOwned", "ToString", "TryFrom", "TryInto",
    "UlpsEq", "Unpin", "UnwindSafe", "UpperExp", "UpperHex", "Write", "Zero",
];

pub fn expand(stage: &Stage) -> TokenStream {
    let tokens = &stage.item;
    let mut options = Options::under(stage.conditions.clone());
    options.read(stage.options.clone());
    let refuse = |advice: &str| {
        let error = Error::new(Span::call_site(), advice).into_compile_error();
        quote!(#tokens #error)
    };
    let mut item = match stage.parse() {
        Err(_)
            if let hidden = stage.with_item(unparsed::hide(tokens.clone()))
                && hidden.parse().is_ok() =>
        {
            return unparsed::restore(expand(&hidden));
        }
        Ok(Item::Mod(module)) if module.content.is_none() => {
            return refuse("`#[autodiff]` cannot see into another file; put it on the items there");
        }
        Ok(item @ (Item::Fn(_) | Item::Impl(_) | Item::Trait(_) | Item::Mod(_))) => item,
        Ok(Item::Struct(item)) if host::is_invitation(&item) => return host::expand(&item.ident, &options),
        Ok(Item::Struct(_) | Item::Enum(_)) => {
            return refuse(
                "`#[autodiff]` is for code; put `#[derive(Differentiable)]` on a type, above any options",
            );
        }
        _ => {
            return refuse(
                "`#[autodiff]` goes on a function with a body, an `impl`, a trait or an inline `mod`",
            );
        }
    };
    attributes(&mut item).into_iter().for_each(|attrs| options.take_from(attrs));
    let try_is_standard = replace_try(&mut item, &options.runtime());
    show_view_lifetimes(&mut item);
    #[cfg(feature = "sparse")]
    let kernels = crate::sparse::lower(&mut item, &options);
    #[cfg(not(feature = "sparse"))]
    let kernels = crate::absent::loop_nests(&mut item);
    // A kernel may have added an option.
    attributes(&mut item).into_iter().for_each(|attrs| options.take_from(attrs));
    let mut scope = match &item {
        Item::Impl(_) => Scope::of_items(std::slice::from_ref(&item)),
        _ => Scope::default(),
    };

    scope.is_checkpointed = options.checkpoint;
    let unmatched = unmatched_wrt(&item, &options);
    unmatched.into_iter().for_each(|error| options.fail(error));
    let dependency = explain_dependency();
    let beside = quote!(#kernels #try_is_standard #dependency);
    let additions = options.additions.clone();
    let expanded = match &item {
        Item::Fn(function) if let Some(expanded) = as_method(function, &options, &beside) => expanded,
        _ => [annotated(item, options, &scope), beside].into_iter().collect(),
    };
    if !stage.conditions.has_open_questions() {
        additions.commit();
    }
    if mentions(tokens, |name| name == "checkpoint") { without_checkpoints(expanded) } else { expanded }
}

/// `None` if the function is free, as far as can be told.
fn as_method(function: &syn::ItemFn, options: &Options, beside: &TokenStream) -> Option<TokenStream> {
    let sight = crate::sight::of(&function.sig.ident, &options.conditions);
    let seems_method = || function.sig.receiver().is_some() || mentions(&function.sig, |name| name == "Self");
    let is_method = sight.as_ref().is_some_and(|sight| sight.is_associated()) || seems_method();
    is_method.then(|| method::expand(function, sight.as_ref(), options, beside))
}

/// The attributes of an item that `#[autodiff]` applies to.
pub fn attributes(item: &mut Item) -> Option<&mut Vec<Attribute>> {
    match item {
        Item::Fn(item) => Some(&mut item.attrs),
        Item::Impl(item) => Some(&mut item.attrs),
        Item::Trait(item) => Some(&mut item.attrs),
        Item::Mod(item) => Some(&mut item.attrs),
        _ => None,
    }
}

/// A block's `wrt` has to name a parameter of at least one of its functions.
fn unmatched_wrt(item: &Item, options: &Options) -> Option<Error> {
    struct Search<'a>(&'a syn::Ident, bool);
    impl pullback_ir::syntax::visitors::visit::Visit<'_> for Search<'_> {
        fn visit_fn_arg(&mut self, input: &syn::FnArg) {
            self.1 |= match input {
                syn::FnArg::Receiver(_) => self.0 == "self",
                syn::FnArg::Typed(typed) => mentions(&typed.pat, |name| name == self.0),
            };
        }
    }
    let is_unmatched = |name: &&syn::Ident| {
        let mut search = Search(name, matches!(item, Item::Fn(_)));
        pullback_ir::syntax::visitors::visit::Visit::visit_item(&mut search, item);
        !search.1
    };
    let name = options.wrt.iter().flatten().find(is_unmatched)?;
    Some(Error::new(
        name.span(),
        "`wrt` names no parameter of any function under this `#[autodiff]`; correct it",
    ))
}

/// The item, followed by what is generated for it.
fn annotated(item: Item, mut options: Options, scope: &Scope) -> TokenStream {
    if let Item::Fn(function) = &item {
        let expanded = free::expand(function, &options, scope);
        return [expanded, options.additions.take(&options)].into_iter().collect();
    }
    options.restrict_to_block();
    let error = options.error.as_ref().map(Error::to_compile_error);
    let expanded = match item {
        Item::Impl(block) => implementation(block, &options, scope),
        Item::Trait(declaration) => traits::declaration(declaration, &options, scope),
        Item::Mod(module) => module::expand(module, &options),
        other => other.into_token_stream(),
    };
    let additions = options.additions.take(&options);
    quote!(#expanded #additions #error)
}

/// An `impl`, with its functions' own attributes taken off.
struct Block<'a> {
    written: ItemImpl,
    /// The same without items, and with names for its elided lifetimes.
    header: ItemImpl,
    methods: Vec<(syn::ImplItemFn, Options)>,
    scope: &'a Scope,
}

impl<'a> Block<'a> {
    fn read(mut written: ItemImpl, options: &Options, scope: &'a Scope) -> Self {
        let methods = written.items.iter_mut().filter_map(|item| {
            let ImplItem::Fn(method) = item else { return None };
            let options = options.refined_by(&mut method.attrs);
            Some((method.clone(), options))
        });
        let methods = methods.collect();
        let mut header = ItemImpl { attrs: Vec::new(), items: Vec::new(), ..written.clone() };
        name_header_lifetimes(&mut header);
        Self { written, header, methods, scope }
    }

    fn owner(&self, home: Home, bodies_in: Option<Path>) -> Owner<'a> {
        Owner {
            home,
            generics: self.header.generics.clone(),
            self_ty: Some((*self.header.self_ty).clone()),
            declared_in: self.header.trait_.as_ref().map(|(path, _)| path.clone()),
            bodies_in,
            scope: self.scope,
            implementor: Default::default(),
        }
    }

    /// What goes beside an inherent `impl` or one of a trait of `std`'s, which has been written elsewhere.
    fn derivatives(&self) -> Option<TokenStream> {
        match self.header.trait_.as_ref().map(|(path, _)| last_name(path)).as_deref() {
            None => Some(inherent::derivatives(self)),
            Some(name @ ("Index" | "IndexMut")) => index::routes(self, name == "IndexMut"),
            Some(name @ ("From" | "TryFrom")) => Some(conversion::twin(self, name, self.trait_argument()?)),
            Some(name @ ("Sum" | "Product")) => accumulation::twin(self, name).ok(),
            Some(name) => operator::is_operator(name).then(|| operator::twin(self, name)),
        }
    }

    /// Whether its trait is the crate's own and has no attribute, and so has no room for derivatives. A call
    /// that needs one says so.
    fn is_of_plain_trait(&self) -> bool {
        let sight = self
            .methods
            .first()
            .and_then(|(it, options)| crate::sight::of(&it.sig.ident, &options.conditions));
        sight.is_some_and(|sight| sight.is_of_plain_trait())
    }

    /// Makes constants of the types in its header that have no derive. A macro may have made it for many types, of
    /// which derivatives reach only some, and its methods then see no crate.
    fn supply_constants(&self) {
        let Some((method, options)) = self.methods.first() else { return };
        if options.is_internal() || options.sight_of(&method.sig.ident).is_some() {
            return;
        }
        let arguments = self.header.trait_.iter().flat_map(|(path, _)| trait_arguments(path));
        for ty in arguments.chain([&*self.header.self_ty]) {
            if let syn::Type::Path(syn::TypePath { qself: None, path, .. }) = bare(ty)
                && let [only] = Vec::from_iter(&path.segments)[..]
                && self.header.generics.type_params().all(|it| it.ident != only.ident)
                && let Some(sight) = crate::sight::by_name(&only.ident, &options.conditions)
                && let Some(underived) = sight.own_underived(&only.ident)
            {
                options.additions.supply(&sight, &underived, &options.runtime());
            }
        }
    }

    /// The first argument of its trait, such as the `B` of `Mul<B>`.
    fn trait_argument(&self) -> Option<&syn::Type> {
        trait_arguments(&self.header.trait_.as_ref()?.0).first().copied()
    }
}

fn implementation(written: ItemImpl, options: &Options, scope: &Scope) -> TokenStream {
    let block = Block::read(written, options, scope);
    block.supply_constants();
    let Some((path, _)) = &block.header.trait_ else { return inherent::expand(&block) };
    let name = last_name(path);
    let is_in_std =
        path.segments.first().is_some_and(|root| ["std", "core", "alloc"].iter().any(|n| root.ident == n));
    let is_own = || {
        let methods = block.written.items.iter().filter_map(|item| match item {
            ImplItem::Fn(method) => Some(method.sig.ident.to_string()),
            _ => None,
        });
        crate::sight::is_own_trait(path, &methods.collect::<Vec<_>>())
    };
    // An `impl` of one of std's has an `Output`, unless it assigns.
    let has_output = crate::rewrite::associated_type(&block.written.items, "Output").is_some();
    if operator::is_operator(&name) && (has_output || !is_own()) {
        operator::expand(&block, &name)
    } else if name == "Index" || name == "IndexMut" {
        index::expand(&block, name == "IndexMut")
    } else if (name == "Sum" || name == "Product") && !is_own() {
        accumulation::expand(&block, &name)
    } else if (name == "From" || name == "TryFrom")
        // Those that only a `mod` covers mostly convert errors, which are not `Differentiable`.
        && !options.is_inherited
        && let Some(source) = block.trait_argument()
    {
        conversion::expand(&block, &name, source)
    } else if is_in_std || FOREIGN_TRAITS.contains(&&*name) && !is_own() || block.is_of_plain_trait() {
        block.written.to_token_stream()
    } else if is_unsized(&block.header.self_ty) {
        slices::expand(&block, options)
    } else {
        traits::implementation(block, options)
    }
}

fn errors(errors: impl IntoIterator<Item = Error>) -> TokenStream {
    errors.into_iter().map(Error::into_compile_error).collect()
}
