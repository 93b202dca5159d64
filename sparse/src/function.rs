//! Finds the loop nests of a function and replaces each by calls. Everything around them stays as written.
//!
//! A loop that is no nest may still run in its written order: over a fiber's stored entries, or in full
//! around nests. It is refused if that would visit every coordinate of a sparse matrix.

use crate::absent::warnings;
use crate::emit::site::Site;
use crate::emit::{Kernel, Primitive};
use crate::fields::name_fields;
use crate::ir::{Nest, Operand, Statement, Step, Storage};
use crate::read::scope::{Scope, Sort};
use crate::read::syntax::{SHAPE_QUERIES, name_of, names_in, root_of, ungrouped};
use crate::read::{Fresh, Reader, assigned_places};
use crate::reuse::Reuse;
use crate::spelling::respelled;
use crate::stored::{Lookup, StoredLoop, over_stored};
use crate::{Context, Options, dependence, identity, normalize};
use proc_macro2::{Ident, TokenStream};
use pullback_ir::syntax::mentions;
use pullback_ir::syntax::visitors::visit::{self, Visit};
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use quote::format_ident;
use syn::parse::Parser;
use syn::{Block, Error, Expr, ExprForLoop, Pat, Result, Stmt};

pub struct Sparsified {
    pub body: Block,
    /// The same, but it makes its result in the storage of `out`, a `&mut` to an earlier one.
    pub reusing: Option<(Ident, Block)>,
    pub primitives: Vec<Primitive>,
    /// What was decided, a sentence each.
    pub report: Vec<String>,
}

/// With `is_marked` the whole function is a kernel; without, only the loops that carry the attribute are.
pub fn sparsify(
    sig: &syn::Signature,
    body: &Block,
    is_marked: bool,
    context: &Context,
) -> Result<Sparsified> {
    let scope = Scope::new(sig, body, context.types.clone());
    let reuse = Reuse::find(&scope, sig, body, context);
    let primitives = Vec::new();
    let report = Vec::new();
    let context = context.clone();
    let mut rewriter = Rewriter {
        scope,
        context,
        is_marked,
        outer: Vec::new(),
        reuse,
        depth: 0,
        primitives,
        report,
        error: None,
    };
    let mut body = body.clone();
    rewriter.visit_block_mut(&mut body);
    let Rewriter { reuse, primitives, report, error, .. } = rewriter;
    let reusing = reuse.map(|reuse| reuse.apply(&body));
    error.map_or(Ok(Sparsified { body, reusing, primitives, report }), Err)
}

struct Rewriter {
    scope: Scope,
    context: Context,
    is_marked: bool,
    /// The loops around this point that subscript tensors, and run in their written order.
    outer: Vec<Sweep>,
    reuse: Option<Reuse>,
    /// How many blocks are open.
    depth: usize,
    primitives: Vec<Primitive>,
    report: Vec<String>,
    error: Option<Error>,
}

/// A loop or a closure that runs as written.
#[derive(Default)]
struct Sweep {
    /// Its variables.
    names: Vec<Ident>,
    /// If they take every value of a range, the reason why no nest has them.
    full: Option<Error>,
    assigned: Vec<Ident>,
}

/// What a loop indexes.
#[derive(Default)]
struct Uses {
    /// A sparse tensor, or something that may be one.
    sparse: bool,
    arrays: bool,
    by_its_variable: bool,
    has_inner_loop: bool,
}

