//! Finds the variables that a piece of the user's syntax takes from around it.

use super::bindings;
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use proc_macro2::{Group, Ident, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, Pat};

/// How a free variable occurs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    /// As the receiver of `len` or `is_empty`.
    Measured,
    /// In a way that only reads it, if it is a standard sequence.
    Viewed,
    Mentioned,
    /// As the receiver of a method that might take `&mut self`.
    Receiver,
    /// At the root of something that is assigned or mutably borrowed.
    Written,
}

/// What a piece of syntax does beyond computing a value.
#[derive(Default)]
pub struct Reach {
    /// It has a `return`, `?`, `break` or `continue` that leaves it.
    pub exits: bool,
    pub has_unknown_macro: bool,
}

pub const OBSERVING_MACROS: [&str; 14] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "print",
    "println",
    "eprint",
    "eprintln",
    "write",
    "writeln",
    "format",
    "matches",
];
/// anyhow's. The first two may return an error.
pub const REPORTING_MACROS: [&str; 4] = ["bail", "ensure", "anyhow", "format_err"];
pub const DIVERGING_MACROS: [&str; 4] = ["panic", "unreachable", "todo", "unimplemented"];

/// The methods of slices that take `&self`, and give what may borrow from it.
const VIEWING_METHODS: [&str; 12] = [
    "iter",
    "windows",
    "chunks",
    "chunks_exact",
    "rchunks",
    "first",
    "last",
    "get",
    "as_slice",
    "split_at",
    "split_first",
    "split_last",
];

/// Shows each free variable of `expr` to `found`, which may give tokens to put in its place.
pub fn each_free(expr: &mut Expr, found: &mut dyn FnMut(&Ident, Usage) -> Option<TokenStream>) -> Reach {
    let mut walker = Walker { found, bound: Vec::new(), usage: Usage::Mentioned, reach: Reach::default() };
    walker.visit_expr_mut(expr);
    walker.reach
}

// What `break`, `continue` and `return` look for among the bound names.
const LOOP: &str = "'loop";
const CLOSURE: &str = "'return";

struct Walker<'a> {
    found: &'a mut dyn FnMut(&Ident, Usage) -> Option<TokenStream>,
    bound: Vec<String>,
    usage: Usage,
    reach: Reach,
}

impl Walker<'_> {
    fn is_bound(&self, name: &str) -> bool {
        self.bound.iter().any(|bound| bound == name)
    }

    fn occurrence(&mut self, name: &Ident, usage: Usage) -> Option<TokenStream> {
        if self.is_bound(&name.to_string()) { None } else { (self.found)(name, usage) }
    }

    fn bind(&mut self, pattern: &Pat) {
        self.bound.extend(bindings(pattern).iter().map(|binding| binding.ident.to_string()));
    }

    fn enter_loop(&mut self, label: Option<&syn::Label>) {
        self.bound.push(LOOP.into());
        self.bound.extend(label.map(|label| label.name.to_string()));
    }

    fn exit(&mut self, label: Option<&syn::Lifetime>, default: &str) {
        self.reach.exits |= !self.is_bound(&label.map_or(default.into(), ToString::to_string));
    }

    fn used(&mut self, expr: &mut Expr, usage: Usage) {
        self.usage = usage;
        self.visit_expr_mut(expr);
    }

    fn tokens(&mut self, stream: TokenStream, usage: Usage) -> TokenStream {
        let trees: Vec<_> = stream.into_iter().collect();
        let punct = |at: usize| match trees.get(at) {
            Some(TokenTree::Punct(punct)) => Some((punct.as_char(), punct.spacing())),
            _ => None,
        };
        let mut rewritten = TokenStream::new();
        for (at, tree) in trees.iter().enumerate() {
            let replacement = match tree {
                TokenTree::Group(group) => {
                    let mut inner = Group::new(group.delimiter(), self.tokens(group.stream(), usage));
                    inner.set_span(group.span());
                    Some(inner.into_token_stream())
                }
                TokenTree::Ident(name) => {
                    let before = (punct(at.wrapping_sub(2)), punct(at.wrapping_sub(1)));
                    let is_member = match before {
                        (Some(('.', Spacing::Joint)), Some(('.', _))) => false,
                        (_, Some(('.' | '\'', _))) | (Some((':', _)), Some((':', _))) => true,
                        _ => false,
                    };
                    let is_label = matches!(punct(at + 1), Some((':', _) | ('!', Spacing::Alone)));
                    self.reach.exits |= name == "return" || name == "break" || name == "continue";
                    if is_member || is_label { None } else { self.occurrence(name, usage) }
                }
                _ => None,
            };
            rewritten.extend(replacement.unwrap_or_else(|| tree.to_token_stream()));
        }
        rewritten
    }
}

