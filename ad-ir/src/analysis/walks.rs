//! Finds the iterators over constants that a second run can go through again.
//!
//! Lowering cannot see the type of `&survey.receivers`, so it leaves a loop over that to the type's own
//! iterator, which might have effects. Neither the iterator nor its items could go in a journal. A *walk* is
//! such an iterator that is made by nothing but standard methods. The emitter has rustc confirm that by the
//! types of its *roots*, which are what it starts from.

use crate::hash::HashMap;
use crate::ir::{Binary, Function, Op, OpKind, Opaque, Read, Region, RegionId, Value, Var};
use crate::syntax::{last_name, mentions};
use syn::Expr;

/// The methods that take another source of items.
const JOINING: [&str; 2] = ["zip", "chain"];
/// Those that take a closure, which has to be written out in the chain.
const CALLING: [&str; 4] = ["map", "filter", "take_while", "skip_while"];
const STANDARD: [&str; 23] = [
    "iter",
    "into_iter",
    "keys",
    "values",
    "windows",
    "chunks",
    "chunks_exact",
    "rows",
    "columns",
    "row",
    "column",
    "outer_iter",
    "indexed_iter",
    "row_iter",
    "column_iter",
    "clone",
    "enumerate",
    "rev",
    "skip",
    "take",
    "step_by",
    "copied",
    "cloned",
];

#[derive(Clone)]
pub struct Walk<'a> {
    /// The variable that holds the iterator.
    pub state: Var,
    /// The user's chain of standard methods, if there is one.
    pub chain: Option<&'a Op>,
    /// The call that turns it into an iterator.
    pub start: &'a Op,
    /// The calls that advance or measure it.
    pub steps: Vec<&'a Op>,
    /// The checkpointed loops that it is made before, and advanced in.
    pub spans: Vec<RegionId>,
}

impl<'a> Walk<'a> {
    /// The operation that names its roots, and that can make it again.
    pub fn source(&self) -> &'a Op {
        self.chain.unwrap_or(self.start)
    }

    pub fn roots(&self) -> Vec<&'a Expr> {
        match opaque(self.source()).map(|opaque| &opaque.expr) {
            Some(Expr::Call(start)) => start.args.iter().collect(),
            chain => chain.and_then(roots).unwrap_or_default(),
        }
    }
}

/// What can run again by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Loop(RegionId),
    Closure,
}

struct Visit<'a> {
    op: &'a Op,
    scopes: Vec<Scope>,
}

/// All operations in order, with the positions of those that define each value and name each variable.
#[derive(Default)]
struct Index<'a> {
    visits: Vec<Visit<'a>>,
    definitions: HashMap<Value, usize>,
    uses: HashMap<Var, Vec<usize>>,
}

pub fn walks(function: &Function) -> Vec<Walk<'_>> {
    if !function.body.any(&mut |op| runtime_call(op).is_some_and(|name| name == "foreign")) {
        return Vec::new();
    }
    let mut index = Index::default();
    index.enter(&function.body, &mut Vec::new());
    index.visits.iter().filter_map(|visit| index.walk(function, visit)).collect()
}

/// The results of the chains of standard methods that loops run over.
pub fn chains(function: &Function) -> Vec<Value> {
    let mut index = Index::default();
    let mut starts = Vec::new();
    function
        .body
        .walk(&mut |op| starts.extend(runtime_call(op).filter(|name| name == "foreign").map(|_| op)));
    if !starts.is_empty() {
        index.enter(&function.body, &mut Vec::new());
    }
    starts
        .into_iter()
        .filter_map(|start| index.chain(start))
        .map(|at| index.visits[at].op.results[0])
        .collect()
}

impl<'a> Index<'a> {
    fn enter(&mut self, region: &'a Region, scopes: &mut Vec<Scope>) {
        for op in &region.ops {
            let at = self.visits.len();
            self.visits.push(Visit { op, scopes: scopes.clone() });
            self.definitions.extend(op.results.iter().map(|&result| (result, at)));
            op.places.iter().for_each(|place| self.uses.entry(place.root).or_default().push(at));
            let outer = scopes.len();
            scopes.extend(op.checkpoint().map(|(site, _)| Scope::Loop(site)));
            scopes.extend(op.call().map(|_| Scope::Closure));
            op.regions.iter().for_each(|inner| self.enter(inner, scopes));
            scopes.truncate(outer);
        }
    }

