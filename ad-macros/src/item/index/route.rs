//! Reads the body of `index` or `index_mut` for the way from `self` to each element that it can return.
//!
//! `&self.data[i * n + j]` becomes a *route*, here `[0, i * n + j]`: the number of the branch that returned,
//! and the indices on its way. All else in the body stays as it is, so it may compute those in any way.

use super::reading::mark_of;
use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::syntax::{last_name, plain};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, Member, Pat, Path, Stmt, parse_quote};

/// One step towards an element. An index is held by the variables that it names.
#[derive(Clone)]
pub enum Step {
    Field {
        variant: Option<String>,
        member: Member,
    },
    Item([Ident; 1]),
    /// A start and a length.
    Window([Ident; 2]),
    /// Into a container that may have routes of its own, with the key of their type.
    Nested(Ident, Box<[Ident; 8]>),
}

impl Step {
    /// What it takes up in a route.
    pub fn words(&self) -> &[Ident] {
        match self {
            Self::Field { .. } => &[],
            Self::Item(words) => words,
            Self::Window(words) => words,
            Self::Nested(_, words) => &words[..],
        }
    }
}

pub struct Routes {
    /// The body, which gives a route in place of each element.
    pub body: syn::Block,
    pub branches: Vec<Vec<Step>>,
    /// The number of words in a route.
    pub length: usize,
    /// Those of its nested steps. They are to be declared before the body.
    pub keys: Vec<Ident>,
    /// The marks of the indices that are such steps.
    pub nested: Vec<Ident>,
}

/// What the body is read for.
#[derive(Clone, Copy)]
pub struct Purpose<'a> {
    pub gives_slice: bool,
    pub is_mutable: bool,
    /// The fields that hold a type with an `Index` of the user's.
    pub indexable_fields: &'a [String],
}

impl Routes {
    pub fn of(body: &syn::Block, purpose: Purpose, runtime: &Path) -> syn::Result<Self> {
        let mut router = Router {
            runtime,
            purpose,
            keys: Vec::new(),
            nested: Vec::new(),
            variables: Vec::new(),
            words: 0,
            branches: Vec::new(),
            error: None,
        };
        let mut body = body.clone();
        router.block(&mut body, true);
        let Router { branches, error, mut keys, nested, .. } = router;
        keys.retain(|key| pullback_ir::syntax::mentions(&body, |name| name == key));
        let words = |steps: &Vec<Step>| steps.iter().map(|step| step.words().len()).sum();
        let length = 1 + branches.iter().map(words).max().unwrap_or(0);
        error.map_or(Ok(Self { body, branches, length, keys, nested }), Err)
    }

    pub fn none() -> Self {
        Self {
            body: parse_quote!({ ::core::unreachable!() }),
            branches: Vec::new(),
            length: 1,
            keys: Vec::new(),
            nested: Vec::new(),
        }
    }
}

/// A part of `self` that an expression names or refers to.
#[derive(Clone, Default)]
struct Trail {
    steps: Vec<Step>,
    /// It is inside the `Option` that `get` gives, which has no shadow.
    is_optional: bool,
}

impl Trail {
    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    fn field(self, variant: Option<String>, member: Member) -> Self {
        if self.is_optional {
            return Self { is_optional: false, ..self };
        }
        self.then(Step::Field { variant, member })
    }
}

/// How an element is taken from a container.
#[derive(Clone, Copy)]
enum Access<'a> {
    /// By a method that only the standard containers are known to have.
    Standard,
    Read,
    /// By `index_mut`, at the index with this mark.
    Written(&'a Ident),
}

impl<'a> Access<'a> {
    fn of(index: &'a syn::ExprIndex) -> Self {
        mark_of(&index.index).map_or(Self::Read, Self::Written)
    }
}

/// What a variable of the body is known to be.
#[derive(Clone)]
enum Variable {
    Part(Trail),
    Range,
    Other,
}

struct Router<'a> {
    runtime: &'a Path,
    purpose: Purpose<'a>,
    keys: Vec<Ident>,
    nested: Vec<Ident>,
    /// Those in scope, innermost last.
    variables: Vec<(Ident, Variable)>,
    /// How many indices have been given names.
    words: usize,
    branches: Vec<Vec<Step>>,
    error: Option<Error>,
}

