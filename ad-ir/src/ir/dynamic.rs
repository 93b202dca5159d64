//! What is known of trait objects, stored closures, maps and heaps, whose parts are found only at run time.

use super::{Function, Kind, Step, Ty, Types, Var};
use crate::syntax::{ClosureType, Signature};
use std::rc::Rc;

#[derive(Clone, Debug)]
pub enum Dynamic {
    Object(Rc<Object>),
    Map {
        key: Ty,
        value: Ty,
    },
    /// It is also a sequence, in the order of its `iter`.
    Heap,
    /// A `Box<dyn Iterator>`, with the type of its items.
    Iterator(Ty),
    /// A `Box`, an `Rc` or an `Arc` of one of the crate's types.
    Pointer,
    /// These three lead to an entry of a map: what a search has found, a copy of its key, and the key as shadows
    /// know it. None is ever moved.
    Found,
    Key,
    Name,
    /// Marks a tuple that stands for one of `std`'s `Entry` types.
    Entry(Occupancy),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occupancy {
    Either,
    Occupied,
    Vacant,
}

/// A `dyn Trait`, a `Box`, an `Rc` or an `Arc` of one, or a function pointer.
#[derive(Debug)]
pub struct Object {
    /// As generated code can write it.
    pub spelled: syn::Type,
    pub pointee: Option<Ty>,
    pub closure: Option<ClosureType>,
    /// Its trait has no attribute, and no float that it is shown comes out again.
    pub only_watches: bool,
}

/// A closure that exists at run time, with its derivative inside. See Note [Stored closures] in the runtime.
#[derive(Clone)]
pub struct Stored {
    /// The captures that vary, those that are constant, and then the closure's own parameters.
    pub signature: Signature,
    pub parameters: Vec<Var>,
    /// The pointer that it is in.
    pub ty: syn::Type,
    /// The function that makes that, unless it is a function pointer.
    pub boxing: Option<proc_macro2::TokenStream>,
    /// Its body, which is a region of the operation until lowering is done.
    pub function: Option<Function>,
    /// It captures nothing that varies, so it may never be given a derivative.
    pub is_constant: bool,
}

impl std::fmt::Debug for Stored {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Stored")
    }
}

impl Types {
    pub fn add_dynamic(&mut self, dynamic: Dynamic) -> Ty {
        let ty = self.add(Kind::Owned);
        self.set_dynamic(ty, dynamic);
        ty
    }

    pub fn object(&self, ty: Ty) -> Option<&Rc<Object>> {
        if let Dynamic::Object(object) = self.dynamic(ty)? { Some(object) } else { None }
    }

    /// The types of its keys and its values.
    pub fn map(&self, ty: Ty) -> Option<(Ty, Ty)> {
        if let Dynamic::Map { key, value } = *self.dynamic(ty)? { Some((key, value)) } else { None }
    }

    /// Whether it is a map or a reference to one.
    pub fn leads_to_map(&self, ty: Ty) -> bool {
        if let Kind::Ref(target) = self.kind(ty) {
            self.leads_to_map(*target)
        } else {
            self.map(ty).is_some()
        }
    }

    /// The type of its items, if it is a boxed iterator.
    pub fn boxed_item(&self, ty: Ty) -> Option<Ty> {
        if let Dynamic::Iterator(item) = *self.dynamic(ty)? { Some(item) } else { None }
    }

    pub fn is_heap(&self, ty: Ty) -> bool {
        matches!(self.dynamic(ty), Some(Dynamic::Heap))
    }

    /// Whether it leads to an entry, and is copied wherever it is used.
    pub fn is_handle(&self, ty: Ty) -> bool {
        matches!(self.dynamic(ty), Some(Dynamic::Found | Dynamic::Key | Dynamic::Name | Dynamic::Entry(_)))
    }

    /// `None` unless what is dynamic about it says.
    pub(super) fn dynamic_floats(&self, ty: Ty) -> Option<bool> {
        match self.dynamic(ty)? {
            Dynamic::Map { value, .. } | Dynamic::Iterator(value) => Some(self.may_hold_floats(*value)),
            Dynamic::Object(object) => matches!(object.spelled, syn::Type::FnPtr(_)).then_some(false),
            Dynamic::Heap | Dynamic::Pointer => None,
            Dynamic::Found | Dynamic::Key | Dynamic::Name | Dynamic::Entry(_) => Some(false),
        }
    }

    /// Whether it is an object, or holds one in standard containers.
    pub fn holds_objects(&self, ty: Ty) -> bool {
        match self.kind(ty) {
            Kind::Sequence(_, inner) | Kind::Option(inner) | Kind::Ref(inner) | Kind::Result(inner, _) => {
                self.holds_objects(*inner)
            }
            Kind::Tuple(parts) => parts.iter().any(|&part| self.holds_objects(part)),
            _ => self.object(ty).is_some(),
        }
    }
}

impl Function {
    /// What leads to the entry, if `step` goes to one in a map.
    pub fn handle_of(&self, step: &Step) -> Option<&Dynamic> {
        let Step::Located(handle, ..) = *step else { return None };
        self.types.dynamic(self.ty(handle)).filter(|_| self.types.is_handle(self.ty(handle)))
    }

    /// Itself, and the bodies of the closures that it stores.
    pub fn with_stored(&self) -> Vec<&Self> {
        let mut all = vec![self];
        self.body.walk(&mut |op| {
            if let super::OpKind::Construct(super::Constructor::Closure(stored)) = &op.kind {
                all.extend(stored.function.iter().flat_map(Self::with_stored));
            }
        });
        all
    }
}
