//! Turns the user's syntax into IR, by partial evaluation.
//!
//! References, closures, iterators, tuples and options exist only while this runs, as a [`Val`];
//! what is left works on numbers and places. Code that no differentiated value can reach stays the
//! user's own tokens. A variable is *tainted* from the first point at which one may reach it.
//!
//! It needs a body within [`limits`]. It leaves a function that keeps all state in variables, and has blocks
//! and exits, with every [guess](Guesses) that it rests on noted by the id of its node. Anything that it
//! cannot follow is refused here.
//!
//! Code may be lowered many times: a closure wherever it is called, a loop until its taint has settled, and
//! the whole function again if something has to be [`Demoted`]. What is remembered across those is keyed by
//! [`NodeId`].

mod aggregate;
mod arguments;
mod arithmetic;
mod arrays;
mod ascription;

mod borrow_lists;
mod bundle;
mod call;
mod callable;
mod cell;
mod chunks;
mod cloning;
mod collecting;
mod composed;
mod constant;
mod control;
mod conversion;
mod deref;
mod draws;
mod drops;
mod dynamic;
mod elementwise;
mod evident;
mod exits;
mod expr;
mod floatless;
mod foresight;
mod generic;
mod guards;
mod guess;
mod history;
mod inference;
mod inlining;
mod intrinsic;
mod items;
mod iterator;
mod itertools;
mod lending;
mod libm;
mod listing;
mod macros;
mod markers;
mod materialize;
mod method;
mod namesakes;
mod nested;
mod numbers;
mod observed;
mod own_iterators;
mod parallel;
mod path;
mod pattern;
mod place;
mod pointers;
mod proxies;
mod purity;
mod reborrows;
mod renaming;
mod reports;
mod resolved;
mod rule;
mod sandwiches;
mod scope;
mod sequence;
mod sequence_intrinsic;
mod siblings;
mod sizes;
mod skipping;
mod slices;
mod small;
mod spelling;
mod standard;
mod statement;
mod taint;
mod temporaries;
mod transparency;
mod underived;
mod val;
mod views;

pub(crate) use arrays::operand;
pub(crate) use dynamic::set_closures_apart;
pub(crate) use exits::check_exits;
pub use parallel::mentions_rayon;
pub use scope::Scope;
pub use underived::Entrance;
pub(crate) use underived::check_underived;

use crate::guesses::Guesses;
use crate::ir::{Builder, FloatFn, Function, Kind, Mutability, Place, Storage, Ty, Types, Value, Var};
use crate::names::MarkCapitals;
use crate::syntax::ids::BodyId;
use crate::syntax::visitors::visit_mut::VisitMut;
use crate::syntax::{NodeId, Parameter, Passing, Role, ids, limits, mentions};
use crate::{Cause, Refusal, Source, names};
use cell::Cells;
use history::{Birth, History, Site};
use inference::{Inference, Reader};
use inlining::Inliner;
use place::Variables;
use proc_macro2::Span;
use small::Smalls;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::rc::Rc;
use taint::Taint;
use val::{Env, Val};
use views::{View, Views};

/// Why lowering does not go on after an expression.
enum Stop {
    /// Control does not get here.
    Diverged,
    Refused(syn::Error),
    /// A cell had to become a plain variable, so what was lowered so far is void.
    Restart,
}
type Flow<T> = Result<T, Stop>;

/// What the code that is being lowered stands inside. Each part is set for the time of one call.
#[derive(Default)]
struct Enclosing {
    /// The innermost node of the user's.
    node: Option<NodeId>,
    /// How many expressions there are.
    depth: usize,
    /// The instances of the crate's functions, outermost first.
    instances: Vec<Rc<inlining::Instance>>,
    /// The siblings that are being inlined, outermost first.
    inlined: Vec<BodyId>,
    /// The receivers of the method calls whose arguments this is in.
    receivers: Vec<Place>,
    /// It is in a derivative that the function takes.
    is_derivative: bool,
    /// It binds the names that a guard sees.
    looking: Option<guards::Looking>,
}

