//! Trait objects as differentiated values, and their tangents.

use super::offers::unanswered;
use super::{AnyShadow, Differentiable, Directions, Erased, ForWidth, Leaf, Mismatch, No, Receiver, Request};
use super::{Shadow, Tag, Tangential, Wide, Widths, duplicated_as_clone, requested};
use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::marker::PhantomData;

/// The tangent of a trait object: that of the value inside it, whose type the program knows only as it runs.
///
/// [`Flatten`](super::Flatten) reaches its floats without that type.
#[derive(Default)]
pub struct ObjectTangent(Option<Box<dyn AnyTangent>>);

impl ObjectTangent {
    /// The tangent, if the object is a `T`.
    pub fn of<T: Differentiable>(&self) -> Option<&T::Tangent> {
        self.0.as_deref()?.as_any().downcast_ref()
    }

    /// The same, to be changed.
    pub fn of_mut<T: Differentiable>(&mut self) -> Option<&mut T::Tangent> {
        self.0.as_deref_mut()?.as_any_mut().downcast_mut()
    }

    fn floats(&self) -> Vec<f64> {
        super::Flatten::to_flat(self)
    }
}

impl Clone for ObjectTangent {
    fn clone(&self) -> Self {
        Self(self.0.as_deref().map(AnyTangent::boxed))
    }
}

impl PartialEq for ObjectTangent {
    fn eq(&self, other: &Self) -> bool {
        self.__mismatch(other).is_none() && self.floats() == other.floats()
    }
}

impl fmt::Debug for ObjectTangent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let name = self.0.as_deref().map_or("ObjectTangent", AnyTangent::name);
        formatter.debug_tuple(name).field(&self.floats()).finish()
    }
}

/// What [`Differentiable`] says of a value, without its type.
trait AnyValue {
    fn mismatch(&self, tangent: &dyn Any) -> Option<Mismatch>;
    fn each_float(&self, visitor: &mut dyn FnMut(Leaf));
    fn map_floats(&mut self, map: &mut dyn FnMut(f64) -> f64);
}

impl<T: Differentiable> AnyValue for T {
    fn mismatch(&self, tangent: &dyn Any) -> Option<Mismatch> {
        tangent.downcast_ref().map_or(Some(Mismatch::variant()), |tangent| self.__mismatch(tangent))
    }
    fn each_float(&self, mut visitor: &mut dyn FnMut(Leaf)) {
        self.__each_float(&mut visitor);
    }
    fn map_floats(&mut self, mut map: &mut dyn FnMut(f64) -> f64) {
        self.__map_floats(&mut map);
    }
}

trait AnyTangent {
    fn as_any(&self) -> &dyn Any;
    fn as_any_mut(&mut self) -> &mut dyn Any;
    fn as_value(&self) -> &dyn AnyValue;
    fn as_value_mut(&mut self) -> &mut dyn AnyValue;
    fn boxed(&self) -> Box<dyn AnyTangent>;
    fn name(&self) -> &'static str;
    /// These two are along the directions with this id, and tell whether those are among the tangent's widths.
    fn spread(&self, along: TypeId, to: &mut dyn AnyShadow, at: usize) -> bool;
    fn gather(&mut self, along: TypeId, from: &dyn AnyShadow, at: usize) -> bool;
}

/// A tangent that can go to a shadow of any of the widths `All`.
struct Spreadable<T, All>(T, PhantomData<fn() -> All>);

enum Transfer<'a, T> {
    Spread(&'a T, &'a mut dyn AnyShadow),
    Gather(&'a mut T, &'a dyn AnyShadow),
}

/// A transfer at one position along the directions with this id.
struct Along<'a, T>(TypeId, Transfer<'a, T>, usize);

impl<T: Tangential> ForWidth for Along<'_, T> {
    fn visit<D: Directions>(self) -> Option<Self> {
        let Self(along, transfer, at) = self;
        if along != TypeId::of::<D>() {
            return Some(Self(along, transfer, at));
        }
        // An object holds the shadow of its value without that one's outer boxes.
        let mut shadow = Wide::<T, D>::shapeless();
        match transfer {
            Transfer::Spread(tangent, to) => {
                let held = to.concrete_mut()?;
                std::mem::swap(held, shadow.unboxed_mut());
                tangent.spread::<D>(&mut shadow, at);
                std::mem::swap(held, shadow.unboxed_mut());
            }
            Transfer::Gather(tangent, from) => {
                shadow.unboxed_mut().clone_from(from.concrete()?);
                tangent.gather::<D>(&shadow, at);
            }
        }
        None
    }
}