fn uses_of(scope: &Scope, each: &ExprForLoop) -> Uses {
    struct Search<'a>(&'a Scope, Vec<Ident>, Uses);
    impl Visit<'_> for Search<'_> {
        fn visit_local(&mut self, local: &syn::Local) {
            if local.init.as_ref().is_some_and(|init| mentions(&init.expr, |name| self.1.contains(name))) {
                self.1.extend(names_in(&local.pat));
            }
            visit::visit_local(self, local);
        }

        fn visit_expr(&mut self, expr: &Expr) {
            self.2.has_inner_loop |= matches!(expr, Expr::ForLoop(_));
            if let Some(Lookup { tensor, index }) = Lookup::of(expr) {
                match self.0.binding_of(tensor).and_then(|binding| binding.sort.storage.as_ref()) {
                    Some(Storage::Sparse(_)) => self.2.sparse = true,
                    Some(Storage::Array(..)) => self.2.arrays = true,
                    Some(Storage::Scalar | Storage::Slice) => {}
                    None => self.2.sparse |= matches!(index, Expr::Array(_)),
                }
                self.2.by_its_variable |= mentions(index, |name| self.1.contains(name));
            }
            visit::visit_expr(self, expr);
        }
    }
    let mut search = Search(scope, names_in(&each.pat), Uses::default());
    search.visit_block(&each.body);
    search.2
}

/// Whether `statement` may read or write the elements of `name`.
fn touches(statement: &Stmt, name: &Ident) -> bool {
    struct Erase;
    impl VisitMut for Erase {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            match expr {
                Expr::MethodCall(call) if is_shape_query(call) => *expr = syn::parse_quote!(0),
                _ => visit_mut::visit_expr_mut(self, expr),
            }
        }
    }
    let mut copy = statement.clone();
    Erase.visit_stmt_mut(&mut copy);
    mentions(&copy, |word| word == name)
}

fn is_shape_query(call: &syn::ExprMethodCall) -> bool {
    name_of(&call.receiver).is_some() && SHAPE_QUERIES.iter().any(|query| call.method == query)
}

/// Whether an iterator counts through a range, as opposed to giving the items of a list.
fn counts(iterator: &Expr) -> bool {
    match ungrouped(iterator) {
        Expr::MethodCall(call) => call.method == "enumerate" || counts(&call.receiver),
        other => matches!(other, Expr::Range(_)),
    }
}

impl Rewriter {
    fn scoped(&mut self, patterns: &[&Pat], visit: impl FnOnce(&mut Self)) {
        let outer = self.scope.bindings.len();
        patterns.iter().for_each(|pattern| self.scope.declare(pattern, Sort::default(), Vec::new(), false));
        visit(self);
        self.scope.bindings.truncate(outer);
    }

