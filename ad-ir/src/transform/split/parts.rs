//! What a type that can be split is made of.

use crate::ir::{Builder, Constructor, Function, Kind, Place, Step, Ty, Types};
use std::rc::Rc;

/// The most numbers in an array that is split: a matrix of six by six where calls are inlined.
fn most_numbers(function: &Function) -> usize {
    if function.options.inlines { 36 } else { 12 }
}

#[derive(Clone)]
pub(super) struct Part {
    pub ty: Ty,
    /// `None` for an element.
    member: Option<syn::Member>,
    pub annotation: Option<Rc<syn::Type>>,
}

#[derive(Clone)]
pub(super) struct Parts {
    pub list: Vec<Part>,
    pub constructor: Constructor,
    /// A clone of the whole is a clone of each.
    pub are_cloned_alike: bool,
}

impl Parts {
    pub fn of(function: &Function, ty: Ty) -> Option<Self> {
        let types = &function.types;
        let is_plain = types.is_plain_data(ty);
        let part = |ty, member| Part { ty, member, annotation: None };
        let (list, constructor, are_cloned_alike): (Vec<_>, _, _) = match types.kind(ty) {
            _ if let Some(layout) = types.layout(ty) => {
                let fields = layout.fields.iter().map(|field| Part {
                    ty: field.ty,
                    member: Some(field.member.clone()),
                    annotation: field.annotation.clone(),
                });
                let members = layout.fields.iter().map(|field| field.member.clone()).collect();
                let constructor = Constructor::Record(layout.path.clone(), members, layout.syntax);
                (fields.collect(), constructor, layout.has_derived_clone)
            }
            Kind::Tuple(parts)
                if is_plain || function.options.inlines && parts.iter().all(|&it| is_known(types, it)) =>
            {
                let position = |(at, &ty): (usize, &Ty)| part(ty, Some(syn::Member::Unnamed(at.into())));
                (parts.iter().enumerate().map(position).collect(), Constructor::Tuple, true)
            }
            &Kind::Sequence(_, item) if is_plain && numbers_in(types, ty)? <= most_numbers(function) => {
                (vec![part(item, None); types.length(ty)?], Constructor::Array, true)
            }
            _ => return None,
        };
        (!list.is_empty()).then_some(Self { list, constructor, are_cloned_alike })
    }

    /// The position of the part that `step` leads to. `index` is its index, if that is a constant.
    pub fn position(&self, step: &Step, index: Option<usize>) -> Option<usize> {
        match step {
            Step::Field(member) | Step::Variant(_, member) => {
                self.list.iter().position(|part| part.member.as_ref() == Some(member))
            }
            Step::Index(..) => index.filter(|&at| self.list.get(at).is_some_and(|it| it.member.is_none())),
            _ => None,
        }
    }

    /// Each part of `whole`.
    pub fn places(&self, b: &mut Builder, whole: &Place) -> Vec<Place> {
        let place = |(at, part): (usize, &Part)| {
            let step = part.member.clone().map_or_else(|| Step::Index(b.usize(at), whole.ty), Step::Field);
            whole.then(step, part.ty)
        };
        self.list.iter().enumerate().map(place).collect()
    }
}

/// Whether nothing is lost to rustc's inference if a variable of this type states none.
fn is_known(types: &Types, ty: Ty) -> bool {
    types.is_plain_data(ty) || types.layout(ty).is_some() || types.is_vec_of_f64(ty)
}

/// How many numbers there are in plain data, if all its lengths are known.
fn numbers_in(types: &Types, ty: Ty) -> Option<usize> {
    match types.kind(ty) {
        _ if let Some(layout) = types.layout(ty) => {
            layout.fields.iter().map(|field| numbers_in(types, field.ty)).sum()
        }
        Kind::Tuple(parts) => parts.iter().map(|&part| numbers_in(types, part)).sum(),
        Kind::Sequence(_, item) => types.length(ty)?.checked_mul(numbers_in(types, *item)?),
        _ => Some(1),
    }
}
