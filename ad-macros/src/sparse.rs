//! Expands `#[sparse_kernel]`, by itself and under `#[autodiff]`.

use crate::function::{allow_lints, explain_dependency, write_explanation};
use proc_macro2::{Span, TokenStream};
use pullback_ir::ir::last_name;
use pullback_ir::signature::mentions;
use pullback_sparse::{Context, Modes, Options, Sparsified, sparsify};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Block, Error, GenericParam, ItemFn, Path, Result, Signature, WherePredicate, parse_quote};

pub fn expand(arguments: TokenStream, tokens: TokenStream) -> TokenStream {
    let expanded = || {
        let advice = "`#[sparse_kernel]` goes on a function with a body";
        let mut item: ItemFn =
            syn::parse2(tokens.clone()).map_err(|_| Error::new(Span::call_site(), advice))?;
        let options = Options::read(arguments.clone())?;
        let krate = options.krate.clone().unwrap_or_else(|| parse_quote!(::pullback));
        if item.attrs.iter().any(|attr| last_name(attr.path()) == "autodiff") {
            // That attribute does the work of both.
            item.attrs.push(parse_quote!(#[#krate::sparse_kernel(#arguments)]));
            return Ok(quote!(#item));
        }
        let sparsified = compile(&item.sig, &item.block, Some(&options), krate, None)?;
        Ok(standalone(item, sparsified))
    };
    expanded()
        .unwrap_or_else(|error: Error| [tokens.clone(), error.into_compile_error()].into_iter().collect())
}

/// `options` are those on the function, if it has the attribute itself.
fn compile(
    sig: &Signature,
    body: &Block,
    options: Option<&Options>,
    krate: Path,
    modes: Option<Modes>,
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
    let context = Context { prefix, krate, modes, is_parallel, generics, allow: allow_lints() };
    let sparsified = sparsify(sig, body, options.is_some(), &context)?;
    if !sparsified.primitives.is_empty() {
        let (items, body) =
            (sparsified.primitives.iter().map(|primitive| &primitive.items), &sparsified.body);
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
    let (items, dependency) = (primitives.iter().map(|primitive| &primitive.items), explain_dependency());
    let is_method = item.sig.receiver().is_some() || mentions(&item.sig, |name| name == "Self");
    let Some(reusing) = reusing.filter(|_| !is_method) else {
        let statements = body.stmts;
        item.block.stmts = parse_quote!(#dependency #(#items)* #(#statements)*);
        return quote!(#item);
    };
    *item.block = body;
    let (vis, allow, eval_into) = (&item.vis, allow_lints(), eval_into(&item, reusing));
    let (mut companion, summary) =
        (item.sig.ident.clone(), format!("Other ways to call [`{0}`](fn@{0}).", item.sig.ident.unraw()));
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

fn eval_into(item: &ItemFn, (out, body): (syn::Ident, Block)) -> TokenStream {
    let (vis, allow, Signature { ident, generics, inputs, output, .. }) =
        (&item.vis, allow_lints(), &item.sig);
    let syn::ReturnType::Type(_, result) = output else { unreachable!("it returns a buffer") };
    let (inputs, bounds) = (inputs.iter(), &generics.where_clause);
    let arguments = crate::rewrite::parameter_names(generics);
    let summary = format!(
        "Writes the result of `{}` to the last argument, in the storage that this has.",
        ident.unraw()
    );
    quote! {
        #[doc = #summary]
        #allow
        #vis fn eval_into #generics(#(#inputs,)* #out: &mut #result) #bounds {
            // The function itself may have no other use.
            let _ = #ident::<#(#arguments),*>;
            *#out = (|| -> #result #body)();
        }
    }
}
