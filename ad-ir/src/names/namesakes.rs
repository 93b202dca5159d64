//! Has rustc confirm that a variable hides each earlier one of its name, as lowering takes it to.
//!
//! In a function that a macro has made, hygiene may keep the two apart. No stable interface compares the
//! hygiene of two names, but rustc does so when it resolves them. So the question binds both, to values of
//! different types, and looks at what the first then means.

use super::{binds, mark_variables};
use crate::Source;
use crate::syntax::located;
use crate::syntax::visitors::visit::{self, Visit};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use std::collections::HashMap;

/// `confirmation`, which is a body that is only checked, with these questions too.
pub fn confirm_namesakes(source: &Source, confirmation: Option<TokenStream>) -> Option<TokenStream> {
    let parameters = source.signature.parameters.iter().flat_map(|parameter| &parameter.pattern);
    let mut body = source.body.clone();
    mark_variables(parameters.clone(), &mut body);
    let mut variables = Variables::default();
    parameters.for_each(|pattern| variables.visit_pat(pattern));
    let first_in_body = variables.0.len();
    variables.visit_block(&body);

    let mut latest = HashMap::new();
    let mut pairs = Vec::new();
    for (at, &name) in variables.0.iter().enumerate() {
        pairs.extend(latest.insert(name, at).map(|earlier| (earlier, at)));
    }
    let is_in_body = |&(earlier, _): &(usize, usize)| earlier >= first_in_body;
    if pairs.iter().any(is_in_body) && is_written_out(source.body) {
        pairs.retain(|pair| !is_in_body(pair));
    }
    if pairs.is_empty() {
        return confirmation;
    }
    let questions =
        pairs.iter().map(|&(earlier, at)| question(source, variables.0[earlier], variables.0[at]));
    let rest = confirmation.unwrap_or_else(|| quote!(loop {}));
    Some(quote!({ #(#questions)* #rest }))
}

/// Whether `body` stands in the source just so. Its tokens then all have one hygiene, and need no questions.
fn is_written_out(body: &syn::Block) -> bool {
    let text = body.brace_token.span.join().source_text().filter(|text| text.starts_with('{'));
    text.is_some_and(|text| syn::parse_str::<syn::Block>(&text).is_ok_and(|written| written == *body))
}

fn question(source: &Source, earlier: &Ident, later: &Ident) -> TokenStream {
    let rt = located(source.runtime, later.span());
    quote_spanned!(Span::mixed_site().located_at(later.span())=> {
        let #later = #rt::guess::OtherVariable;
        let #earlier = ();
        let _: &dyn #rt::guess::IsOneVariable = &#later;
    })
}

/// Every name that is bound, in order.
#[derive(Default)]
struct Variables<'a>(Vec<&'a Ident>);

impl<'a> Visit<'a> for Variables<'a> {
    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_pat_ident(&mut self, binding: &'a syn::PatIdent) {
        if binds(binding) {
            self.0.push(&binding.ident);
        }
        visit::visit_pat_ident(self, binding);
    }
}
