//! Keeps lints off generated code.
//!
//! Lints pass over the tokens that a macro makes, but not over its copies of the user's. So generated items
//! have an `#[allow]`. That is an error under a `#[forbid]` of the same lint, and leaves out what the crate
//! forbids anywhere. For those lints the code has to be clean. Under the `#[forbid]` of a group it is only a
//! warning, which is better than the error from a lint that cannot be avoided.
//!
//! Some of clippy's lints cannot be avoided. Where a crate forbids one, clippy is shown only an *outline*: the same
//! items, with no derivatives in them. rustc itself does not know those lints.

use crate::sight;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use std::sync::LazyLock;

/// `warnings` does not cover a lint that the user denies, so the likely ones are named as well. rustc would
/// see the last two in branches that are never taken, once constants are folded.
const LIKELY: &str = "warnings unused deprecated nonstandard_style private_bounds private_interfaces \
    missing_docs missing_debug_implementations unreachable_pub unnameable_types unused_qualifications \
    unused_results trivial_casts trivial_numeric_casts single_use_lifetimes unused_lifetimes \
    non_local_definitions clippy::all clippy::pedantic clippy::nursery clippy::restriction \
    improper_ctypes_definitions arithmetic_overflow unconditional_panic";

/// Those of clippy that look into macros, and object to what is generated, by the groups that have them.
const UNAVOIDABLE: [(&str, &str); 6] = [
    ("all complexity", "diverging_sub_expression too_many_arguments"),
    ("all suspicious", "drop_non_drop"),
    ("all style suspicious", "multiple_bound_locations needless_range_loop unused_unit"),
    ("pedantic", "expl_impl_clone_on_copy float_cmp iter_not_returning_iterator"),
    ("nursery", "suboptimal_flops useless_let_if_seq"),
    (
        "restriction",
        "exhaustive_enums float_arithmetic impl_trait_in_params integer_division integer_division_remainder_used \
         missing_asserts_for_indexing modulo_arithmetic same_name_method shadow_unrelated",
    ),
];

const CLIPPY_GROUPS: [&str; 10] = [
    "all",
    "cargo",
    "complexity",
    "correctness",
    "nursery",
    "pedantic",
    "perf",
    "restriction",
    "style",
    "suspicious",
];

/// The lints of rustc's group `unused` that are not named for it.
const ALSO_UNUSED: [&str; 6] = [
    "dead_code",
    "map_unit_fn",
    "path_statements",
    "redundant_semicolons",
    "unreachable_code",
    "unreachable_patterns",
];

static FORBIDDEN: LazyLock<Vec<String>> =
    LazyLock::new(|| [in_source("forbid"), forbidden_by_options()].concat());

static ALLOWED: LazyLock<String> = LazyLock::new(|| {
    let mut lints: Vec<_> = LIKELY.split_whitespace().map(String::from).collect();
    if !lints.iter().all(|lint| may_allow(lint)) {
        // What the user allows in a function has to be allowed in its copies too.
        lints.extend(in_source("allow").into_iter().chain(in_source("expect")));
        lints.retain(|lint| may_allow(lint));
        lints.extend(unavoidable().filter(|lint| !is_forbidden(lint) && !is_in_forbidden_group(lint)));
    }
    lints.join(", ")
});

fn unavoidable() -> impl Iterator<Item = String> {
    UNAVOIDABLE.iter().flat_map(|(_, names)| names.split_whitespace()).map(|name| format!("clippy::{name}"))
}

/// For one of those that are [`UNAVOIDABLE`].
fn is_in_forbidden_group(lint: &str) -> bool {
    let has_it =
        |names: &str| names.split_whitespace().any(|name| lint.strip_prefix("clippy::") == Some(name));
    let groups =
        UNAVOIDABLE.iter().filter(|(_, names)| has_it(names)).flat_map(|(groups, _)| groups.split(' '));
    groups.map(|group| format!("clippy::{group}")).any(|group| is_forbidden(&group))
        || is_forbidden("warnings")
}

/// Whether clippy runs the macro, and is to see no derivatives.
pub fn is_outline() -> bool {
    static IS_OUTLINE: LazyLock<bool> = LazyLock::new(|| {
        let arguments = sight::arguments();
        let is_clippy = arguments.first().is_some_and(|program| program.contains("clippy-driver"));
        // A build script is run, even by clippy.
        let only_checks = arguments.iter().any(|it| it.starts_with("--emit") && !it.contains("link"));
        is_clippy
            && only_checks
            && unavoidable().any(|lint| is_forbidden(&lint) || is_in_forbidden_group(&lint))
    });
    *IS_OUTLINE
}

/// For a function of an outline with so many parameters. Clippy counts them only under Rust's own convention.
pub fn convention(parameters: usize) -> Option<TokenStream> {
    const MOST_PARAMETERS: usize = 7;
    (parameters > MOST_PARAMETERS && is_outline()).then(|| quote!(extern "C-unwind"))
}

