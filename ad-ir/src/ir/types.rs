//! What the macro knows of types, by unification.
//!
//! Types only steer optimisation: generated code states each one that it
//! relies on, so a wrong guess is a compile error.

use super::{Detail, FloatType, GenericArgument, IntType, Layout, TypeName};
use crate::hash::HashMap;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ty(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// One of the standard sequences, or a reference to one.
    Any,
    Slice,
    Array,
    Vec,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Unknown,
    /// Unknown, but not a reference.
    Owned,
    /// A float, and which one if that is known.
    Float(Option<FloatType>),
    Int(Option<IntType>),
    Bool,
    Sequence(Container, Ty),
    Tuple(Vec<Ty>),
    Option(Ty),
    Result(Ty, Ty),
    /// A shared reference that exists at run time.
    Ref(Ty),
    /// An iterator that constant code made.
    Iterator,
    /// A struct or an enum, by name unless that is written with a path.
    Named(Option<Rc<str>>),
    /// The shadow of a type that is not a float.
    Shadow,
    /// The derivatives of this float along any number of directions.
    Slope(Ty),
}

impl Kind {
    pub const F32: Self = Self::Float(Some(FloatType::F32));
    pub const F64: Self = Self::Float(Some(FloatType::F64));
    pub const I32: Self = Self::Int(Some(IntType::I32));
    pub const USIZE: Self = Self::Int(Some(IntType::Usize));
}

impl From<TypeName> for Kind {
    fn from(name: TypeName) -> Self {
        match name {
            TypeName::Float(float) => Self::Float(Some(float)),
            TypeName::Int(integer) => Self::Int(Some(integer)),
            TypeName::Bool => Self::Bool,
            TypeName::Alias(_) => Self::Unknown,
        }
    }
}

#[derive(Clone, Debug)]
enum Entry {
    Root(Kind),
    Link(Ty),
}

#[derive(Clone, Debug)]
pub struct Types {
    entries: Vec<Entry>,
    /// The slope of each float, once derivatives are taken in batches. Until then a float is its own.
    slopes: Option<HashMap<Ty, Ty>>,
    /// By class, as the layouts are.
    details: HashMap<Ty, Detail>,
    layouts: HashMap<Ty, Rc<Layout>>,
    dynamics: HashMap<Ty, super::Dynamic>,
    has_conflict: bool,
}

impl Default for Types {
    fn default() -> Self {
        let kinds = [Kind::Bool, Kind::USIZE, Kind::F64];
        Self {
            entries: kinds.map(Entry::Root).into(),
            slopes: None,
            details: HashMap::default(),
            layouts: HashMap::default(),
            dynamics: HashMap::default(),
            has_conflict: false,
        }
    }
}

impl Ty {
    pub const BOOL: Self = Self(0);
    pub const USIZE: Self = Self(1);
    pub const F64: Self = Self(2);

    pub fn number(self) -> u32 {
        self.0
    }
}

impl Types {
    pub fn add(&mut self, kind: Kind) -> Ty {
        self.entries.push(Entry::Root(kind));
        Ty(self.entries.len() as u32 - 1)
    }

    pub fn unknown(&mut self) -> Ty {
        self.add(Kind::Unknown)
    }

    /// The representative of all the types that are known to equal `ty`.
    pub fn class(&self, ty: Ty) -> Ty {
        self.root(ty).0
    }

    pub fn kind(&self, ty: Ty) -> &Kind {
        self.root(ty).1
    }

    fn root(&self, mut ty: Ty) -> (Ty, &Kind) {
        let entries = self.entries.as_slice();
        loop {
            match &entries[ty.0 as usize] {
                Entry::Root(kind) => return (ty, kind),
                Entry::Link(next) => ty = *next,
            }
        }
    }