/// What earlier attempts have found has to exist at run time.
#[derive(Default)]
struct Demoted {
    /// The cells that hold real references, and the bundles that are ordinary structs.
    cells: HashSet<Site>,
    /// The calls that make views of constant arrays, which are left to rustc.
    views: HashSet<NodeId>,
    /// The lengths of the arrays or tuples that these calls make.
    sizes: HashMap<NodeId, crate::ir::Count>,
    inliner: Inliner,
    /// Constant closures that are stored get their derivatives too.
    stores_closures: bool,
    foresight: foresight::Foresight,
    repointed: reborrows::Repointed,
    /// Whether each decomposition has its vectors in sandwiches only.
    constant_vectors: HashMap<NodeId, bool>,
}

/// One attempt at lowering a function. Its methods are in the files of this folder, by construct.
struct Lowerer<'a> {
    b: Builder,
    source: &'a Source<'a>,
    env: Env,
    enclosing: Enclosing,
    inference: Inference<'a>,
    taint: Taint,
    history: History,
    cells: Cells,
    variables: Variables,
    views: Views,
    reborrows: reborrows::Reborrows,
    pointers: pointers::Pointers,
    smalls: Smalls,
    sizes: sizes::Sizes,
    distributions: draws::Distributions,
    units: composed::Units,
    sandwiches: sandwiches::Sandwiches,
    dynamics: dynamic::Dynamics,
    guesses: Guesses,
    demoted: Demoted,
    refused_node: std::cell::Cell<Option<NodeId>>,
    refused_for: std::cell::Cell<Cause>,
    /// The library's bodies that have been parsed, by their text.
    parsed: HashMap<&'static str, Rc<syn::Block>>,
    mentions_cfg: bool,
    mentions_rayon: bool,
}

pub fn lower(source: &Source) -> syn::Result<Function> {
    lower_with_guesses(source).map(|(function, _)| function).map_err(|refusal| refusal.error)
}

pub(crate) fn lower_with_guesses(source: &Source) -> Result<(Function, Guesses), Refusal> {
    limits::check_length(source.body)?;
    let parameters = source.signature.parameters.iter().flat_map(|parameter| &parameter.pattern);
    let mut marked = source.body.clone();
    renaming::keep_items_apart(&mut marked);
    names::mark_variables(parameters, &mut marked);
    let mut numbered = marked.clone();
    ids::number(&mut numbered, BodyId::OWN);
    let source = &Source { body: &marked, ..*source };
    let mut demoted = Demoted { stores_closures: dynamic::stores_closures(source), ..Demoted::default() };
    loop {
        demoted.foresight.begin_attempt();
        let mut lowerer = Lowerer::new(source, demoted);
        match lowerer.function(&numbered) {
            Err(Stop::Restart) if lowerer.demoted.inliner.is_missed => {
                let error = syn::Error::new(lowerer.b.span, "this has a derivative only where it is inlined");
                return Err(Refusal { error, cause: Cause::Inseparable });
            }
            Err(Stop::Restart) => demoted = lowerer.demoted,
            _ if lowerer.demote_constant_views() => demoted = lowerer.demoted,
            Err(Stop::Refused(error)) => {
                let error = source.with_line(error, &numbered, lowerer.refused_node.get());
                return Err(Refusal { error, cause: lowerer.refused_for.get() });
            }
            Ok(()) if lowerer.find_repointed() | lowerer.foresee() | lowerer.find_constant_vectors() => {
                demoted = lowerer.demoted
            }
            Ok(()) | Err(Stop::Diverged) => return Ok(lowerer.finish()),
        }
    }
}

impl<'a> Lowerer<'a> {
    fn new(source: &'a Source<'a>, demoted: Demoted) -> Self {
        Self {
            b: Builder::new(Function::default()),
            source,
            env: Env::default(),
            enclosing: Enclosing::default(),
            inference: Inference::new(source),
            taint: Taint::default(),
            history: History::default(),
            cells: Cells::default(),
            variables: Variables::default(),
            views: Views::default(),
            reborrows: Default::default(),
            pointers: Default::default(),
            smalls: Smalls::default(),
            sizes: Default::default(),
            distributions: Default::default(),
            units: Default::default(),
            sandwiches: Default::default(),
            dynamics: dynamic::Dynamics::of(source),
            guesses: Guesses::default(),
            demoted,
            refused_node: Default::default(),
            refused_for: Cause::Unsupported.into(),
            parsed: HashMap::new(),
            mentions_cfg: mentions(source.body, |name| name == "cfg"),
            mentions_rayon: mentions_rayon(source.body),
        }
    }