impl Router<'_> {
    fn block(&mut self, block: &mut syn::Block, is_result: bool) {
        let outer = self.variables.len();
        self.statements(block, is_result);
        self.variables.truncate(outer);
    }

    fn statements(&mut self, block: &mut syn::Block, is_result: bool) {
        let count = block.stmts.len();
        for (at, mut statement) in std::mem::take(&mut block.stmts).into_iter().enumerate() {
            match &mut statement {
                Stmt::Expr(expr, end) => self.expr(expr, is_result && end.is_none() && at + 1 == count),
                Stmt::Local(syn::Local { pat, init: Some(init), .. }) => {
                    self.visit_local_init_mut(init);
                    let variable = self.variable(&init.expr, &mut block.stmts);
                    self.bind(pat, variable);
                }
                Stmt::Local(local) => self.visit_pat_mut(&mut local.pat),
                _ => {}
            }
            block.stmts.push(statement);
        }
    }

    fn expr(&mut self, expr: &mut Expr, is_result: bool) {
        let outer = self.variables.len();
        let mut indices = Vec::new();
        match expr {
            Expr::Block(inner) if inner.label.is_none() => self.block(&mut inner.block, is_result),
            Expr::Unsafe(inner) => self.block(&mut inner.block, is_result),
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.expr(expr, is_result);
            }
            Expr::Match(choice) => {
                self.expr(&mut choice.expr, false);
                let matched: Vec<_> = match plain(&choice.expr) {
                    Expr::Tuple(tuple) => {
                        tuple.elems.iter().map(|it| self.variable(it, &mut indices)).collect()
                    }
                    other => vec![self.variable(other, &mut indices)],
                };
                for arm in &mut choice.arms {
                    self.bind_each(&mut arm.pat, &matched);
                    self.expr(&mut arm.body, is_result);
                    self.variables.truncate(outer);
                }
            }
            Expr::If(choice) => {
                if let Expr::Let(test) = &mut *choice.cond {
                    self.expr(&mut test.expr, false);
                    let matched = self.variable(&test.expr, &mut indices);
                    self.bind(&mut test.pat, matched);
                } else {
                    self.expr(&mut choice.cond, false);
                }
                self.block(&mut choice.then_branch, is_result);
                self.variables.truncate(outer);
                choice.else_branch.iter_mut().for_each(|(_, otherwise)| self.expr(otherwise, is_result));
            }
            Expr::Return(exit) => exit.expr.iter_mut().for_each(|result| self.expr(result, true)),
            Expr::Closure(_) => {}
            Expr::Macro(call) if diverges(&call.mac) => {}
            // As in `[&self.x, &self.y][axis]`. An index that is too large is left to the user's own code.
            Expr::Index(syn::ExprIndex { expr: listed, index, .. })
                if is_result && let Expr::Array(list) = plain(listed) =>
            {
                let numbers = (1..list.elems.len()).map(|count| count - 1);
                let patterns = numbers.map(|number| quote!(#number)).chain([quote!(_)]);
                let parts = list.elems.iter();
                *expr = parse_quote!(match #index { #(#patterns => #parts,)* });
                self.expr(expr, true);
            }
            _ if is_result => self.result(expr),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        if !indices.is_empty() {
            *expr = parse_quote!({ #(#indices)* #expr });
        }
    }

    /// Puts the route of an element in its place.
    fn result(&mut self, element: &mut Expr) {
        let mut indices = Vec::new();
        let Some(mut trail) = self.trail(element, &mut indices).filter(|trail| !trail.is_optional) else {
            let advice = "`#[autodiff]` cannot tell which part of `self` this is; name that part by its \
                          fields and indices, as in `&self.data[self.offset(i)]`, or use an ordinary method";
            self.error.get_or_insert(Error::new_spanned(element, advice));
            return;
        };
        if self.purpose.gives_slice && !matches!(trail.steps.last(), Some(Step::Window(_))) {
            trail = trail.then(self.window(element, quote!(..), &mut indices));
        }
        let runtime = self.runtime;
        let branch = self.branches.len();
        let words = trail.steps.iter().flat_map(Step::words);
        *element = parse_quote!({ #(#indices)* #runtime::Route::new([#branch #(, #words)*]) });
        self.branches.push(trail.steps);
    }

    /// What a variable is that gets the value of `expr`. `indices` gets statements that have to come first.
    fn variable(&mut self, expr: &Expr, indices: &mut Vec<Stmt>) -> Variable {
        if self.is_range(expr) {
            return Variable::Range;
        }
        // What is read from a constant field, such as an offset, cannot be returned and needs no route.
        let mut own = Vec::new();
        let is_copy = matches!(plain(expr), Expr::Index(_) | Expr::Unary(_));
        let trail = self.trail(expr, &mut own).filter(|_| !is_copy);
        indices.extend(own.into_iter().filter(|_| trail.is_some()));
        trail.map_or(Variable::Other, Variable::Part)
    }

    fn look_up(&self, expr: &Expr) -> Option<&Variable> {
        let Expr::Path(path) = plain(expr) else { return None };
        self.variables.iter().rev().find(|(name, _)| path.path.is_ident(name)).map(|(_, variable)| variable)
    }

    fn is_range(&self, expr: &Expr) -> bool {
        matches!(plain(expr), Expr::Range(_)) || matches!(self.look_up(expr), Some(Variable::Range))
    }

    fn trail(&mut self, expr: &Expr, indices: &mut Vec<Stmt>) -> Option<Trail> {
        match plain(expr) {
            Expr::Path(path) if path.path.is_ident("self") => Some(Trail::default()),
            Expr::Path(_) if let Some(Variable::Part(trail)) = self.look_up(expr) => Some(trail.clone()),
            Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => self.trail(expr, indices),
            Expr::Field(field) => Some(self.trail(&field.base, indices)?.field(None, field.member.clone())),
            Expr::Index(index) => self.indexed(&index.expr, &index.index, Access::of(index), indices),
            Expr::Block(inner) if inner.label.is_none() => self.trail_of_block(&inner.block, indices),
            Expr::MethodCall(call) => match (&*call.method.to_string(), call.args.first()) {
                ("index", Some(index)) => self.indexed(&call.receiver, index, Access::Read, indices),
                ("get_unchecked", Some(index)) => {
                    self.indexed(&call.receiver, index, Access::Standard, indices)
                }
                ("get", Some(index)) => Some(Trail {
                    is_optional: true,
                    ..self.indexed(&call.receiver, index, Access::Standard, indices)?
                }),
                ("unwrap_or_else", Some(Expr::Closure(otherwise))) if !panics(&otherwise.body) => None,
                ("unwrap" | "expect", _) | ("unwrap_or_else", Some(Expr::Closure(_))) => {
                    Some(self.trail(&call.receiver, indices)?.field(Some(String::new()), 0.into()))
                }
                ("as_ref" | "as_slice", None) => {
                    self.trail(&call.receiver, indices).filter(|trail| !trail.steps.is_empty())
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The block's variables stay inside it, and the words of the trail come out.
    fn trail_of_block(&mut self, block: &syn::Block, indices: &mut Vec<Stmt>) -> Option<Trail> {
        let mut block = block.clone();
        let Some(Stmt::Expr(tail, None)) = block.stmts.pop() else { return None };
        let outer = self.variables.len();
        self.statements(&mut block, false);
        let trail = self.trail(&tail, &mut block.stmts);
        self.variables.truncate(outer);
        let words: Vec<_> = trail.as_ref()?.steps.iter().flat_map(Step::words).collect();
        let statements = &block.stmts;
        indices.push(parse_quote!(let (#(#words,)*) = { #(#statements)* (#(#words,)*) };));
        trail
    }

    /// Whether the container at the end of `trail` may have an `Index` of the user's, as `self` has.
    fn may_have_routes(&self, trail: &Trail) -> bool {
        let field = trail.steps.iter().rev().find_map(|step| match step {
            Step::Field { variant, member } if variant.as_deref() != Some("") => Some(member),
            _ => None,
        });
        field.is_none_or(|member| self.purpose.indexable_fields.contains(&quote!(#member).to_string()))
    }

    /// Unless the step is nested, rustc confirms that the container is a standard one, whose methods mean what
    /// they seem to.
    fn indexed(
        &mut self,
        container: &Expr,
        index: &Expr,
        access: Access,
        indices: &mut Vec<Stmt>,
    ) -> Option<Trail> {
        let trail = self.trail(container, indices)?;
        // In `index_mut`, an index without a mark may still be a call of the other's `index_mut`.
        let is_known = match access {
            Access::Standard => false,
            Access::Read => !self.purpose.is_mutable,
            Access::Written(_) => true,
        };
        if is_known && !self.is_range(index) && self.may_have_routes(&trail) {
            return Some(trail.then(self.nested(container, index, access, indices)));
        }
        trail.steps.first()?;
        if self.is_range(index) {
            let range = quote!(::core::clone::Clone::clone(&(#index)));
            return Some(trail.then(self.window(container, range, indices)));
        }
        let runtime = self.runtime;
        let word = self.word();
        let step = quote_spanned!(index.span()=> route_step(&#container, #index));
        indices.push(parse_quote!(let #word = #runtime::#step;));
        Some(trail.then(Step::Item([word])))
    }

    fn nested(&mut self, container: &Expr, index: &Expr, access: Access, indices: &mut Vec<Stmt>) -> Step {
        let runtime = self.runtime;
        let key = self.word();
        let words = std::array::from_fn(|_| self.word());
        let step = match access {
            Access::Written(mark) => {
                self.nested.push(mark.clone());
                quote_spanned!(index.span()=> nested_step_written(#key, &#container, #index))
            }
            _ => quote_spanned!(index.span()=> nested_step(#key, &#container, #index)),
        };
        indices.push(parse_quote!(let [#(#words),*] = #runtime::#step;));
        self.keys.push(key.clone());
        Step::Nested(key, Box::new(words))
    }

    fn window(&mut self, items: &Expr, range: TokenStream, indices: &mut Vec<Stmt>) -> Step {
        let runtime = self.runtime;
        let start = self.word();
        let len = self.word();
        indices.push(parse_quote!(let (#start, #len) = #runtime::route_window(&#items, #range);));
        Step::Window([start, len])
    }

    fn word(&mut self) -> Ident {
        self.words += 1;
        format_ident!("index{}__", self.words, span = Span::mixed_site())
    }

    /// Binds a pattern for one value, or for a tuple of several.
    fn bind_each(&mut self, pattern: &mut Pat, matched: &[Variable]) {
        match (pattern, matched) {
            (pattern, [only]) => self.bind(pattern, only.clone()),
            (Pat::Guard(guarded), _) => {
                self.bind_each(&mut guarded.pat, matched);
                self.expr(&mut guarded.guard, false);
            }
            (Pat::Tuple(tuple), _) if tuple.elems.len() == matched.len() => {
                tuple.elems.iter_mut().zip(matched).for_each(|(part, it)| self.bind(part, it.clone()));
            }
            (pattern, _) => self.visit_pat_mut(pattern),
        }
    }

    fn bind(&mut self, pattern: &mut Pat, variable: Variable) {
        let name_of = |path: &Path| Some(last_name(path).trim_start_matches("r#").to_string());
        match (pattern, variable) {
            (Pat::Ident(name), variable) if name.mutability.is_none() && name.subpat.is_none() => {
                self.variables.push((name.ident.clone(), variable));
            }
            (
                Pat::Type(syn::PatType { pat, .. }) | Pat::Reference(syn::PatReference { pat, .. }),
                variable,
            ) => {
                self.bind(pat, variable);
            }
            (Pat::Guard(guarded), variable) => {
                self.bind(&mut guarded.pat, variable);
                self.expr(&mut guarded.guard, false);
            }
            (Pat::Struct(record), Variable::Part(trail)) => {
                for field in &mut record.fields {
                    let part = trail.clone().field(name_of(&record.path), field.member.clone());
                    self.bind(&mut field.pat, Variable::Part(part));
                }
            }
            (Pat::TupleStruct(record), Variable::Part(trail)) => {
                self.bind_in_order(record.elems.iter_mut(), name_of(&record.path), &trail);
            }
            (Pat::Tuple(tuple), Variable::Part(trail)) => {
                self.bind_in_order(tuple.elems.iter_mut(), None, &trail)
            }
            (pattern, _) => self.visit_pat_mut(pattern),
        }
    }

    /// After a `..`, the positions of the fields are not known.
    fn bind_in_order<'p>(
        &mut self,
        patterns: impl Iterator<Item = &'p mut Pat>,
        variant: Option<String>,
        trail: &Trail,
    ) {
        let mut is_counted = true;
        for (at, pattern) in patterns.enumerate() {
            is_counted &= !matches!(pattern, Pat::Rest(_));
            let part = is_counted.then(|| trail.clone().field(variant.clone(), at.into()));
            self.bind(pattern, part.map_or(Variable::Other, Variable::Part));
        }
    }
}

/// Finds the `return`s and the variables in all other code.
impl VisitMut for Router<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.expr(expr, false);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.block(block, false);
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        self.variables.push((binding.ident.clone(), Variable::Other));
        visit_mut::visit_pat_ident_mut(self, binding);
    }
}

fn diverges(call: &syn::Macro) -> bool {
    ["panic", "unreachable", "unimplemented", "todo"].contains(&&*last_name(&call.path))
}

fn panics(expr: &Expr) -> bool {
    match plain(expr) {
        Expr::Macro(call) => diverges(&call.mac),
        Expr::Block(inner) => match &inner.block.stmts[..] {
            [Stmt::Macro(call)] => diverges(&call.mac),
            [Stmt::Expr(only, _)] => panics(only),
            _ => false,
        },
        _ => false,
    }
}
