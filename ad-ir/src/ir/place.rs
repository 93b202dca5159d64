//! Places: a variable, and a path into it.

use super::{Container, Function, Kind, Mutability, Ty, Value, Var};
use crate::syntax::last_name;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct Place {
    pub root: Var,
    pub path: Vec<Step>,
    pub ty: Ty,
}

#[derive(Clone, Debug)]
pub enum Step {
    Field(syn::Member),
    /// A field that a pattern names, of a struct or of an enum's variant.
    Variant(Rc<syn::Path>, syn::Member),
    /// The value in an `Option` or a `Result`.
    Payload,
    /// An index into a container of the given type.
    Index(Value, Ty),
    /// An index, its [`Query::Locate`](super::Query::Locate), and whether that is by way of `index_mut`.
    Located(Value, Value, Mutability),
    /// A start and a length.
    Range(Value, Value),
    Deref,
    /// The elements as a slice, which has the same shadow.
    Run(Mutability),
    /// The elements of an array, in the order of its shadow. They are a slice only if they happen to lie so.
    Elements(Axes),
    /// A slice of `()` that is as long as the array's axis at this position.
    Axis(Axes, usize),
}

/// What an array is known to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axes {
    /// One of ndarray's, with so many.
    Array(usize),
    /// One of nalgebra's.
    Matrix,
    Any,
}

impl Step {
    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        match *self {
            Self::Index(index, _) => [Some(index), None],
            Self::Located(a, b, _) | Self::Range(a, b) => [Some(a), Some(b)],
            Self::Field(_) | Self::Variant(..) | Self::Payload | Self::Deref | Self::Run(_) => [None, None],
            Self::Elements(_) | Self::Axis(..) => [None, None],
        }
        .into_iter()
        .flatten()
    }

    pub fn each_value(&self, visit: &mut dyn FnMut(Value)) {
        match *self {
            Self::Index(index, _) => visit(index),
            Self::Located(a, b, _) | Self::Range(a, b) => {
                visit(a);
                visit(b);
            }
            Self::Field(_) | Self::Variant(..) | Self::Payload | Self::Deref | Self::Run(_) => {}
            Self::Elements(_) | Self::Axis(..) => {}
        }
    }

    /// Whether both take the same way, whatever their indices are.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Field(a), Self::Field(b)) => a == b,
            (Self::Variant(p, a), Self::Variant(q, b)) => a == b && last_name(p) == last_name(q),
            (Self::Axis(p, a), Self::Axis(q, b)) => a == b && p == q,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Function {
    /// Which of `index` and `index_mut` the user's code calls for `step`, where the two may differ.
    pub fn indexing(&self, step: &Step) -> Mutability {
        match *step {
            Step::Index(_, ty) if self.written_through.contains(&ty) && self.types.element(ty).is_none() => {
                Mutability::Unique
            }
            Step::Located(.., access) => access,
            _ => Mutability::Shared,
        }
    }
}

impl Place {
    /// The outermost struct or enum that it is a part of, and the step into that.
    pub fn outermost_record(&self, function: &Function) -> Option<(Ty, &Step)> {
        let types = &function.types;
        let mut ty = function.vars[self.root].ty;
        for step in &self.path {
            ty = match (types.kind(ty), step) {
                (Kind::Named(_), _) => return Some((ty, step)),
                (Kind::Tuple(parts), Step::Field(syn::Member::Unnamed(at))) => {
                    *parts.get(at.index as usize)?
                }
                (Kind::Option(payload), Step::Payload) => *payload,
                (_, Step::Range(..) | Step::Run(_)) => ty,
                _ => types.element(ty)?,
            };
        }
        None
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.path.iter().flat_map(Step::values)
    }

    pub fn values_mut(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        for step in &mut self.path {
            match step {
                Step::Index(index, _) => visit(index),
                Step::Located(a, b, _) | Step::Range(a, b) => {
                    visit(a);
                    visit(b);
                }
                Step::Field(_) | Step::Variant(..) | Step::Payload | Step::Deref | Step::Run(_) => {}
                Step::Elements(_) | Step::Axis(..) => {}
            }
        }
    }

    pub fn then(&self, step: Step, ty: Ty) -> Self {
        Self { root: self.root, path: self.path.iter().cloned().chain([step]).collect(), ty }
    }

    /// The sequence and the index, if this is an element of a run of floats of a known type.
    pub fn float_at(&self, function: &Function) -> Option<(Self, Value)> {
        let (&Step::Index(index, ty), path) = self.path.split_last()? else { return None };
        let Kind::Sequence(container, item) = *function.types.kind(ty) else { return None };
        let is_run = container != Container::Any && function.types.is_named_float(item);
        is_run.then(|| (Self { root: self.root, path: path.to_vec(), ty }, index))
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.root == other.root
            && self.path.len() == other.path.len()
            && self.path.iter().zip(&other.path).all(|(a, b)| a.is_like(b))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.is_like(other) && self.values().eq(other.values())
    }

    /// Whether writing here may change what is read from `other`, or only its length if `measured`.
    pub fn disturbs(&self, other: &Self, measured: bool) -> bool {
        let depth = |place: &Self| {
            place
                .path
                .iter()
                .filter(|step| !matches!(step, Step::Deref | Step::Run(_) | Step::Range(..)))
                .filter(|step| !matches!(step, Step::Elements(_) | Step::Axis(..)))
                .count()
        };
        let is_window = matches!(self.path.last(), Some(Step::Range(..)));
        let keeps_length = depth(self) + usize::from(is_window) > depth(other);
        !(self.is_apart_from(other) || measured && keeps_length)
    }

    /// Whether the borrow checker sees the two as disjoint, which it does only through fields.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let fields = self.path.iter().zip(&other.path).map_while(|steps| match steps {
            (Step::Field(a), Step::Field(b)) => Some(a != b),
            _ => None,
        });
        self.root != other.root || { fields }.any(|differ| differ)
    }
}