    /// Records that `a` and `b` are one type. A conflict is left for rustc to report.
    pub fn unify(&mut self, a: Ty, b: Ty) {
        use Kind::{Float, Int, Named, Option, Owned, Result, Sequence, Tuple, Unknown};
        // The older is kept, so that chains stay short.
        let mut classes = [self.class(a), self.class(b)];
        classes.sort();
        let [a, b] = classes;
        if a == b || self.contains(a, b) || self.contains(b, a) {
            return;
        }
        // What is coerced to an object is of another type.
        if self.object(a).is_some() && !self.is_unknown(b) || self.object(b).is_some() && !self.is_unknown(a)
        {
            return;
        }
        let merged = match (self.kind(a).clone(), self.kind(b).clone()) {
            (Unknown, kind) | (kind, Unknown) => kind,
            (Owned, kind) | (kind, Owned) => kind,
            (Float(None), kind @ Float(_)) | (kind @ Float(_), Float(None)) => kind,
            (Int(None), kind @ Int(_)) | (kind @ Int(_), Int(None)) => kind,
            (Sequence(first, x), Sequence(second, y)) => {
                self.unify(x, y);
                match (first, second) {
                    (Container::Any, known) | (known, Container::Any) => Sequence(known, x),
                    _ if first == second => Sequence(first, x),
                    _ => return,
                }
            }
            (Tuple(xs), Tuple(ys)) if xs.len() == ys.len() => {
                xs.iter().zip(ys).for_each(|(&x, y)| self.unify(x, y));
                Tuple(xs)
            }
            (Option(x), Option(y)) => {
                self.unify(x, y);
                Option(x)
            }
            (Result(x, e), Result(y, f)) => {
                self.unify(x, y);
                self.unify(e, f);
                Result(x, e)
            }
            // One name may stand for several instances of a generic type, which only their arguments tell apart.
            (x @ Named(_), y) if x == y && [a, b].iter().all(|ty| self.details.contains_key(ty)) => x,
            (x, y) if x == y && !matches!(x, Named(_)) => x,
            _ => {
                self.has_conflict |= self.is_scalar(a) || self.is_scalar(b);
                return;
            }
        };
        self.entries[a.0 as usize] = Entry::Root(merged);
        self.entries[b.0 as usize] = Entry::Link(a);
        if let Some(theirs) = self.details.remove(&b) {
            let ours = self.details.remove(&a);
            let merged = self.merged(ours, Some(theirs));
            self.set_detail(a, merged);
        }
        if let Some(layout) = self.layouts.remove(&b) {
            self.layouts.insert(a, layout);
        }
        match (self.map(a), self.dynamics.remove(&b)) {
            (Some(ours), Some(super::Dynamic::Map { key, value })) => {
                self.unify(ours.0, key);
                self.unify(ours.1, value);
            }
            (_, Some(theirs)) => _ = self.dynamics.entry(a).or_insert(theirs),
            (_, None) => {}
        }
    }

    pub fn detail(&self, ty: Ty) -> Option<&Detail> {
        self.details.get(&self.class(ty))
    }

    pub(super) fn set_detail(&mut self, ty: Ty, detail: Option<Detail>) {
        self.details.extend(detail.map(|detail| (self.class(ty), detail)));
    }

    pub fn dynamic(&self, ty: Ty) -> Option<&super::Dynamic> {
        if self.dynamics.is_empty() { None } else { self.dynamics.get(&self.class(ty)) }
    }

    pub fn set_dynamic(&mut self, ty: Ty, dynamic: super::Dynamic) {
        self.dynamics.insert(self.class(ty), dynamic);
    }

    pub fn layout(&self, ty: Ty) -> Option<&Rc<Layout>> {
        self.layouts.get(&self.class(ty))
    }

    pub fn set_layout(&mut self, ty: Ty, layout: Layout) {
        self.layouts.insert(self.class(ty), Rc::new(layout));
    }

    pub fn retain_layouts(&mut self, keep: impl Fn(&Layout) -> bool) {
        self.layouts.retain(|_, layout| keep(layout));
    }

    /// Makes one class of all the types that have one name, so that equal expressions are seen to be.
    pub fn merge_named_scalars(&mut self) {
        let mut first = HashMap::default();
        for ty in (0..self.entries.len() as u32).map(Ty) {
            if let Some(name) = self.scalar_name(ty) {
                self.unify(*first.entry(name).or_insert(ty), ty);
            }
        }
    }

    /// Whether a scalar has been said to be some other type too.
    pub fn has_conflict(&self) -> bool {
        self.has_conflict
    }

    pub fn presume(&mut self, ty: Ty, kind: Kind) {
        let presumed = self.add(kind);
        self.unify(ty, presumed);
    }

