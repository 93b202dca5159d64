//! Keeps lints off generated code.
//!
//! Lints pass over the tokens that a macro makes, but not over its copies of the user's. So generated items
//! have an `#[allow]`. That is an error under a `#[forbid]` of the same lint, and leaves out what the crate
//! forbids anywhere. For those lints the code has to be clean. Under the `#[forbid]` of a group it is only a
//! warning, which is better than the error from a lint that cannot be avoided.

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
    arithmetic_overflow unconditional_panic";

/// Those of clippy that look into macros, and object to what is generated.
const UNAVOIDABLE: &str = "diverging_sub_expression drop_non_drop exhaustive_enums expl_impl_clone_on_copy \
    float_arithmetic float_cmp impl_trait_in_params integer_division integer_division_remainder_used \
    iter_not_returning_iterator missing_asserts_for_indexing modulo_arithmetic multiple_bound_locations \
    needless_range_loop same_name_method shadow_unrelated suboptimal_flops too_many_arguments unused_unit \
    useless_let_if_seq";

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
        let of_clippy = UNAVOIDABLE.split_whitespace().map(|name| format!("clippy::{name}"));
        lints.extend(of_clippy.filter(|lint| !FORBIDDEN.contains(lint)));
    }
    lints.join(", ")
});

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
    format!("#[allow({lint})]").parse().ok().filter(|_| FORBIDDEN.iter().all(|forbidden| forbidden != lint))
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
