//! Prints a scheduled statement as Rust functions: one for its value, and one for each derivative.
//!
//! All of them are the same loops (`loops`, `innermost`) around a different `Pass`.

mod derivative;
mod expression;
mod functions;
mod innermost;
mod loops;
mod pass;
mod polynomial;
pub mod site;

pub use functions::{Primitive, Rule};

use crate::format::{Arrays, Positions};
use crate::ir::{Access, Expr, Nest, OperandId, Statement, Storage, VariableId};
use crate::schedule::{Schedule, Walk};
use crate::subscripts::Safety;
use crate::support::Formula;
use crate::{Context, local};
use proc_macro2::{Ident, TokenStream};
use std::cell::RefCell;
use std::rc::Rc;

/// One statement, ready to print.
pub struct Kernel<'a> {
    nest: &'a Nest,
    statement: &'a Statement,
    schedule: Schedule,
    context: &'a Context,
    /// The runtime's module for kernels.
    runtime: TokenStream,
    /// What it reads, and last its target. An access is known by its place here.
    accesses: Vec<&'a Access>,
    safety: Vec<Vec<Safety>>,
}

/// Whether a sparse access has an entry, on the levels that the loops have entered.
#[derive(Clone, PartialEq)]
enum Presence {
    Present,
    Absent,
    /// This variable says.
    Flag(Ident),
}

#[derive(Clone)]
struct Progress {
    presence: Presence,
    entered: usize,
    at: Positions,
}

/// What is known at a point inside the loops.
#[derive(Clone)]
struct State {
    /// How many loops are open.
    depth: usize,
    /// For each access. A dense one is always present.
    progress: Vec<Progress>,
    /// Invariants that have been computed.
    hoisted: Vec<(Expr, Ident)>,
    is_tested: Vec<bool>,
    /// For each of the pass's writes, the local that stands in for its element.
    accumulators: Vec<Option<TokenStream>>,
    /// The target's adjoint, once it has been loaded.
    seed: Option<TokenStream>,
    /// Whether the innermost loop runs over one tile: `width` iterations from `corner` on.
    is_tiled: bool,
    /// Whether the write's accumulator is an element of that tile.
    holds_tile: bool,
    /// Whether each write only sets a term for this iteration, which is added after the loop.
    sets_term: bool,
    runs: Option<Rc<Runs>>,
}

/// The stretches of memory that an innermost loop steps through together. Each is sliced once, before
/// the loop, which then has no bounds checks for it.
struct Runs {
    /// The access whose fiber is stepped through, and its first position. Without one the loop is dense.
    cursor: Option<(usize, TokenStream)>,
    sliced: RefCell<Vec<Run>>,
}

struct Run {
    name: Ident,
    array: Ident,
    start: TokenStream,
    is_written: bool,
}

