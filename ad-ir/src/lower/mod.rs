//! Turns the user's syntax into IR, by partial evaluation.
//!
//! References, closures, iterators, tuples and options exist only while this runs, as a [`Val`];
//! what is left works on numbers and places. Code that no differentiated value can reach stays the
//! user's own tokens. A variable is *tainted* from the first point at which one may reach it.
//!
//! The result keeps all state in variables, and has blocks and exits.

mod arithmetic;
mod arrays;
mod call;
mod cell;
mod cloning;
mod constant;
mod control;
mod drops;
mod elementwise;
mod exits;
mod expr;
mod guess;
mod inline;
mod intrinsic;
mod items;
mod iterator;
mod macros;
mod markers;
mod method;
mod nested;
mod observed;
mod parallel;
mod pattern;
mod place;
mod purity;
mod rule;
mod scope;
mod taint;
mod temporaries;
mod val;
mod views;
mod written;

pub(crate) use arrays::operand;
pub(crate) use exits::check_exits;
pub use method::CONTESTED;
pub use parallel::mentions_rayon;
pub use scope::Scope;

use crate::Source;
use crate::ir::*;
use crate::library;
use crate::names::MarkCapitals;
use crate::syntax::{Parameter, Role, is_array_name, last_name, plain};
use proc_macro2::Span;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::rc::Rc;
use syn::Expr;
use syn::visit_mut::VisitMut;
use val::*;
use views::View;

/// Why lowering does not go on after an expression.
enum Stop {
    /// Control does not get here.
    Diverged,
    Refused(syn::Error),
    /// A cell had to become a plain variable, so what was lowered so far is void.
    Restart,
}
type Flow<T> = Result<T, Stop>;

/// When, and inside how many regions, a variable or a cell was made.
#[derive(Clone, Copy, Default)]
struct Birth {
    time: usize,
    depth: usize,
}

struct Lowerer<'a> {
    b: Builder,
    source: &'a Source<'a>,
    env: Env,
    cells: Vec<cell::Cell>,
    /// By their place in the source: the cells that hold references at run time, and the views that rustc makes.
    demoted: HashSet<String>,
    births: HashMap<Var, Birth>,
    clock: usize,
    /// The earliest birth among the variables and cells that have been tainted or reshaped.
    oldest_change: usize,
    settling: taint::Settling,
    fields: HashMap<(Ty, syn::Member), Ty>,
    globals: HashMap<String, Var>,
    /// The functions that are being inlined, outermost first.
    inlining: Vec<*const syn::Block>,
    named_iterators: Vec<Rc<Iter>>,
    /// The types that are known to be ndarray's or nalgebra's arrays, each with that of its elements.
    arrays: Vec<(Ty, Ty)>,
    /// The variables that each call of `row_mut` or the like has made a view of.
    view_sites: HashMap<String, Vec<Var>>,
    /// The method calls whose results are iterated over.
    iterated_sites: HashSet<String>,
    /// The variables of which a shared view may be alive.
    viewed: HashSet<Var>,
    /// A sum that is being lowered is of numbers only if its items are known to be.
    doubts_items: bool,
    /// The receivers of the method calls whose arguments are being lowered.
    pending_receivers: Vec<Place>,
    /// The method call that is lowered next has an iterator's method called on its result.
    is_iterated: bool,
    /// This is inside a derivative that the function takes.
    is_deriving: bool,
    mentions_cfg: bool,
    nesting: usize,
}

pub fn lower(source: &Source) -> syn::Result<Function> {
    crate::syntax::limits::check_length(source.body)?;
    let mut body = source.body.clone();
    let parameters = source.signature.parameters.iter().flat_map(|parameter| &parameter.pattern);
    crate::names::mark_variables(parameters, &mut body);
    let source = &Source { body: &body, ..*source };
    let mut demoted = HashSet::new();
    loop {
        let mut lowerer = Lowerer {
            b: Builder::new(Function::default()),
            source,
            env: Env::default(),
            cells: Vec::new(),
            demoted,
            births: HashMap::new(),
            clock: 0,
            oldest_change: usize::MAX,
            settling: taint::Settling::default(),
            fields: HashMap::new(),
            globals: HashMap::new(),
            inlining: Vec::new(),
            named_iterators: Vec::new(),
            arrays: Vec::new(),
            view_sites: HashMap::new(),
            iterated_sites: HashSet::new(),
            viewed: HashSet::new(),
            doubts_items: false,
            pending_receivers: Vec::new(),
            is_iterated: false,
            is_deriving: false,
            mentions_cfg: crate::syntax::mentions(source.body, |name| name == "cfg"),
            nesting: 0,
        };
        match lowerer.function() {
            Err(Stop::Restart) => demoted = lowerer.demoted,
            _ if lowerer.demote_constant_views() => demoted = lowerer.demoted,
            Err(Stop::Refused(error)) => return Err(error),
            Ok(()) | Err(Stop::Diverged) => return Ok(lowerer.finish()),
        }
    }
}