/// `items`, whose functions have neither bodies nor names for their parameters.
#[cfg(feature = "sparse")]
pub fn outlined(items: TokenStream) -> TokenStream {
    let Ok(mut file) = syn::parse2::<syn::File>(items.clone()) else { return items };
    for item in &mut file.items {
        let syn::Item::Fn(syn::ItemFn { sig, block, .. }) = item else { continue };
        **block = syn::parse_quote!({ ::core::unreachable!() });
        sig.abi = convention(sig.inputs.len()).map(|convention| syn::parse_quote!(#convention));
        sig.generics = with_bounds_in_one_place(std::mem::take(&mut sig.generics));
        for input in &mut sig.inputs {
            if let syn::FnArg::Typed(typed) = input {
                *typed.pat = syn::parse_quote!(_);
            }
        }
    }
    file.into_token_stream()
}

/// In an outline, `generics` with all their bounds in the `where` clause.
pub fn with_bounds_in_one_place(mut generics: syn::Generics) -> syn::Generics {
    let mut moved = Vec::<syn::WherePredicate>::new();
    for syn::TypeParam { ident, bounds, .. } in generics.type_params_mut().filter(|_| is_outline()) {
        moved.extend(std::mem::take(bounds).into_iter().map(|bound| syn::parse_quote!(#ident: #bound)));
    }
    generics.make_where_clause().predicates.extend(moved);
    generics
}

/// In an outline, `function` with a name for the type of each parameter.
pub fn with_named_types(function: TokenStream) -> TokenStream {
    let parsed = is_outline().then(|| syn::parse2::<syn::ItemFn>(function.clone()).ok()).flatten();
    let Some(mut function) = parsed else { return function };
    crate::rewrite::name_opaque_types(&mut function.sig);
    function.into_token_stream()
}

/// The attribute for a generated item.
pub fn allow_lints() -> TokenStream {
    format!("#[allow({})]", *ALLOWED).parse().unwrap_or_default()
}

/// The attribute for one lint, unless that is forbidden.
pub fn allow(lint: &str) -> Option<syn::Attribute> {
    let path: syn::Path = syn::parse_str(lint).ok().filter(|_| may_allow(lint))?;
    Some(syn::parse_quote!(#[allow(#path)]))
}

/// The same, unless that lint is forbidden by its own name.
pub fn allow_unavoidable(lint: &str) -> Option<TokenStream> {
    format!("#[allow({lint})]").parse().ok().filter(|_| !is_forbidden(lint))
}

/// Whether it is forbidden by its own name.
pub fn is_forbidden(lint: &str) -> bool {
    FORBIDDEN.iter().any(|forbidden| forbidden == lint)
}

/// The `impl` that `write` makes for `ty`, fit to stand inside a body, where the attribute on a single method
/// puts it. rustc calls such an `impl` non-local, unless its header has a name from the same body.
pub fn local_impl(ty: &impl ToTokens, write: impl FnOnce(TokenStream) -> TokenStream) -> TokenStream {
    if may_allow("non_local_definitions") {
        return write(ty.to_token_stream());
    }
    let block = write(quote!(__Local<#ty>));
    quote!(const _: () = { type __Local<T> = T; #block };)
}

pub fn may_allow(lint: &str) -> bool {
    let conflicts = |forbidden: &String| {
        forbidden == "warnings" || may_cover(forbidden, lint) || may_cover(lint, forbidden)
    };
    !FORBIDDEN.iter().any(conflicts)
}

fn may_cover(group: &str, lint: &str) -> bool {
    match group {
        _ if group == lint => true,
        "unused" => lint.starts_with("unused_") || ALSO_UNUSED.contains(&lint),
        "nonstandard_style" | "bad_style" => lint.starts_with("non") && lint.contains("case"),
        _ => {
            let is_of_clippy =
                group.strip_prefix("clippy::").is_some_and(|name| CLIPPY_GROUPS.contains(&name));
            is_of_clippy && lint.starts_with("clippy::")
        }
    }
}

fn in_source(level: &str) -> Vec<String> {
    sight::whole_crate().map(|krate| krate.lints_at(level)).unwrap_or_default()
}

/// That is how cargo passes on the `[lints]` of a manifest, and what follows `cargo clippy --`.
fn forbidden_by_options() -> Vec<String> {
    let for_clippy = std::env::var("CLIPPY_ARGS").unwrap_or_default();
    let mut options = sight::arguments();
    options.extend(for_clippy.split("__CLIPPY_HACKERY__").map(String::from));
    let forbidden = |(at, option): (usize, &String)| {
        let attached = option.strip_prefix("--forbid").or(option.strip_prefix("-F"))?.trim_start_matches('=');
        let lint = if attached.is_empty() { options.get(at + 1)? } else { attached };
        Some(lint.replace('-', "_"))
    };
    options.iter().enumerate().filter_map(forbidden).collect()
}
