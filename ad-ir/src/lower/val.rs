//! What an expression evaluates to while it is being lowered.

use super::View;
use super::bundle::Bundle;
use super::chunks::Virtual;
use super::history::Time;
use crate::ir::{Label, Mutability, Place, Ty, Value, Var};
use crate::library::Shelf;
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

#[derive(Clone)]
pub enum Val {
    Ssa(Value),
    /// Memory that has not been read yet.
    Place(Place),
    /// A variable that is taken apart at compile time; see `cell.rs`.
    Cell(CellId),
    /// The first place if the condition holds, and the second if not.
    Either(Value, Rc<[Val; 2]>),
    Ref(Rc<Val>, Mutability),
    /// A tuple, or an array of references.
    Tuple(Vec<Val>),
    Bundle(Rc<Bundle>),
    /// A slice in another shape than its elements have; see `chunks.rs`.
    Virtual(Rc<Virtual>),
    Variant(Rc<Variant>),
    Range(Rc<Range>),
    Iter(Rc<Iter>),
    /// A mutable view of an array; see `views.rs`.
    View(Rc<View>),
    /// The rows of an array, or the like.
    Lanes(Rc<View>),
    Closure(Rc<Closure>),
    Function(Rc<syn::ExprPath>),
    /// The closure parameter at this position.
    Callback(usize),
    /// The body of a `for` loop, which a generator calls with each item.
    Body(Rc<LoopBody>),
    /// A `bool` that is known now.
    Flag(bool),
    /// Where a `break`, `continue` or `return` goes.
    Target(Rc<Target>),
}

pub const UNIT: Val = Val::Tuple(Vec::new());

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CellId(pub usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Option,
    Result,
}

/// An `Option` or a `Result`. A payload may be read only where the tag says that it is there.
#[derive(Clone)]
pub struct Variant {
    pub family: Option<Family>,
    /// Whether it is `Some` or `Ok`.
    pub tag: Val,
    /// What `Some` or `Ok` holds, and what `Err` does; `None` for a case that cannot occur.
    pub payloads: [Option<Val>; 2],
}

pub struct Range {
    pub start: Option<Val>,
    pub end: Option<Val>,
    pub inclusive: bool,
}

#[derive(Clone)]
pub enum Iter {
    /// Yields `item(position)` while `position < end`.
    Indexed {
        end: Var,
        item: Val,
        position: Var,
        /// Items can be skipped, since making one has no effect.
        pure: bool,
        /// The remainder of exact chunks.
        extra: Option<Val>,
        notes: Notes,
    },
    /// `run(emit, resumable, folding)` calls `emit` with each item that is left.
    Generator {
        run: Val,
        /// Makes the same iterator in reverse.
        backwards: Option<Val>,
        /// It has been stopped part of the way, so it has to keep all its state from now on.
        resumable: Cell<bool>,
        born: Time,
        /// Tells how many items are left, wherever `std` can.
        size: Option<Val>,
        /// The function that peeks.
        extra: Option<Val>,
        notes: Notes,
    },
}

/// What is learnt of an iterator after it has been made.
#[derive(Default)]
pub struct Notes {
    pub recipe: OnceCell<Recipe>,
    /// The user has bound it to a name, so it can be used after it has been searched.
    pub is_named: Cell<bool>,
    /// The user has put it in a `Box`, as which it can exist at run time.
    pub is_boxed: Cell<bool>,
    /// For a chain of rayon's: whether it has to run on one thread.
    pub is_serial: Cell<Option<bool>>,
}

/// A copy of an iterator is another, which has no name yet.
impl Clone for Notes {
    fn clone(&self) -> Self {
        Self { recipe: self.recipe.clone(), ..Self::default() }
    }
}

/// The call of the library that made an iterator. If one method is written with another, it is the inner one.
#[derive(Clone)]
pub struct Recipe {
    pub shelf: Shelf,
    pub name: String,
    pub args: Vec<Val>,
}

impl Recipe {
    /// The iterators that it draws from.
    pub fn sources(&self) -> impl Iterator<Item = &Iter> {
        self.args.iter().filter_map(|arg| if let Val::Iter(iter) = arg { Some(&**iter) } else { None })
    }
}

impl Iter {
    pub fn is_indexed(&self) -> bool {
        matches!(self, Self::Indexed { .. })
    }

    pub fn is_pure(&self) -> bool {
        matches!(self, Self::Indexed { pure: true, .. })
    }

    pub fn notes(&self) -> &Notes {
        let (Self::Indexed { notes, .. } | Self::Generator { notes, .. }) = self;
        notes
    }

    pub fn recipe(&self) -> Option<&Recipe> {
        self.notes().recipe.get()
    }
}

pub struct Closure {
    pub syntax: syn::ExprClosure,
    pub env: Env,
}

pub struct LoopBody {
    pub pattern: syn::Pat,
    pub block: syn::Block,
    pub label: Option<syn::Label>,
    pub env: Env,
}

pub struct Target {
    pub label: Label,
    pub cell: CellId,
    /// The type written for the value, if there is one.
    pub written: Option<syn::Type>,
}

impl Val {
    pub fn borrowed(self, mutability: Mutability) -> Self {
        Self::Ref(Rc::new(self), mutability)
    }

    pub fn variant(family: Family, holds: bool, payload: Self) -> Self {
        let payloads = if holds { [Some(payload), None] } else { [None, Some(payload)] };
        Self::Variant(Rc::new(Variant { family: Some(family), tag: Self::Flag(holds), payloads }))
    }

    pub fn behind_references(&self) -> &Self {
        if let Self::Ref(target, _) = self { target.behind_references() } else { self }
    }

    pub fn is_callable(&self) -> bool {
        match self {
            Self::Ref(inner, _) => inner.is_callable(),
            _ => matches!(self, Self::Closure(_) | Self::Function(_) | Self::Callback(_)),
        }
    }

    /// Whether it can be put in a variable without losing what lowering knows of it.
    pub fn is_data(&self) -> bool {
        match self {
            Self::Tuple(parts) => parts.iter().all(Self::is_data),
            Self::Variant(variant) => variant.payloads.iter().flatten().all(Self::is_data),
            _ => matches!(self, Self::Ssa(_) | Self::Place(_) | Self::Flag(_)),
        }
    }
}

/// The names in scope. Labels are among them, with their `'`.
#[derive(Clone, Default)]
pub struct Env {
    innermost: Option<Rc<Binding>>,
    /// The code is the compiler's own; see `crate::library`.
    pub in_library: bool,
    pub self_ty: Option<Ty>,
    /// The code is that of another of the crate's functions.
    pub frame: Option<Rc<super::inlining::Frame>>,
}

struct Binding {
    name: String,
    val: Val,
    outer: Option<Rc<Binding>>,
}

impl Env {
    pub fn library() -> Self {
        Self { in_library: true, ..Self::default() }
    }

    pub fn bind(&mut self, name: impl ToString, val: Val) {
        self.innermost = Some(Rc::new(Binding { name: name.to_string(), val, outer: self.innermost.take() }));
    }

    pub fn get(&self, name: &str) -> Option<&Val> {
        std::iter::successors(self.innermost.as_deref(), |binding| binding.outer.as_deref())
            .find(|binding| binding.name == name)
            .map(|binding| &binding.val)
    }
}