    fn contains(&self, outer: Ty, class: Ty) -> bool {
        let inside = |&ty: &Ty| self.class(ty) == class || self.contains(ty, class);
        match self.kind(outer) {
            Kind::Sequence(_, inner) | Kind::Option(inner) | Kind::Ref(inner) => inside(inner),
            Kind::Result(value, error) => inside(value) || inside(error),
            Kind::Tuple(parts) => parts.iter().any(inside),
            Kind::Named(_) => {
                let is_in = |it: &GenericArgument| matches!(it, GenericArgument::Type(ty) if inside(ty));
                self.generic_arguments(outer).is_some_and(|arguments| arguments.iter().any(is_in))
            }
            _ => self.map(outer).is_some_and(|(key, value)| inside(&key) || inside(&value)),
        }
    }

    pub fn is_unknown(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Unknown | Kind::Owned)
    }

    pub fn is_float(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Float(_))
    }

    pub fn is_int(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Int(_))
    }

    pub fn is_scalar(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Float(_) | Kind::Int(_) | Kind::Bool | Kind::Slope(_))
    }

    /// Whether it is a float that generated code can write the type of.
    pub fn is_named_float(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Float(Some(_)))
    }

    pub fn is_f64(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Float(Some(FloatType::F64)))
    }

    pub fn is_usize(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Int(Some(IntType::Usize)))
    }

    pub fn scalar_name(&self, ty: Ty) -> Option<TypeName> {
        match self.kind(ty) {
            Kind::Float(float) => float.clone().map(TypeName::Float),
            Kind::Int(integer) => integer.map(TypeName::Int),
            Kind::Bool => Some(TypeName::Bool),
            _ => None,
        }
    }

    pub fn element(&self, ty: Ty) -> Option<Ty> {
        if let Kind::Sequence(_, element) = self.kind(ty) { Some(*element) } else { None }
    }

    pub fn is_vec_of_f64(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Sequence(Container::Vec, element) if self.is_f64(*element))
    }

    /// Whether it is known to be numbers in standard containers, with no type of the user's in it.
    pub fn is_transparent(&self, ty: Ty) -> bool {
        match self.kind(ty) {
            Kind::Sequence(_, inner) | Kind::Option(inner) | Kind::Ref(inner) => self.is_transparent(*inner),
            Kind::Tuple(parts) => parts.iter().all(|&part| self.is_transparent(part)),
            _ => self.is_scalar(ty),
        }
    }

    /// False only if the type is known to hold no float.
    pub fn may_hold_floats(&self, ty: Ty) -> bool {
        match self.kind(ty) {
            Kind::Int(_) | Kind::Bool => false,
            Kind::Sequence(_, inner) | Kind::Option(inner) | Kind::Ref(inner) => self.may_hold_floats(*inner),
            Kind::Tuple(parts) => parts.iter().any(|&part| self.may_hold_floats(part)),
            _ => self.dynamic_floats(ty).unwrap_or(true),
        }
    }

    /// From now on, derivatives have any number of directions.
    pub fn batch(&mut self) {
        self.slopes.get_or_insert_default();
    }

    pub fn is_batched(&self) -> bool {
        self.slopes.is_some()
    }

    /// The float that `ty` is the slope of.
    pub fn slope_of(&self, ty: Ty) -> Option<Ty> {
        if let Kind::Slope(float) = self.kind(ty) { Some(*float) } else { None }
    }

    /// The reverse of [`Self::slope_of`], for a float that has a shadow.
    pub fn known_slope(&self, float: Ty) -> Option<Ty> {
        self.slopes.as_ref()?.get(&self.class(float)).copied()
    }

    /// The type of the derivatives of a `ty`.
    pub fn shadow(&mut self, ty: Ty) -> Ty {
        let class = self.class(ty);
        match (self.kind(ty), &self.slopes) {
            (Kind::Float(_), None) | (Kind::Slope(_), _) => ty,
            _ if let Some(slope) = self.known_slope(ty) => slope,
            (Kind::Float(_), Some(_)) => {
                let slope = self.add(Kind::Slope(class));
                self.slopes.get_or_insert_default().insert(class, slope);
                slope
            }
            _ => self.add(Kind::Shadow),
        }
    }
}