    /// The walk that `declared` starts the life of.
    fn walk(&self, function: &Function, declared: &Visit<'a>) -> Option<Walk<'a>> {
        let (OpKind::Declare, [init]) = (&declared.op.kind, &declared.op.args[..]) else { return None };
        let started = *self.definitions.get(init)?;
        let start = self.visits[started].op;
        if runtime_call(start)? != "foreign" {
            return None;
        }
        let chain = self.chain(start);
        let mut walk = Walk {
            state: declared.op.places[0].root,
            chain: chain.map(|at| self.visits[at].op),
            start,
            steps: Vec::new(),
            spans: Vec::new(),
        };
        let mut last = started;
        for &at in &self.uses[&walk.state][1..] {
            let Visit { op, scopes } = &self.visits[at];
            if matches!(op.kind, OpKind::Retire(_) | OpKind::Recycle) {
                continue;
            }
            if !["next", "items_left", "iterator_has"].contains(&&*runtime_call(op)?) {
                return None;
            }
            for scope in &scopes[declared.scopes.len()..] {
                let Scope::Loop(site) = scope else { return None };
                walk.spans.push(*site);
                let in_loop = self.visits[at..].iter().take_while(|visit| visit.scopes.contains(scope));
                last = last.max(at + in_loop.count() - 1);
            }
            walk.steps.push(op);
        }
        let source = walk.source();
        let can_be_remade = || {
            let mut written = self.visits[chain.unwrap_or(started)..=last]
                .iter()
                .flat_map(|visit| visit.op.written(function));
            source.args.iter().all(|&arg| function.is_scalar(arg))
                && written.all(|written| {
                    source.places.iter().all(|read| read.root != written.root || read.is_apart_from(written))
                })
        };
        (walk.spans.is_empty() || can_be_remade()).then_some(walk)
    }

    /// The position of the chain of standard methods whose result is moved, through variables, into `start`.
    fn chain(&self, start: &Op) -> Option<usize> {
        let mut value = *start.args.first()?;
        loop {
            let at = *self.definitions.get(&value)?;
            let op = self.visits[at].op;
            if let Some(opaque) = opaque(op) {
                return (matches!(opaque.expr, Expr::MethodCall(_)) && roots(&opaque.expr).is_some())
                    .then_some(at);
            }
            let (OpKind::Load(Read::Move), [place]) = (&op.kind, &op.places[..]) else { return None };
            let &[declared, _] = &self.uses[&place.root][..] else { return None };
            let declared = &self.visits[declared];
            let is_only_moved = matches!(declared.op.kind, OpKind::Declare)
                && place.path.is_empty()
                && declared.scopes == self.visits[at].scopes;
            value = *declared.op.args.first().filter(|_| is_only_moved)?;
        }
    }
}

fn opaque(op: &Op) -> Option<&Opaque> {
    if let OpKind::Opaque(opaque) = &op.kind { Some(opaque) } else { None }
}

/// The name of the runtime's function that `op` calls.
fn runtime_call(op: &Op) -> Option<String> {
    let Expr::Call(call) = &opaque(op)?.expr else { return None };
    let Expr::Path(function) = &*call.func else { return None };
    mentions(function, |word| word == "__runtime").then(|| last_name(&function.path))
}

/// What the items of `expr` come from, if it calls nothing but methods with standard names.
fn roots(expr: &Expr) -> Option<Vec<&Expr>> {
    match expr {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => roots(expr),
        Expr::MethodCall(call) if JOINING.iter().any(|name| call.method == name) => {
            let sources = std::iter::once(&*call.receiver).chain(&call.args);
            sources.map(roots).collect::<Option<Vec<_>>>().map(|roots| roots.concat())
        }
        Expr::MethodCall(call) if CALLING.iter().any(|name| call.method == name) => {
            let is_inert = |arg: &Expr| matches!(arg, Expr::Closure(closure) if calls_nothing(&closure.body));
            roots(&call.receiver).filter(|_| call.args.iter().all(is_inert))
        }
        Expr::MethodCall(call) if STANDARD.iter().any(|name| call.method == name) => {
            roots(&call.receiver).filter(|_| call.args.iter().all(calls_nothing))
        }
        _ => calls_nothing(expr).then(|| vec![expr]),
    }
}

fn calls_nothing(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::Field(syn::ExprField { base: expr, .. })
        | Expr::Reference(syn::ExprReference { expr, mutability: None, .. }) => calls_nothing(expr),
        Expr::Index(index) => calls_nothing(&index.expr) && calls_nothing(&index.index),
        Expr::Range(range) => range.start.iter().chain(&range.end).all(|bound| calls_nothing(bound)),
        Expr::Binary(binary) => {
            let assigns = matches!(Binary::of(&binary.op), Some((_, true)));
            !assigns && calls_nothing(&binary.left) && calls_nothing(&binary.right)
        }
        Expr::Tuple(tuple) => tuple.elems.iter().all(calls_nothing),
        _ => false,
    }
}
