//! Gives the names in an expanded body the meanings that they have for rustc.
//!
//! A variable or a label that a macro declares keeps its mark, and so is apart from every other. Any other name
//! loses it, unless a variable that the macro's definition cannot see would then hide it.

use super::index::ItemKind;
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use crate::hash::{HashMap, HashSet};
use crate::names::{binds, each_free, is_variable, mark_variables, pattern_of};
use crate::syntax::macro_rules::{Mark, unmarked};
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use crate::syntax::words::{Word, rewrite};
use crate::syntax::{change_macro_arguments, mentions};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::Stmt;

/// A macro that stands for its arguments, which are parsed once it is known in which position it is.
pub(super) const MADE: &str = "__made_by_macro";
/// A statement after each of the body's own definitions, with its number.
pub(super) const DEFINED: &str = "__macro_is_defined";

/// `origins` has, for each mark, the number of its macro if that is the body's own. `None` if a name would
/// change its meaning. That is an error if the body's own macro has it, as that cannot run in a derivative.
pub(super) fn settle(
    mut body: syn::Block,
    origins: &[Option<usize>],
    parameters: &[&syn::Pat],
    sight: Option<&Sight>,
) -> syn::Result<Option<syn::Block>> {
    mark_variables(parameters.iter().copied(), &mut body);
    let mut variables = Variables { sight, found: HashSet::default() };
    variables.visit_block_mut(&mut body);
    let mut definitions = OwnDefinitions { origins, hidden: None };
    definitions.visit_block_mut(&mut body);
    if let Some(name) = definitions.hidden {
        let advice =
            format!("`{name}` is declared again between this macro and a call of it; rename one of the two");
        return Err(syn::Error::new(name.span(), advice));
    }
    let is_apart =
        |released: HashSet<Ident>| !parameters.iter().any(|it| mentions(it, |name| released.contains(name)));
    if !release(&mut body.stmts, &|Mark(mark)| origins[mark].is_none()).is_ok_and(is_apart) {
        return Ok(None);
    }
    let tokens = rewrite(body.into_token_stream(), &mut |word| {
        let Word::Name(name, around) = word else { return Some(None) };
        let is_label = around.is_lifetime() && !around.is_in_type();
        let is_item = around.is_member() || around.is_declared() || around.next_in_path().is_some();
        let keeps_mark = is_label || variables.found.contains(name) && !is_item;
        (name != MADE).then(|| unmarked(name).filter(|_| !keeps_mark).map(|(name, _)| quote!(#name)))
    });
    tokens.map(syn::parse2).transpose()
}

/// Whether a name that may be a variable is in `tokens` both with a mark and without.
pub(super) fn shares_a_variable(tokens: TokenStream) -> bool {
    let mut has_mark = HashMap::default();
    let apart = rewrite(tokens, &mut |word| match word {
        Word::Name(name, around) if is_variable(name) && !around.is_member() && !around.is_declared() => {
            let written = unmarked(name).map(|(written, _)| written);
            let is_marked = written.is_some();
            let name = written.as_ref().unwrap_or(name).to_string();
            let is_type = crate::syntax::TypeName::primitive(&name).is_some();
            (*has_mark.entry(name).or_insert(is_marked) == is_marked || is_type).then_some(None)
        }
        _ => Some(None),
    });
    apart.is_none()
}

/// Finds the variables that macros declare, and sets the names of fields apart from them.
struct Variables<'a> {
    sight: Option<&'a Sight>,
    found: HashSet<Ident>,
}

fn unmark_member(member: &mut syn::Member) {
    if let syn::Member::Named(name) = member
        && let Some((written, _)) = unmarked(name)
    {
        *name = written;
    }
}

impl VisitMut for Variables<'_> {
    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        unmark_member(&mut field.member);
        self.visit_expr_mut(&mut field.expr);
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        unmark_member(&mut field.member);
        self.visit_pat_mut(&mut field.pat);
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        visit_mut::visit_pat_ident_mut(self, binding);
        let Some((name, _)) = unmarked(&binding.ident) else { return };
        let meaning = self.sight.map(|sight| (sight, sight.meaning(&name.clone().into(), Namespace::Values)));
        let is_new = match meaning {
            Some((sight, Meaning::Item(item))) => *sight.kind(item) == ItemKind::Function,
            Some((_, Meaning::Missing)) => name != "None",
            _ => binds(binding),
        };
        if !is_new {
            binding.ident = name;
            binding.subpat.take_if(|(_, rest)| matches!(**rest, syn::Pat::Wild(_)));
            return;
        }
        if !binds(binding) {
            binding.subpat = Some((Default::default(), syn::parse_quote!(_)));
        }
        self.found.insert(binding.ident.clone());
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        match pattern_of(call) {
            Some(mut pattern) => self.visit_pat_mut(&mut pattern),
            None => change_macro_arguments(call, &mut |argument| {
                self.visit_expr_mut(argument);
                true
            }),
        }
    }
}

/// Releases the names of each macro that the body defines, and drops the definitions that are no longer called.
struct OwnDefinitions<'a> {
    origins: &'a [Option<usize>],
    /// A name in one of them that a later variable hides.
    hidden: Option<Ident>,
}

impl VisitMut for OwnDefinitions<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        visit_mut::visit_block_mut(self, block);
        let number_of = |(at, statement): (usize, &Stmt)| match statement {
            Stmt::Macro(call) if call.mac.path.is_ident(DEFINED) => {
                Some((at, call.mac.tokens.to_string().parse().ok()))
            }
            _ => None,
        };
        while let Some((at, number)) = block.stmts.iter().enumerate().rev().find_map(number_of) {
            let mut later = block.stmts.split_off(at + 1);
            block.stmts.pop();
            let released = release(&mut later, &|Mark(mark)| self.origins[mark] == number);
            self.hidden = self.hidden.take().or(released.err());
            let is_called = |definition: &syn::ItemMacro| {
                later.iter().any(|it| mentions(it, |name| definition.ident.as_ref() == Some(name)))
            };
            block.stmts.pop_if(|last| matches!(last, Stmt::Item(syn::Item::Macro(it)) if !is_called(it)));
            block.stmts.extend(later);
        }
    }
}

/// Takes the marks that pass `test` off the names that `statements` take from around them, and gives those
/// names. The error is one that a variable of the statements' own would hide.
fn release(statements: &mut Vec<Stmt>, test: &dyn Fn(Mark) -> bool) -> Result<HashSet<Ident>, Ident> {
    let as_block = |statements| syn::ExprBlock {
        attrs: Vec::new(),
        label: None,
        block: syn::Block { brace_token: Default::default(), stmts: statements },
    };
    let mut code = syn::Expr::Block(as_block(std::mem::take(statements)));
    let mut released = HashSet::default();
    let mut uses = HashMap::<Ident, isize>::default();
    each_free(&mut code, &mut |name, _| {
        let written = unmarked(name).filter(|(_, mark)| test(*mark)).map(|(written, _)| written);
        *uses.entry(written.clone().unwrap_or_else(|| name.clone())).or_default() += 1;
        released.extend(written.clone());
        written.map(ToTokens::into_token_stream)
    });
    *statements = syn::parse2::<syn::Block>(code.into_token_stream()).expect("only names have changed").stmts;
    each_free(&mut syn::Expr::Block(as_block(statements.clone())), &mut |name, _| {
        *uses.entry(name.clone()).or_default() -= 1;
        None
    });
    released.iter().find(|&name| uses[name] != 0).cloned().map_or(Ok(released), Err)
}