fn matches_arguments(input: syn::parse::ParseStream) -> syn::Result<(Expr, Pat, Option<Expr>)> {
    let tested = input.parse()?;
    input.parse::<syn::Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input.parse::<Option<syn::Token![if]>>()?.map(|_| input.parse()).transpose()?;
    input.parse::<Option<syn::Token![,]>>()?;
    Ok((tested, pattern, guard))
}

/// The expressions that a standard macro is given.
pub fn arguments_of(call: &syn::Macro) -> Vec<Expr> {
    let list = syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated;
    let tested = |(tested, _, guard): (Expr, Pat, Option<Expr>)| [tested].into_iter().chain(guard).collect();
    let arguments = call.parse_body_with(list).map(Vec::from_iter);
    arguments.or_else(|_| call.parse_body_with(matches_arguments).map(tested)).unwrap_or_default()
}

/// The pattern of a `matches!`.
pub fn pattern_of(call: &syn::Macro) -> Option<Pat> {
    let (_, pattern, _) = call.parse_body_with(matches_arguments).ok()?;
    (crate::syntax::last_name(&call.path) == "matches").then_some(pattern)
}

impl VisitMut for Walker<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        self.bind(pattern);
        if let Pat::Guard(guarded) = pattern {
            self.visit_expr_mut(&mut guarded.guard);
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let outer = self.bound.len();
        visit_mut::visit_block_mut(self, block);
        self.bound.truncate(outer);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
        self.bind(&local.pat);
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        let outer = self.bound.len();
        visit_mut::visit_arm_mut(self, arm);
        self.bound.truncate(outer);
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        self.visit_expr_mut(&mut field.expr);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let name = crate::syntax::last_name(&call.path);
        let known = [&OBSERVING_MACROS[..], &DIVERGING_MACROS, &REPORTING_MACROS, &["vec", "dbg"]];
        let is_standard = known.concat().contains(&&*name);
        if REPORTING_MACROS[..2].contains(&&*name) {
            self.exit(None, CLOSURE);
        }
        self.reach.has_unknown_macro |= !is_standard;
        if let Some((mut tested, mut pattern, mut guard)) =
            call.parse_body_with(matches_arguments).ok().filter(|_| name == "matches")
        {
            let outer = self.bound.len();
            self.visit_expr_mut(&mut tested);
            self.visit_pat_mut(&mut pattern);
            guard.iter_mut().for_each(|guard| self.visit_expr_mut(guard));
            self.bound.truncate(outer);
            let guard = guard.into_iter();
            call.tokens = quote!(#tested, #pattern #(if #guard)*);
            return;
        }
        let list = syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated;
        let Some(mut arguments) = call.parse_body_with(list).ok() else {
            let usage = if is_standard { Usage::Mentioned } else { Usage::Written };
            call.tokens = self.tokens(call.tokens.clone(), usage);
            return;
        };
        let mut named = Vec::new();
        let mut inline = Vec::new();
        for argument in &mut arguments {
            match argument {
                Expr::Assign(assign) if is_standard => {
                    named.push(assign.left.to_token_stream().to_string());
                    self.visit_expr_mut(&mut assign.right);
                }
                Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) if name != "vec" => {
                    inline.extend(
                        crate::syntax::format_captures(&text.value()).map(|name| (name, text.span())),
                    );
                }
                _ => self.used(argument, if is_standard { Usage::Mentioned } else { Usage::Written }),
            }
        }
        // A name inside a string cannot be replaced, so it becomes a named argument.
        for (name, span) in inline.into_iter().filter(|(name, _)| !named.contains(name)) {
            if let Ok(mut name) = syn::parse_str::<Ident>(&name) {
                name.set_span(span);
                let value = self.occurrence(&name, Usage::Mentioned);
                arguments.extend(value.map(|value| Expr::Verbatim(quote!(#name = #value))));
            }
        }
        call.tokens = arguments.into_token_stream();
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let usage = std::mem::replace(&mut self.usage, Usage::Mentioned);
        let inherited = if usage == Usage::Written { usage } else { Usage::Mentioned };
        let outer = self.bound.len();
        match expr {
            Expr::Path(path) => {
                if let Some(tokens) = path.path.get_ident().and_then(|name| self.occurrence(name, usage)) {
                    *expr = Expr::Verbatim(tokens);
                }
            }
            Expr::Field(field) => self.used(&mut field.base, inherited),
            Expr::Paren(paren) => self.used(&mut paren.expr, usage),
            Expr::Unary(unary) => self.used(&mut unary.expr, inherited),
            Expr::Tuple(tuple) => tuple.elems.iter_mut().for_each(|part| self.used(part, inherited)),
            Expr::Array(array) => array.elems.iter_mut().for_each(|part| self.used(part, inherited)),
            Expr::Index(index) => {
                let is_read = usage < Usage::Receiver;
                self.used(&mut index.expr, if is_read { Usage::Viewed } else { inherited });
                self.visit_expr_mut(&mut index.index);
            }
            Expr::Reference(borrow) => {
                self.used(&mut borrow.expr, borrow.mutability.map_or(Usage::Viewed, |_| Usage::Written))
            }
            Expr::RawAddr(address) => self.used(&mut address.expr, Usage::Written),
            Expr::Assign(assign) => {
                self.used(&mut assign.left, Usage::Written);
                self.visit_expr_mut(&mut assign.right);
            }
            Expr::Binary(binary)
                if matches!(pullback_rules::operations::Binary::of(&binary.op), Some((_, true))) =>
            {
                self.used(&mut binary.left, Usage::Written);
                self.visit_expr_mut(&mut binary.right);
            }
            Expr::MethodCall(call) => {
                let usage = match &*call.method.to_string() {
                    "len" | "is_empty" => Usage::Measured,
                    name if VIEWING_METHODS.contains(&name) => Usage::Viewed,
                    name if name.ends_with("_assign") || name == "clone_from" => Usage::Written,
                    name if pullback_rules::partials::FloatFn::method(name).is_some() => Usage::Mentioned,
                    _ => Usage::Receiver,
                };
                self.used(&mut call.receiver, usage);
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            }
            // Its bindings stay until the `if` or `while` around it ends.
            Expr::Let(test) => {
                self.visit_expr_mut(&mut test.expr);
                return self.bind(&test.pat);
            }
            Expr::Binary(_) => return visit_mut::visit_expr_mut(self, expr),
            Expr::If(choice) => {
                self.visit_expr_mut(&mut choice.cond);
                self.visit_block_mut(&mut choice.then_branch);
                self.bound.truncate(outer);
                choice.else_branch.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
            }
            Expr::ForLoop(each) => {
                self.visit_expr_mut(&mut each.expr);
                self.bind(&each.pat);
                self.enter_loop(each.label.as_ref());
                self.visit_block_mut(&mut each.body);
            }
            _ => {
                match expr {
                    Expr::While(repeat) => self.enter_loop(repeat.label.as_ref()),
                    Expr::Loop(repeat) => self.enter_loop(repeat.label.as_ref()),
                    Expr::Block(block) => self.bound.extend(block.label.iter().map(|l| l.name.to_string())),
                    Expr::Closure(_) | Expr::Async(_) => self.bound.push(CLOSURE.into()),
                    Expr::Return(_) | Expr::Try(_) => self.exit(None, CLOSURE),
                    Expr::Break(exit) => self.exit(exit.label.as_ref(), LOOP),
                    Expr::Continue(exit) => self.exit(exit.label.as_ref(), LOOP),
                    _ => {}
                }
                visit_mut::visit_expr_mut(self, expr);
            }
        }
        self.bound.truncate(outer);
    }
}