impl Lowerer<'_> {
    fn function(&mut self) -> Flow<()> {
        let Source { signature, body, self_ty, .. } = *self.source;
        self.b.open();
        self.env.self_ty = self_ty.map(|written| self.written_type(written));
        for (position, parameter) in signature.parameters.iter().enumerate() {
            self.b.span = parameter.name.span();
            self.parameter(position, parameter)?;
        }
        let result_ty = self.written_type(&signature.result);
        let returned =
            self.function_body(Some(&signature.result), |this| this.block(body, Some(&signature.result)));
        let result = match returned {
            Err(Stop::Diverged) => self.native(syn::parse_quote!(::core::unreachable!()), &[], result_ty)?,
            returned => self.materialize(returned?)?,
        };
        let found = self.b.function.ty(result);
        self.types().unify(result_ty, found);
        self.b.current().yields = vec![result];
        Ok(())
    }

    fn parameter(&mut self, position: usize, parameter: &Parameter) -> Flow<()> {
        let val = if let Role::Callback(_) = parameter.role {
            Val::Callback(position)
        } else {
            let ty = self.written_type(&parameter.referent);
            let var = self.new_var(&parameter.label(), ty, Storage::Param(position, parameter.passing));
            let data = &mut self.b.function.vars[var];
            data.tainted = parameter.is_differentiated();
            data.mutable = parameter.passing == Passing::Unique;
            self.b.function.inputs.extend(parameter.is_differentiated().then_some(var));
            let place = Val::Place(self.b.function.place(var));
            match (parameter.passing, parameter.consumed_self) {
                _ if let Some(view) = &parameter.view => {
                    let whole = Val::View(Rc::new(View::whole(place)));
                    if matches!(view, syn::Type::Reference(_)) {
                        whole.borrowed(Mutability::Unique)
                    } else {
                        whole
                    }
                }
                (_, Some(true)) => Val::Place(self.variable("self_", place, true, None)?),
                (Passing::Owned, _) | (_, Some(false)) => place,
                (Passing::Shared, _) => place.borrowed(Mutability::Shared),
                (Passing::Unique, _) => place.borrowed(Mutability::Unique),
            }
        };
        let Some(mut pattern) = parameter.pattern.clone() else {
            self.env.bind("self", val);
            return Ok(());
        };
        MarkCapitals { cannot_fail: true }.visit_pat_mut(&mut pattern);
        self.bind(&pattern, val)
    }

    fn finish(mut self) -> Function {
        self.declare_cells();
        self.b.finish()
    }

    fn refuse<T>(&self, advice: impl Display) -> Flow<T> {
        Err(Stop::Refused(syn::Error::new(self.b.span, advice)))
    }

    /// Operations made from now on point at `span`, unless the code is not the user's.
    fn at(&mut self, span: Span) {
        if !self.env.in_library {
            self.b.span = span;
        }
    }

    fn types(&mut self) -> &mut Types {
        &mut self.b.function.types
    }

    fn kind(&self, ty: Ty) -> Kind {
        self.b.function.types.kind(ty).clone()
    }

    fn is_scalar(&self, ty: Ty) -> bool {
        self.b.function.types.is_scalar(ty)
    }

    fn ty(&self, value: Value) -> Ty {
        self.b.function.ty(value)
    }

    fn tick(&mut self) -> Birth {
        self.clock += 1;
        Birth { time: self.clock, depth: self.b.depth() }
    }

    fn new_var(&mut self, name: &str, ty: Ty, storage: Storage) -> Var {
        let var = self.b.function.new_var(name, ty, storage, self.b.span);
        let birth = self.tick();
        self.births.insert(var, birth);
        var
    }

    /// Runs `body` in `env`, and forgets the names that it binds.
    fn within<T>(&mut self, env: Env, body: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let outer = std::mem::replace(&mut self.env, env);
        let span = self.b.span;
        let result = body(self);
        self.env = outer;
        self.b.span = span;
        result
    }

    fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.within(self.env.clone(), body)
    }
}

/// Control did not get to the end, which is no failure.
fn reached<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Err(Stop::Diverged) => Ok(None),
        flow => flow.map(Some),
    }
}

fn position(index: usize) -> syn::Member {
    syn::Member::Unnamed(index.into())
}

fn shared<T: Clone>(written: Option<&T>) -> Option<Rc<T>> {
    written.cloned().map(Rc::new)
}