    /// Rewrites a loop, or the loops inside it. `at` is its place in the function's own block.
    fn for_loop(&mut self, each: &mut ExprForLoop, fresh: &Fresh, at: Option<usize>) -> Option<Expr> {
        let outer = (self.is_marked, self.context.is_parallel, self.context.may_visit_all);
        if let Some((_, options)) = Options::take_from(&mut each.attrs) {
            let options = options.map_err(|error| self.error.get_or_insert(error)).unwrap_or_default();
            self.is_marked = true;
            self.context.is_parallel = options.is_parallel;
            self.context.may_visit_all |= options.may_visit_all;
        }
        let bindings = self.scope.bindings.len();
        let fields = if self.is_marked { name_fields(&self.scope, each) } else { Vec::new() };
        for field in &fields {
            let Stmt::Local(local) = field else { continue };
            self.scope.bind(local);
        }
        Lookup::all_in(&each.body).into_iter().for_each(|lookup| self.refuse_dense_sweep(lookup));
        // The storage of a result is reused by rewriting the nest, which would lose these names.
        let at = at.filter(|_| fields.is_empty());
        let uses = uses_of(&self.scope, each);
        // Loops over slices alone are ordinary code. Those over arrays are too, but gain a derivative here.
        let is_nest =
            self.is_marked && (uses.sparse || uses.arrays) && (uses.by_its_variable || !uses.has_inner_loop);
        let replacement = match is_nest.then(|| self.compile(each, fresh)) {
            Some(Ok((nest, steps))) if !self.would_copy(&nest, &steps) => Some(self.emit(&nest, &steps, at)),
            Some(Ok((nest, steps))) if uses.sparse => {
                let checks = Site { nest: &nest, steps: &steps, context: &self.context }.checks(None);
                Some(self.over_stored(each, checks).unwrap_or_else(|| self.emit(&nest, &steps, at)))
            }
            Some(Err(error)) if uses.sparse => self.in_order(each, &uses, error),
            Some(_) => self.as_written(each, Some(Sweep::default())),
            None => self.as_written(each, None),
        };
        (self.is_marked, self.context.is_parallel, self.context.may_visit_all) = outer;
        self.scope.bindings.truncate(bindings);
        if fields.is_empty() {
            return replacement;
        }
        let replacement = replacement.unwrap_or_else(|| Expr::ForLoop(each.clone()));
        Some(block_of(code!(#(#fields)* #replacement)))
    }

    /// Whether reverse mode would copy a whole operand for each iteration of an outer loop, where ordinary
    /// code keeps only the elements that it reads.
    fn would_copy(&self, nest: &Nest, steps: &[Step]) -> bool {
        let is_overwritten = |operand: &Operand| {
            operand.storage.rank() > 0
                && self.outer.iter().flat_map(|sweep| &sweep.assigned).any(|name| *name == operand.label)
        };
        let reads_such = |step: &Step| match step {
            Step::Run(it) => it.reads(nest).iter().any(|read| is_overwritten(&nest[read.operand])),
            _ => false,
        };
        self.context.modes.is_some_and(|modes| modes.reverse)
            && steps.iter().any(reads_such)
            && !nest.operands.iter().any(|it| it.format().is_some() && is_overwritten(it))
    }

    /// Runs a loop that is no nest, for the reason `refusal`, in its written order if that is cheap.
    fn in_order(&mut self, each: &mut ExprForLoop, uses: &Uses, refusal: Error) -> Option<Expr> {
        // Each insertion would move the entries after it.
        if !self.writes_sparse(each) {
            if let Some(replacement) = self.over_stored(each, TokenStream::new()) {
                return Some(replacement);
            }
            if uses.has_inner_loop || !counts(&each.expr) {
                let name = &each.pat;
                self.report
                    .push(format!("The loop over `{}` runs as written. In it, {refusal}.", code!(#name)));
                let full = counts(&each.expr).then_some(refusal);
                return self.as_written(each, Some(Sweep { full, ..Sweep::default() }));
            }
        }
        self.error.get_or_insert(refusal);
        None
    }

    fn over_stored(&mut self, each: &ExprForLoop, checks: TokenStream) -> Option<Expr> {
        let name = &each.pat;
        let found = over_stored(&self.scope, each, &self.context);
        let StoredLoop { tensor, before, mut each } = found.filter(|_| !self.writes_sparse(each))?;
        self.report
            .push(format!("The loop over `{}` runs in order over the entries of `{tensor}`.", code!(#name)));
        self.as_written(&mut each, Some(Sweep::default()));
        let mut replacement = block_of(checks);
        self.visit_expr_mut(&mut replacement);
        Some(block_of(code!(#replacement #before #each)))
    }

    /// Rewrites what is inside a loop. The loop itself has no replacement.
    fn as_written(&mut self, each: &mut ExprForLoop, sweep: Option<Sweep>) -> Option<Expr> {
        let ExprForLoop { pat, body, expr, .. } = each;
        let outer = self.outer.len();
        self.visit_expr_mut(expr);
        if let Some(sweep) = sweep {
            let assigned = assigned_places(body).into_iter().filter_map(root_of).cloned().collect();
            self.outer.push(Sweep { names: names_in(pat), assigned, ..sweep });
            // One iteration is too little work for threads.
            self.context.is_parallel = false;
        }
        self.scoped(&[pat], |this| this.visit_block_mut(body));
        self.outer.truncate(outer);
        None
    }

    /// Refuses a lookup that runs as written for every value of two variables.
    fn refuse_dense_sweep(&mut self, Lookup { tensor, index }: Lookup) {
        let is_sparse = self
            .scope
            .binding_of(tensor)
            .is_some_and(|it| matches!(it.sort.storage, Some(Storage::Sparse(_))));
        let sweeps = self.outer.iter().filter(|sweep| mentions(index, |name| sweep.names.contains(name)));
        if let (true, Some(refusal)) = (is_sparse, sweeps.filter_map(|sweep| sweep.full.as_ref()).nth(1)) {
            self.error.get_or_insert(refusal.clone());
        }
    }

    fn writes_sparse(&self, each: &ExprForLoop) -> bool {
        let mut written =
            assigned_places(&each.body).into_iter().filter(|place| matches!(place, Expr::Index(_)));
        written.any(|place| {
            matches!(
                root_of(place).and_then(|root| self.scope.find(root)?.sort.storage.as_ref()),
                Some(Storage::Sparse(_))
            )
        })
    }

    fn compile(&self, each: &ExprForLoop, fresh: &Fresh) -> Result<(Nest, Vec<Step>)> {
        let each = respelled(&self.scope, each);
        let mut reader = Reader::new(&self.scope, fresh, &each);
        reader.for_loop(&each)?;
        let Reader { mut nest, mut statements, .. } = reader;
        identity::find(&nest, &mut statements);
        dependence::check(&nest, &statements)?;
        statements.iter().try_for_each(|statement| self.admit(&nest, statement))?;
        let steps = normalize::normalize(&mut nest, statements)?;
        Ok((nest, steps))
    }

    fn admit(&self, nest: &Nest, statement: &Statement) -> Result<()> {
        let target = &nest[statement.target.operand];
        let is_lent = self
            .scope
            .bindings
            .iter()
            .any(|it| it.name == target.label && it.is_parameter && it.sort.is_reference);
        if self.context.modes.is_some() && target.is_parameter && target.format().is_some() && is_lent {
            return statement.refuse(format!(
                "this may change the pattern of `{}`, which its shadow could not follow; return a new tensor \
                 instead",
                target.label
            ));
        }
        let is_in_sweep = self.outer.iter().any(|sweep| sweep.full.is_some());
        for access in statement.reads(nest).into_iter().filter(|_| is_in_sweep) {
            let levels = nest[access.operand].format().into_iter().flat_map(|format| &format.levels);
            if !levels.map(|level| !access.subscripts[level.dimension].variables().is_empty()).is_sorted() {
                return statement.refuse(format!(
                    "the outer loop cannot be reordered, so it has to run as written, against the order of \
                     `{}`; convert that first, so that the outer loop runs over its first level",
                    nest[access.operand].label
                ));
            }
        }
        Ok(())
    }

    fn emit(&mut self, nest: &Nest, steps: &[Step], at: Option<usize>) -> Expr {
        let mut names = Vec::new();
        for step in steps {
            if let Step::Run(statement) = step {
                let kernel = Kernel::new(nest, statement, &self.context);
                let name = format_ident!("{}_{}", self.context.prefix, self.primitives.len());
                self.report.extend(kernel.report());
                self.primitives.push(kernel.primitive(&name));
                names.push(name);
            }
        }
        if !self.context.may_visit_all {
            self.primitives.last_mut().into_iter().for_each(|last| last.items.extend(warnings(nest, steps)));
        }
        let site = Site { nest, steps, context: &self.context };
        let checks = site.checks(None);
        let calls = site.calls(&names);
        if let (Some(reuse), Some(at)) = (&mut self.reuse, at) {
            reuse.notice(at, &site, &calls);
        }
        let mut replacement = block_of(code!(#checks #calls));
        self.visit_expr_mut(&mut replacement);
        replacement
    }
}

pub fn block_of(statements: TokenStream) -> Expr {
    let stmts = Block::parse_within.parse2(statements).expect("generated code parses");
    Expr::Block(syn::ExprBlock {
        attrs: Vec::new(),
        label: None,
        block: Block { brace_token: Default::default(), stmts },
    })
}

impl VisitMut for Rewriter {
    fn visit_block_mut(&mut self, block: &mut Block) {
        self.depth += 1;
        self.scoped(&[], |this| {
            let mut fresh = Fresh::new();
            for (at, statement) in block.stmts.iter_mut().enumerate() {
                let written = statement.clone();
                match statement {
                    Stmt::Expr(Expr::ForLoop(each), _) => {
                        if let Some(replacement) =
                            this.for_loop(each, &fresh, (this.depth == 1).then_some(at))
                        {
                            *statement = Stmt::Expr(replacement, None);
                        }
                    }
                    Stmt::Local(local) => {
                        local.init.iter_mut().for_each(|init| this.visit_local_init_mut(init))
                    }
                    other => this.visit_stmt_mut(other),
                }
                let is_touched =
                    |id| this.scope.bindings.iter().any(|it| it.id == id && touches(&written, &it.name));
                fresh.retain(|&(id, _)| !is_touched(id));
                if let Stmt::Local(local) = &written {
                    fresh.extend(this.scope.bind(local));
                }
            }
        });
        self.depth -= 1;
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(&[&arm.pat.clone()], |this| visit_mut::visit_arm_mut(this, arm));
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let tokens = &call.tokens;
        if let (true, Ok(mut list)) = (call.path.is_ident("vec"), syn::parse2::<Expr>(code!([#tokens]))) {
            self.visit_expr_mut(&mut list);
            if let Some(proc_macro2::TokenTree::Group(group)) = code!(#list).into_iter().next() {
                call.tokens = group.stream();
            }
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        Lookup::of(expr).into_iter().for_each(|lookup| self.refuse_dense_sweep(lookup));
        match expr {
            Expr::MethodCall(call) if self.is_marked && counts(&call.receiver) => {
                self.visit_expr_mut(&mut call.receiver);
                for argument in &mut call.args {
                    let inputs = if let Expr::Closure(it) = &*argument { Some(&it.inputs) } else { None };
                    let names = inputs.into_iter().flatten().flat_map(names_in).collect();
                    let advice = "this would visit every coordinate of a sparse tensor, since \
                                  `#[sparse_kernel]` compiles only `for` loops; write it as one";
                    let full = Some(Error::new_spanned(&call.method, advice));
                    self.outer.push(Sweep { names, full, assigned: Vec::new() });
                    self.visit_expr_mut(argument);
                    self.outer.pop();
                }
            }
            Expr::ForLoop(each) => {
                if let Some(replacement) = self.for_loop(each, &Fresh::new(), None) {
                    *expr = replacement;
                }
            }
            // An array's methods have no derivatives, and its shape needs none.
            Expr::MethodCall(call) if self.context.modes.is_some() && is_shape_query(call) => {
                let krate = &self.context.krate;
                let receiver = &call.receiver;
                if let Some(Storage::Array(..) | Storage::Sparse(_)) =
                    self.scope.binding_of(receiver).and_then(|it| it.sort.storage.as_ref())
                {
                    *call.receiver = syn::parse_quote!(#krate::stop_gradient(&#receiver));
                }
            }
            Expr::Let(test) => {
                self.visit_expr_mut(&mut test.expr);
                self.scope.declare(&test.pat, Sort::default(), Vec::new(), false);
            }
            Expr::Closure(closure) => {
                let inputs = closure.inputs.clone();
                self.scoped(&inputs.iter().collect::<Vec<_>>(), |this| {
                    this.visit_expr_mut(&mut closure.body)
                });
            }
            Expr::If(choice) => {
                self.scoped(&[], |this| {
                    this.visit_expr_mut(&mut choice.cond);
                    this.visit_block_mut(&mut choice.then_branch);
                });
                choice.else_branch.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
            }
            Expr::While(_) => self.scoped(&[], |this| visit_mut::visit_expr_mut(this, expr)),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}
