//! Expands an attribute in stages, so that it learns the values of `cfg` predicates.
//!
//! rustc decides all of an item's `cfg_attr`s before it runs the item's attribute macros. So an expansion
//! that has questions gives the item back, under the same attribute and a mark for each question:
//!
//! ```text
//! #[::pullback::autodiff(__asked("debug_assertions" "unix") reverse)]
//! #[cfg_attr(debug_assertions, doc = "__holds 0")]
//! #[cfg_attr(unix, doc = "__holds 1")]
//! fn f(x: f64) -> f64 { .. }
//! ```
//!
//! The next stage sees the marks of those that hold.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use pullback_ir::syntax::{Answer, Conditions, bracket_fragments, configure, mentions, parse_any_edition};
use quote::{format_ident, quote};
use std::rc::Rc;

const ASKED: &str = "__asked";
const MARK: &str = "__holds";

/// One run of an attribute macro.
pub struct Stage {
    pub options: TokenStream,
    pub item: TokenStream,
    pub conditions: Rc<Conditions>,
}

impl Stage {
    /// Takes off what an earlier stage has added. The first asks about the item's own attributes.
    pub fn read(options: TokenStream, item: TokenStream) -> Self {
        let Some((asked, options)) = asked(options.clone()) else {
            let conditions = Rc::<Conditions>::default();
            conditions.ask_about_attributes(item.clone());
            return Self { options, item, conditions };
        };
        let mut answers: Vec<_> =
            asked.into_iter().map(|predicate| Answer { predicate, holds: false }).collect();
        let tokens: Vec<_> = item.into_iter().collect();
        let mut rest = &tokens[..];
        while let [_, TokenTree::Group(attribute), after @ ..] = rest
            && let Some(answer) = marked(attribute).and_then(|position| answers.get_mut(position))
        {
            answer.holds = true;
            rest = after;
        }
        Self { options, item: rest.iter().cloned().collect(), conditions: Rc::new(Conditions::new(answers)) }
    }

    pub fn with_item(&self, item: TokenStream) -> Self {
        Self { options: self.options.clone(), item, conditions: self.conditions.clone() }
    }

    /// The item as it is compiled.
    pub fn parse(&self) -> syn::Result<syn::Item> {
        let mut item = parse_any_edition(self.item.clone())?;
        // rustc has already decided that the item itself is there.
        configure(&mut item, &self.conditions);
        bracket_fragments(&mut item);
        Ok(item)
    }

    /// The same as tokens, or what was written if that cannot be parsed.
    #[cfg(any(feature = "prob", feature = "sparse"))]
    pub fn configured(&self) -> TokenStream {
        self.parse().map_or_else(|_| self.item.clone(), |item| quote!(#item))
    }

    /// What `expand` gives, or else the next stage of `attribute`, if there are questions before or after.
    pub fn run(&self, attribute: &str, expand: fn(&Self) -> TokenStream) -> TokenStream {
        let expanded = (!self.conditions.has_open_questions()).then(|| expand(self));
        expanded.filter(|_| !self.conditions.has_open_questions()).unwrap_or_else(|| self.next(attribute))
    }

    fn next(&self, attribute: &str) -> TokenStream {
        let answers = self.conditions.answers();
        let questions = self.conditions.open_questions();
        let known = answers.iter().map(|Answer { predicate, holds }| (predicate, quote!(#holds)));
        let open = questions.iter().map(|question| (&question.predicate, question.tokens.clone()));
        let (asked, predicates): (Vec<_>, Vec<_>) = known.chain(open).unzip();
        let marks = (0..asked.len()).map(|position| format!("{MARK} {position}"));

        let krate = self.krate().unwrap_or_else(|| quote!(::pullback));
        let attribute = format_ident!("{attribute}");
        let list = format_ident!("{ASKED}");
        let Self { options, item, .. } = self;
        let mut invocation = quote!(#[#krate::#attribute(#list(#(#asked)*) #options)]);
        // With the item's hygiene, errors do not say that they come from a macro within a macro.
        if let Some(token) = item.clone().into_iter().last() {
            let span = Span::call_site().resolved_at(token.span());
            invocation = invocation.into_iter().map(|token| with_span(token, span)).collect();
        }
        quote!(#invocation #(#[cfg_attr(#predicates, doc = #marks)])* #item)
    }

    /// The option `crate = path`, here or in an attribute of ours further down.
    fn krate(&self) -> Option<TokenStream> {
        let is_ours = |name: &syn::Ident| name == "autodiff" || name == "sparse_kernel";
        let tokens: Vec<_> = self.item.clone().into_iter().collect();
        let attributes = tokens.chunks(2).map_while(|pair| match pair {
            [TokenTree::Punct(mark), TokenTree::Group(attribute)] if mark.as_char() == '#' => Some(attribute),
            _ => None,
        });
        let stacked = (attributes.filter(|attribute| mentions(attribute, is_ours)))
            .filter_map(|attribute| syn::parse2::<syn::MetaList>(attribute.stream()).ok())
            .map(|list| list.tokens);
        [self.options.clone()].into_iter().chain(stacked).find_map(crate_option)
    }
}

/// The predicates that an earlier stage has asked about, and the user's options.
fn asked(options: TokenStream) -> Option<(Vec<String>, TokenStream)> {
    let mut tokens = options.into_iter();
    match (tokens.next()?, tokens.next()?) {
        (TokenTree::Ident(name), TokenTree::Group(list)) if name == ASKED => {
            Some((list.stream().into_iter().filter_map(string).collect(), tokens.collect()))
        }
        _ => None,
    }
}

/// The position of the question that this attribute answers, if it is a mark.
fn marked(attribute: &Group) -> Option<usize> {
    match attribute.stream().into_iter().last().filter(|_| attribute.delimiter() != Delimiter::Brace)? {
        // An editor may leave the `cfg_attr` in place.
        TokenTree::Group(list) => marked(&list),
        text => string(text)?.strip_prefix(MARK)?.trim().parse().ok(),
    }
}

fn string(token: TokenTree) -> Option<String> {
    let TokenTree::Literal(literal) = token else { return None };
    if let syn::Lit::Str(text) = syn::Lit::new(literal) { Some(text.value()) } else { None }
}

fn crate_option(options: TokenStream) -> Option<TokenStream> {
    let tokens: Vec<_> = options.into_iter().collect();
    let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ',');
    tokens.split(is_comma).find_map(|option| match option {
        [TokenTree::Ident(name), TokenTree::Punct(_), path @ ..] if name == "crate" => {
            let path = syn::parse::Parser::parse2(syn::Path::parse_mod_style, path.iter().cloned().collect());
            path.ok().map(|path| quote!(#path))
        }
        _ => None,
    })
}

fn with_span(mut token: TokenTree, span: Span) -> TokenTree {
    token.set_span(span);
    token
}