impl<T: Tangential, All: Widths> AnyTangent for Spreadable<T, All> {
    fn as_any(&self) -> &dyn Any {
        &self.0
    }
    fn as_any_mut(&mut self) -> &mut dyn Any {
        &mut self.0
    }
    fn as_value(&self) -> &dyn AnyValue {
        &self.0
    }
    fn as_value_mut(&mut self) -> &mut dyn AnyValue {
        &mut self.0
    }
    fn boxed(&self) -> Box<dyn AnyTangent> {
        Box::new(Self(self.0.clone(), PhantomData))
    }
    fn name(&self) -> &'static str {
        type_name::<T>()
    }
    fn spread(&self, along: TypeId, to: &mut dyn AnyShadow, at: usize) -> bool {
        All::each(Along(along, Transfer::Spread(&self.0, to), at)).is_none()
    }
    fn gather(&mut self, along: TypeId, from: &dyn AnyShadow, at: usize) -> bool {
        All::each(Along(along, Transfer::Gather(&mut self.0, from), at)).is_none()
    }
}

impl Differentiable for ObjectTangent {
    type Tangent = Self;
    duplicated_as_clone!();
    fn zero_tangent(&self) -> Self {
        let mut zero = self.clone();
        zero.__map_floats(&mut |_| 0.0);
        zero
    }
    fn __mismatch(&self, tangent: &Self) -> Option<Mismatch> {
        match (&self.0, &tangent.0) {
            (Some(own), Some(other)) => own.as_value().mismatch(other.as_any()),
            (None, None) => None,
            _ => Some(Mismatch::variant()),
        }
    }
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        self.0.iter().for_each(|tangent| tangent.as_value().each_float(visitor));
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.0.iter_mut().for_each(|tangent| tangent.as_value_mut().map_floats(map));
    }
}

impl Tangential for ObjectTangent {
    type Wide<D: Directions> = Erased;
    type Floatless = No;
    fn blank() -> Self {
        Self(None)
    }
    fn spread<D: Directions>(&self, to: &mut Erased, at: usize) {
        if self.0.as_deref().is_some_and(|tangent| !tangent.spread(TypeId::of::<D>(), to, at)) {
            unanswered(None, D::WIDTH);
        }
    }
    fn gather<D: Directions>(&mut self, from: &Erased, at: usize) {
        if self.0.as_deref_mut().is_some_and(|tangent| !tangent.gather(TypeId::of::<D>(), from, at)) {
            unanswered(None, D::WIDTH);
        }
    }
}

enum ZeroTangent {}

impl Tag for ZeroTangent {
    type Offered<'a> = ObjectTangent;
}

enum Value {}

struct Lent<'a>(Receiver<'a, dyn AnyValue + 'a>);

impl Tag for Value {
    type Offered<'a> = Lent<'a>;
}

/// Offers what the functions below ask of an object.
#[inline(always)]
pub fn offer_value<'a, All: Widths, T: Differentiable>(this: Receiver<'a, T>, request: &Request<'a>) {
    let zero = |this: Receiver<T>| {
        ObjectTangent(Some(Box::new(Spreadable::<_, All>(this.shared().zero_tangent(), PhantomData))))
    };
    let Some(this) = request.offer::<ZeroTangent, _>(this, zero) else { return };
    request.offer::<Value, _>(this, |this| match this {
        Receiver::Shared(value) => Lent(Receiver::Shared(value)),
        Receiver::Unique(value) => Lent(Receiver::Unique(value)),
    });
}

/// An object whose `impl` has no attribute is a constant, and a derivative that calls it panics.
pub fn zero_of_object<'a>(ask: impl FnOnce(&Request<'a>)) -> ObjectTangent {
    requested::<ZeroTangent>(ask).unwrap_or_default()
}

pub fn mismatch_of_object<'a>(ask: impl FnOnce(&Request<'a>), tangent: &ObjectTangent) -> Option<Mismatch> {
    match (requested::<Value>(ask), &tangent.0) {
        (Ok(Lent(value)), Some(tangent)) => value.shared().mismatch(tangent.as_any()),
        (Err(_), None) => None,
        _ => Some(Mismatch::variant()),
    }
}

pub fn each_float_of_object<'a>(ask: impl FnOnce(&Request<'a>), visitor: &mut dyn FnMut(Leaf)) {
    if let Ok(Lent(value)) = requested::<Value>(ask) {
        value.shared().each_float(visitor);
    }
}

pub fn map_floats_of_object<'a>(ask: impl FnOnce(&Request<'a>), map: &mut dyn FnMut(f64) -> f64) {
    if let Ok(Lent(value)) = requested::<Value>(ask) {
        value.unique().map_floats(map);
    }
}
