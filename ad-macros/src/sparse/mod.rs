//! Expands `#[sparse_kernel]`, by itself and under `#[autodiff]`.

mod types;

use crate::function::{allow_lints, explain_dependency, write_explanation};
use crate::lints;
use crate::options::{Mode, Options as AutodiffOptions};
use proc_macro2::{Span, TokenStream};
use pullback_ir::syntax::visitors::visit::{self, Visit};
use pullback_ir::syntax::{Conditions, last_name, mentions};
use pullback_sparse::{Context, Modes, Options, Primitive, Sparsified, is_attribute, sparsify};
use quote::{format_ident, quote};
use std::rc::Rc;
use syn::ext::IdentExt;
use syn::{
    Attribute, Block, Error, GenericParam, Generics, ImplItem, Item, ItemFn, ItemMod, Path, Result,
    Signature, TraitItem, TraitItemFn, Visibility, WherePredicate, parse_quote,
};

pub fn expand(arguments: TokenStream, tokens: TokenStream) -> TokenStream {
    let expanded = || {
        let advice =
            "`#[sparse_kernel]` goes on a function with a body, or on a loop nest under `#[autodiff]`";
        let mut item: ItemFn =
            syn::parse2(tokens.clone()).map_err(|_| Error::new(Span::call_site(), advice))?;
        let options = Options::read(arguments.clone())?;
        let krate = options.krate.clone().unwrap_or_else(|| parse_quote!(::pullback));
        if item.attrs.iter().any(|attr| last_name(attr.path()) == "autodiff") {
            // That attribute does the work of both.
            item.attrs.push(parse_quote!(#[#krate::sparse_kernel(#arguments)]));
            return Ok(quote!(#item));
        }
        Ok(match compile(&item.sig, &item.block, Some(&options), krate, None, &Rc::default()) {
            Ok(sparsified) => standalone(item, sparsified),
            Err(error) => {
                let error = refused(&mut item.attrs, &mut item.block, error);
                quote!(#item #error)
            }
        })
    };
    expanded()
        .unwrap_or_else(|error: Error| [tokens.clone(), error.into_compile_error()].into_iter().collect())
}

/// Empties a refused kernel, whose body might give a second error for the same mistake.
fn refused(attrs: &mut Vec<Attribute>, body: &mut Block, error: Error) -> TokenStream {
    attrs.extend(lints::allow("unused"));
    *body = parse_quote!({ ::core::unreachable!() });
    error.into_compile_error()
}

/// `options` are those on the function, if it has the attribute itself.
fn compile(
    sig: &Signature,
    body: &Block,
    options: Option<&Options>,
    krate: Path,
    modes: Option<Modes>,
    conditions: &Rc<Conditions>,
) -> Result<Sparsified> {
    let mut generics = sig.generics.clone();
    generics.params =
        generics.params.into_iter().filter(|it| !matches!(it, GenericParam::Lifetime(_))).collect();
    if let Some(clause) = &mut generics.where_clause {
        clause.predicates =
            clause.predicates.iter().filter(|it| matches!(it, WherePredicate::Type(_))).cloned().collect();
    }
    // Methods of different types may have one name, and their items stand side by side.
    let prefix =
        format_ident!("__{}_{}_nest", sig.ident.unraw().to_string(), sig.ident.span().unwrap().line());
    let is_parallel = options.is_some_and(|options| options.is_parallel);
    let may_visit_all = options.is_some_and(|options| options.may_visit_all);
    let types = types::of(sig, conditions);
    let modes = modes.filter(|_| !lints::is_outline());
    let context =
        Context { prefix, krate, modes, is_parallel, may_visit_all, generics, types, allow: allow_lints() };
    let mut sparsified = sparsify(sig, body, options.is_some(), &context)?;
    if lints::is_outline() {
        for Primitive { items, .. } in &mut sparsified.primitives {
            *items = lints::outlined(std::mem::take(items));
        }
    } else if !sparsified.report.is_empty() {
        let items = sparsified.primitives.iter().map(|primitive| &primitive.items);
        let body = &sparsified.body;
        let report: String = sparsified.report.iter().map(|sentence| format!("//   {sentence}\n")).collect();
        let runtime = &context.krate;
        write_explanation(
            &sig.ident,
            "kernel",
            "The sparse kernel",
            &report,
            quote!(#sig #body #(#items)*),
            &parse_quote!(#runtime::__runtime),
        )?;
    }
    Ok(sparsified)
}

fn standalone(mut item: ItemFn, Sparsified { body, reusing, primitives, .. }: Sparsified) -> TokenStream {
    let items = primitives.iter().map(|primitive| &primitive.items);
    let dependency = explain_dependency();
    let is_method = item.sig.receiver().is_some() || mentions(&item.sig, |name| name == "Self");
    let Some(reusing) = reusing.filter(|_| !is_method) else {
        let statements = body.stmts;
        item.block.stmts = parse_quote!(#dependency #(#items)* #(#statements)*);
        return quote!(#item);
    };
    *item.block = body;
    let vis = &item.vis;
    let allow = allow_lints();
    let eval_into = eval_into(&item.vis, &item.sig, reusing);
    let mut companion = item.sig.ident.clone();
    let summary = format!("Other ways to call [`{0}`](fn@{0}).", item.sig.ident.unraw());
    companion.set_span(Span::call_site());
    quote! {
        #item
        #[doc = #summary]
        #allow
        #vis enum #companion {}
        impl #companion { #eval_into }
        #(#items)*
        #dependency
    }
}

fn eval_into(vis: &Visibility, sig: &Signature, (out, body): (syn::Ident, Block)) -> TokenStream {
    let allow = allow_lints();
    let Signature { ident, generics, inputs, output, .. } = sig;
    let syn::ReturnType::Type(_, result) = output else { unreachable!("it returns a buffer") };
    let convention = lints::convention(inputs.len() + 1);
    let inputs = inputs.iter();
    let bounds = &generics.where_clause;
    let arguments = crate::rewrite::parameter_names(generics);
    let summary = format!(
        "Writes the result of `{}` to the last argument, in the storage that this has.",
        ident.unraw()
    );
    quote! {
        #[doc = #summary]
        #allow
        #vis #convention fn eval_into #generics(#(#inputs,)* #out: &mut #result) #bounds {
            // The function itself may have no other use.
            let _ = #ident::<#(#arguments),*>;
            *#out = (|| -> #result #body)();
        }
    }
}

/// Compiles the kernels in an item under `#[autodiff]`, and returns the items that go beside it.
pub fn lower(item: &mut Item, options: &AutodiffOptions) -> TokenStream {
    if !mentions(item, |name| name == "sparse_kernel") {
        return TokenStream::new();
    }
    let mut beside = TokenStream::new();
    let mut function = |attrs: &mut Vec<Attribute>,
                        sig: &Signature,
                        body: &mut Block,
                        outer: Option<&Generics>,
                        vis: &Visibility| {
        // A function that is not in a block has had its options read already.
        let options = if outer.is_some() { &options.refined_by(&mut attrs.clone()) } else { options };
        beside.extend(differentiated(Kernel { attrs, vis, sig, body, outer }, options));
    };
    match item {
        Item::Fn(item) => function(&mut item.attrs, &item.sig, &mut item.block, None, &item.vis),
        Item::Impl(block) => {
            for member in &mut block.items {
                if let ImplItem::Fn(it) = member {
                    function(&mut it.attrs, &it.sig, &mut it.block, Some(&block.generics), &it.vis);
                }
            }
        }
        Item::Trait(declaration) => {
            for member in &mut declaration.items {
                if let TraitItem::Fn(TraitItemFn { attrs, sig, default: Some(body), .. }) = member {
                    function(attrs, sig, body, Some(&declaration.generics), &Visibility::Inherited);
                }
            }
        }
        Item::Mod(ItemMod { content: Some((_, items)), .. }) => {
            let lowered = |item: &mut Item| {
                let attrs = crate::item::attributes(item)
                    .filter(|attrs| !attrs.iter().any(crate::item::marks_test))?;
                let options = options.refined_by(&mut attrs.clone());
                Some(Item::Verbatim(lower(item, &options)))
            };
            let added: Vec<_> = items.iter_mut().filter_map(lowered).collect();
            items.extend(added);
        }
        _ => {}
    }
    beside
}

struct Kernel<'a> {
    attrs: &'a mut Vec<Attribute>,
    vis: &'a Visibility,
    sig: &'a Signature,
    body: &'a mut Block,
    /// The generics of its `impl` or trait, if it is in one.
    outer: Option<&'a Generics>,
}

/// The attributes on loops.
struct Marks(Vec<Path>);

impl Visit<'_> for Marks {
    fn visit_expr_for_loop(&mut self, each: &syn::ExprForLoop) {
        self.0.extend(each.attrs.iter().filter(|attr| is_attribute(attr)).map(|attr| attr.path().clone()));
        visit::visit_expr_for_loop(self, each);
    }
}

/// The statements of `function`, which is not differentiated, with its marked nests compiled.
#[cfg(feature = "prob")]
pub fn plain_nests(function: &ItemFn, krate: &Path, conditions: &Rc<Conditions>) -> Result<TokenStream> {
    let mut marks = Marks(Vec::new());
    marks.visit_block(&function.block);
    let paths = marks.0;
    let Sparsified { body, primitives, .. } =
        compile(&function.sig, &function.block, None, krate.clone(), None, conditions)?;
    let items = primitives.iter().map(|primitive| &primitive.items);
    let statements = body.stmts;
    Ok(quote!(#(const _: () = { #[#paths] fn _used() {} };)* #(#items)* #(#statements)*))
}

fn differentiated(Kernel { attrs, vis, sig, body, outer }: Kernel, options: &AutodiffOptions) -> TokenStream {
    let (own, own_options) = Options::take_from(attrs).unzip();
    let mut marks = Marks(own.into_iter().collect());
    marks.visit_block(body);
    if marks.0.is_empty() {
        return TokenStream::new();
    }
    let paths = &marks.0;
    let krate = options.krate();
    // The attribute has been taken off, and its import must still count as used.
    let uses = quote!(#(const _: () = { #[#paths] fn _used() {} };)*);

    let mut whole = sig.clone();
    whole.generics.params.extend(outer.into_iter().flat_map(|outer| outer.params.clone()));
    let bounds =
        outer.into_iter().flat_map(|outer| &outer.where_clause).flat_map(|clause| clause.predicates.clone());
    whole.generics.make_where_clause().predicates.extend(bounds);
    let modes = Modes {
        forward: options.has(Mode::Forward),
        reverse: options.has(Mode::Reverse),
        hessian: options.has(Mode::Hessian),
    };
    let compiled = own_options
        .transpose()
        .and_then(|own| compile(&whole, body, own.as_ref(), krate, Some(modes), &options.conditions));
    let Sparsified { body: rewritten, reusing, primitives, .. } = match compiled {
        Ok(sparsified) => sparsified,
        Err(error) => return [uses, refused(attrs, body, error)].into_iter().collect(),
    };
    *body = rewritten;
    let is_reused = outer.is_none() && options.error.is_none() && !options.is_internal();
    let eval_into = reusing.filter(|_| is_reused).map(|reusing| {
        attrs.push(parse_quote!(#[autodiff(__own_eval_into)]));
        let companion = options.name.as_ref().unwrap_or(&sig.ident);
        let eval_into = eval_into(vis, sig, reusing);
        quote!(impl #companion { #eval_into })
    });
    let items = primitives.into_iter().flat_map(|Primitive { items, rule }| {
        let rule = rule.map(|rule| {
            crate::item::free::expand(&rule.function.clone(), &options.for_nest(rule), &Default::default())
        });
        let file: syn::File = syn::parse2(quote!(#items #rule)).expect("generated code parses");
        file.items
    });
    quote!(#uses #eval_into #(#items)*)
}