    fn function(&mut self, body: &syn::Block) -> Flow<()> {
        let Source { signature, self_ty, .. } = *self.source;
        self.b.open();
        self.b.function.mixes_operands = signature.bounds.mixes_operands();
        self.b.function.has_maps = self.dynamics.has_maps();
        self.b.function.has_casts = self.has_casts();
        if !signature.bounds.0.is_empty() {
            let is_foreign = |method: &FloatFn| !signature.all_floats_have(method.name());
            self.b.function.foreign_methods = FloatFn::ALL.iter().copied().filter(is_foreign).collect();
        }
        self.env.self_ty = self_ty.map(|written| self.infer().written(written));
        for (position, parameter) in signature.parameters.iter().enumerate() {
            self.b.span = parameter.name.span();
            self.parameter(position, parameter)?;
        }
        let result_ty = self.infer().written(&signature.result);
        let returned =
            self.function_body(Some(&signature.result), |this| this.block(body, Some(&signature.result)));
        let result = match returned {
            Err(Stop::Diverged) => self.native(syn::parse_quote!(::core::unreachable!()), &[], result_ty)?,
            returned => self.materialize(returned?)?,
        };
        let found = self.b.function.ty(result);
        self.types().unify(result_ty, found);
        self.b.current().yields = vec![result];
        self.expect_known_sizes()
    }

    fn parameter(&mut self, position: usize, parameter: &Parameter) -> Flow<()> {
        let val = if let Role::Callback(_) = parameter.role {
            let callback = Val::Callback(position);
            match parameter.passing {
                Passing::Owned => callback,
                Passing::Shared => callback.borrowed(Mutability::Shared),
                Passing::Unique => callback.borrowed(Mutability::Unique),
            }
        } else {
            let ty = self.infer().written(&parameter.referent);
            self.note_if_pointer(ty, &parameter.referent);
            let var = self.new_var(&parameter.label(), ty, Storage::Param(position, parameter.passing));
            // A trait's `self` has a shadow whatever its type is.
            let is_constant = self.source.underived(&self.kind(ty)).is_some();
            let data = &mut self.b.function.vars[var];
            data.tainted = parameter.is_differentiated() && !is_constant;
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
                _ if parameter.is_lodged() => self.as_guest(place)?,
                (_, Some(is_changed)) if parameter.is_boxed => self.boxed_self(place, is_changed)?,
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

    fn finish(mut self) -> (Function, Guesses) {
        self.declare_cells();
        self.remove_needless_copies();
        self.read_through_originals();
        if self.source.options.inlines {
            self.decide_constants();
            self.lay_out_types();
            self.b.function.reasons_for_calls = self.reasons_for_calls();
        }
        self.guesses.claims = self.inference.take_claims();
        let mut function = self.b.finish();
        views::forwarding::run(&mut function, self.source, &self.inference, &self.views.cuts);
        arguments::settle(&mut function, self.source, &self.inference);
        (function, self.guesses)
    }

    fn refuse<T>(&self, advice: impl Display) -> Flow<T> {
        self.refuse_for(Cause::Unsupported, advice)
    }

    fn refuse_for<T>(&self, cause: Cause, advice: impl Display) -> Flow<T> {
        self.refused_node.set(self.enclosing.node);
        self.refused_for.set(cause);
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

    fn infer(&mut self) -> Reader<'_, 'a> {
        self.inference.reader(&mut self.b.function.types, self.env.self_ty)
    }

    fn array_element(&self, ty: Ty) -> Option<Ty> {
        self.inference.array_element(&self.b.function.types, ty)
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

    /// What is made now for this purpose is the same thing each time that its node is lowered.
    fn site(&self, role: &str) -> Site {
        Site { node: self.enclosing.node, role: role.into() }
    }

    fn birth(&mut self, role: &str) -> Birth {
        Birth { time: self.history.tick(), depth: self.b.depth(), site: self.site(role) }
    }

    /// Runs `body` as the lowering of `node`, if that is one of the user's.
    fn at_node<T>(&mut self, node: Option<NodeId>, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.enclosing.node;
        self.enclosing.node = node.or(outer);
        let result = body(self);
        self.enclosing.node = outer;
        result
    }

    fn new_var(&mut self, name: &str, ty: Ty, storage: Storage) -> Var {
        let var = self.b.function.new_var(name, ty, storage, self.b.span);
        let birth = self.birth(name);
        self.history.note_birth(var, birth);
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