impl Runs {
    /// The element of `array` for this iteration.
    fn element(&self, array: &Ident, access: usize, start: TokenStream, is_written: bool) -> TokenStream {
        let name = local(&format!("{array}_run{access}"));
        let mut sliced = self.sliced.borrow_mut();
        if sliced.iter().all(|run| run.name != name) {
            sliced.push(Run { name: name.clone(), array: array.clone(), start, is_written });
        }
        code!(#name[lane])
    }

    /// Names those that have been asked for, each `len` long.
    fn slices(&self, len: TokenStream) -> TokenStream {
        let slice = |Run { name, array, start, is_written }| {
            let unique = is_written.then(|| code!(mut));
            code!(let #name = &#unique #array[#start..#start + #len];)
        };
        self.sliced.take().into_iter().map(slice).collect()
    }
}

impl Nest {
    fn name(&self, operand: OperandId, role: &str) -> Ident {
        local(&format!("{}_{role}", self[operand].name))
    }

    fn counter(&self, variable: VariableId, role: &str) -> Ident {
        local(&format!("{}_{role}", self[variable].name))
    }
}

impl<'a> Kernel<'a> {
    pub fn new(nest: &'a Nest, statement: &'a Statement, context: &'a Context) -> Self {
        let accesses = [statement.reads(nest), vec![&statement.target]].concat();
        let safety_of = |access: &&Access| {
            (0..access.subscripts.len()).map(|at| nest.safety(statement, access, at)).collect()
        };
        let safety = accesses.iter().map(safety_of).collect();
        let schedule = Schedule::choose(nest, statement, context.is_parallel);
        Self { nest, statement, schedule, context, runtime: context.kernels(), accesses, safety }
    }

    pub fn report(&self) -> Vec<String> {
        self.schedule.report(self.nest, self.statement, self.context.is_parallel)
    }

    fn start(&self, writes: usize) -> State {
        State {
            depth: 0,
            progress: vec![
                Progress {
                    presence: Presence::Present,
                    entered: 0,
                    at: Positions::one(code!(0usize))
                };
                self.accesses.len()
            ],
            hoisted: Vec::new(),
            is_tested: vec![false; self.statement.guards.len()],
            accumulators: vec![None; writes],
            seed: None,
            is_tiled: false,
            holds_tile: false,
            sets_term: false,
            runs: None,
        }
    }

    fn target(&self) -> usize {
        self.accesses.len() - 1
    }

    fn place_of(&self, access: &Access) -> usize {
        self.accesses.iter().position(|&known| known == access).expect("the statement has this access")
    }

    fn walk(&self, access: usize) -> Option<&Walk> {
        self.schedule.walks.iter().find(|walk| walk.access == *self.accesses[access])
    }

    fn storage(&self, access: usize) -> &Storage {
        &self.nest[self.accesses[access].operand].storage
    }

    fn is_proven(&self, access: usize) -> bool {
        self.safety[access].iter().all(|&safety| safety == Safety::Proven)
    }

    /// How many loops have to be open for an access to name its element.
    fn depth_of(&self, access: usize) -> usize {
        self.schedule.depth(&self.accesses[access].variables())
    }

    /// A variable that belongs to an access's operand.
    fn of_operand(&self, access: usize, role: &str) -> Ident {
        self.nest.name(self.accesses[access].operand, role)
    }

    /// A variable that belongs to one access.
    fn of_access(&self, access: usize, role: &str) -> Ident {
        self.of_operand(access, &format!("{access}_{role}"))
    }

    /// One of the arrays that an access goes through, which are its own if it is converted.
    fn array(&self, access: usize, role: &str) -> Ident {
        match self.walk(access) {
            Some(walk) if walk.is_converted => self.of_access(access, role),
            _ => self.of_operand(access, role),
        }
    }

    fn arrays(&self, access: usize, level: usize) -> Arrays<'_> {
        let [positions, coordinates] =
            ["positions", "coordinates"].map(|role| self.array(access, &format!("{role}{level}")));
        Arrays { positions, coordinates, runtime: &self.runtime }
    }

    /// What is left of a formula where only the flags of `state` are open.
    fn remaining(&self, formula: &Formula, state: &State) -> Formula {
        formula.given(|access| match state.progress[self.place_of(access)].presence {
            Presence::Present => Some(true),
            Presence::Absent => Some(false),
            Presence::Flag(_) => None,
        })
    }

    fn test(&self, formula: &Formula, state: &State) -> TokenStream {
        let leaf = |leaf: &Formula| match leaf {
            Formula::Stored(access) => state.progress[self.place_of(access)].presence.test(),
            constant => {
                if constant.holds(|_| true) {
                    code!(true)
                } else {
                    code!(false)
                }
            }
        };
        self.remaining(formula, state).fold(
            &leaf,
            &|left, right| code!((#left && #right)),
            &|left, right| code!((#left || #right)),
        )
    }
}

impl State {
    /// Adds `term` to the place of a write.
    fn add(&self, cell: TokenStream, plus: TokenStream, term: TokenStream) -> TokenStream {
        if self.sets_term {
            code!(#cell = #term;)
        } else {
            code!(let cell = &mut #cell; *cell = *cell #plus #term;)
        }
    }
}

impl Presence {
    fn test(&self) -> TokenStream {
        match self {
            Self::Present => code!(true),
            Self::Absent => code!(false),
            Self::Flag(flag) => code!(#flag),
        }
    }
}

/// `body`, if `test` holds.
fn when(test: &TokenStream, body: TokenStream) -> TokenStream {
    match &*test.to_string() {
        "true" => body,
        "false" => TokenStream::new(),
        _ => code!(if #test { #body }),
    }
}

/// `then` or `otherwise`, as `test` says.
fn either(test: &TokenStream, then: TokenStream, otherwise: TokenStream) -> TokenStream {
    match &*test.to_string() {
        "true" => then,
        "false" => otherwise,
        _ => code!((if #test { #then } else { #otherwise })),
    }
}
