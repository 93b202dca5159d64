//! Slices that are seen in another shape than they have in memory.
//!
//! An *array window* is a window of a sequence that has the type of an array. A *virtual slice* is a length and a
//! function that gives each element. Both are indexed in place, and are copied only where they have to exist.

use super::guess::Receiver;
use super::method::MethodName;
use super::val::{Family, Val, Variant};
use super::{Flow, Lowerer, Stop, position};
use crate::ir::{Binary, Container, Count, Detail, Kind, Mutability, Place, Step, Ty, Value};
use crate::library::{self, Shelf};
use crate::syntax::{bare, plain};
use std::rc::Rc;
use syn::{Expr, Type, parse_quote};

pub struct Virtual {
    /// Gives a reference to the element at a position.
    element: Val,
    start: Value,
    pub len: Value,
    pub ty: Ty,
    /// It stands for a `Vec` of `&mut`, and is never copied. See `borrow_lists.rs`.
    pub order: Option<Val>,
}

impl Virtual {
    pub fn of_borrows(&self, order: Val) -> Val {
        Val::Virtual(Rc::new(Self { element: self.element.clone(), order: Some(order), ..*self }))
    }
}

impl Lowerer<'_> {
    pub(super) fn is_array_window(&self, place: &Place) -> bool {
        matches!(place.path.last(), Some(Step::Range(..)))
            && matches!(self.kind(place.ty), Kind::Sequence(Container::Array, _))
    }

    pub(super) fn is_regrouped(&self, val: &Val) -> bool {
        match val {
            Val::Place(place) => self.is_array_window(place),
            _ => matches!(val, Val::Virtual(slice) if slice.order.is_none()),
        }
    }

    /// `place`, with the type that it has in generated code.
    pub(super) fn as_window(&mut self, place: Place) -> Place {
        match self.types().element(place.ty).filter(|_| self.is_array_window(&place)) {
            Some(item) => Place { ty: self.types().add(Kind::Sequence(Container::Slice, item)), ..place },
            None => place,
        }
    }

    /// `first_chunk` and its like.
    pub(super) fn chunk_method(
        &mut self,
        method: MethodName,
        (target, _): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let written = method.to_string();
        let name = written.replace("_mut", "");
        let is_sequence = matches!(self.kind_of(target), Kind::Sequence(..) | Kind::Unknown | Kind::Owned);
        if !library::holds(Shelf::Chunk, &name)
            || !args.is_empty()
            || !is_sequence
            || self.type_of(target).is_none()
        {
            return Ok(None);
        }
        let length = match method.turbofish.and_then(|list| list.args.first()) {
            Some(syn::GenericArgument::Const(length)) => self.count_of(length),
            Some(syn::GenericArgument::Type(Type::Path(length))) => self.count_of(&parse_quote!(#length)),
            _ => self.learnt_size(method.node),
        };
        let access = if name == written { Mutability::Shared } else { Mutability::Unique };
        let is_open = length.is_none();
        let (result, ty) = self.chunks_of(&name, target.clone().borrowed(access), length)?;
        if is_open {
            self.note_open_length(method, ty);
        }
        Ok(Some(result))
    }

    /// `slice.try_into().unwrap()`, which makes a `&mut` to an `array`.
    pub(super) fn unique_array(&mut self, slice: Val, array: &Type) -> Flow<Val> {
        let length = if let Type::Array(array) = bare(array) { self.count_of(&array.len) } else { None };
        let Some(length) = length else {
            return self
                .refuse("the derivative needs the length of this array; write it as a number or a constant");
        };
        let slice = self.referent(slice)?.0.borrowed(Mutability::Unique);
        let (found, _) = self.chunks_of("as_array", slice, Some(length))?;
        self.try_library(Shelf::Variant, "unwrap", &[found])?.ok_or(Stop::Diverged)
    }

    /// The result of the library's `name`, and the type of its arrays.
    fn chunks_of(&mut self, name: &str, slice: Val, length: Option<Count>) -> Flow<(Val, Ty)> {
        let item = self.item_type(&slice.behind_references().clone())?;
        let value = match &length {
            Some(Count::Number(length)) => self.b.usize(*length),
            Some(parameter) => self.native(parse_quote!(#parameter), &[], Ty::USIZE)?,
            None => self.b.usize(1),
        };
        let ty = self.types().add_with(Kind::Sequence(Container::Array, item), length.map(Detail::Length));
        self.sizes.arrays.insert(value, ty);
        let result = self.try_library(Shelf::Chunk, name, &[slice, Val::Ssa(value)])?;
        Ok((result.ok_or(Stop::Diverged)?, ty))
    }

    pub(super) fn on_chunks(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        Ok(Some(match (name, args) {
            ("array_at", [sequence, start, Val::Ssa(length)]) => {
                let (sequence, through) = self.referent(sequence.clone())?;
                let start = self.scalar(start.clone(), Ty::USIZE)?;
                let ty = self.sizes.arrays[length];
                let window = match self.window(sequence, start, *length, false)? {
                    Val::Virtual(slice) => Val::Virtual(Rc::new(Virtual {
                        ty,
                        element: slice.element.clone(),
                        order: None,
                        ..*slice
                    })),
                    window => self.project(window, &mut |_, place| Ok(Place { ty, ..place }))?,
                };
                window.borrowed(through.unwrap_or(Mutability::Shared))
            }
            ("virtual_slice", [len, element]) => {
                let len = self.scalar(len.clone(), Ty::USIZE)?;
                let start = self.b.usize(0);
                let mark = self.b.mark();
                let sample = self.apply(element.clone(), vec![Val::Ssa(start)])?;
                let access = if let Val::Ref(_, access) = sample { access } else { Mutability::Shared };
                let item = self.dereference(sample)?;
                let item = self.type_as_value(&item);
                self.b.rewind(mark);
                let ty = self.types().add(Kind::Sequence(Container::Slice, item));
                Val::Virtual(Rc::new(Virtual { element: element.clone(), start, len, ty, order: None }))
                    .borrowed(access)
            }
            ("each_of", [array]) => self.each_of(array)?,
            ("pick", [Val::Tuple(parts), at]) => {
                let at = self.scalar(at.clone(), Ty::USIZE)?;
                self.pick(parts, at, 0)?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn virtual_element(&mut self, slice: &Virtual, index: Value, checked: bool) -> Flow<Val> {
        if checked {
            self.piece_of_library("expect_index", &[Val::Ssa(index), Val::Ssa(slice.len)])?;
        }
        let index = self.b.wrapping(Binary::Add, slice.start, index);
        let element = self.apply(slice.element.clone(), vec![Val::Ssa(index)])?;
        self.dereference(element)
    }

    pub(super) fn virtual_window(
        &mut self,
        slice: &Virtual,
        start: Value,
        len: Value,
        checked: bool,
    ) -> Flow<Val> {
        if checked {
            self.piece_of_library("expect_window", &[start, len, slice.len].map(Val::Ssa))?;
        }
        let start = self.b.wrapping(Binary::Add, slice.start, start);
        let item = self.types().element(slice.ty).unwrap_or(Ty::F64);
        let ty = self.types().add(Kind::Sequence(Container::Slice, item));
        Ok(Val::Virtual(Rc::new(Virtual { element: slice.element.clone(), start, len, ty, order: None })))
    }

    /// The elements of an array window or a virtual slice, as an array or a `Vec`.
    pub(super) fn copy_of_regrouped(&mut self, val: Val) -> Flow<Val> {
        let ty = self.type_as_value(&val);
        let is_array = matches!(self.kind(ty), Kind::Sequence(Container::Array, _));
        let elements = [self.whole_window(val)?.borrowed(Mutability::Shared)];
        if !is_array {
            return self.piece_of_library("gathered", &elements);
        }
        let Some(Detail::Length(length)) = self.types().detail(ty).cloned() else {
            // This attempt only learns the length.
            let unknown = self.native(parse_quote!(::core::unreachable!()), &[], ty)?;
            self.b.function.values[unknown].tainted = true;
            return Ok(Val::Ssa(unknown));
        };
        let make = self.part_of_library("cloner", &elements)?;
        let array = self.array_from_fn(make, Some(&parse_quote!([_; #length])))?;
        let found = self.type_as_value(&array);
        self.types().unify(ty, found);
        Ok(array)
    }

    /// `val` where it can be borrowed, which for an array window or a virtual slice is a copy.
    pub(super) fn borrowable(&mut self, val: Val) -> Flow<Val> {
        if !self.is_regrouped(&val) {
            return Ok(val);
        }
        let is_slice = matches!(self.kind_of(&val), Kind::Sequence(Container::Slice, _));
        let copy = self.copy_of_regrouped(val)?;
        let copy = Val::Place(self.variable("gathered", copy, true, None)?);
        if is_slice { self.whole_window(copy) } else { Ok(copy) }
    }

    /// Writes the elements of `val` to an array window or a virtual slice.
    pub(super) fn assign_regrouped(&mut self, target: Val, val: Val) -> Flow<()> {
        let from = self.pin("assigned", val, false)?.borrowed(Mutability::Shared);
        let target = self.whole_window(target)?.borrowed(Mutability::Unique);
        self.piece_of_library("scatter", &[target, from]).map(drop)
    }

    /// An array of references is a tuple here. This one has all the elements of `array`.
    fn each_of(&mut self, array: &Val) -> Flow<Val> {
        let (array, through) = self.referent(array.clone())?;
        let Some(length) = self.type_of(&array).and_then(|ty| self.types().length(ty)) else {
            return self.refuse("the derivative needs the length of this array; state its type in a `let`");
        };
        let element = |at| {
            let index = self.b.usize(at);
            Ok(self.element(array.clone(), index, false)?.borrowed(through.unwrap_or(Mutability::Shared)))
        };
        (0..length).map(element).collect::<Flow<_>>().map(Val::Tuple)
    }

    /// `parts[at]`, or the last, where `at` is at least `first`.
    pub(super) fn pick(&mut self, parts: &[Val], at: Value, first: usize) -> Flow<Val> {
        let Some(part) = parts.get(first) else { return self.impossible() };
        if first + 1 == parts.len() {
            return Ok(part.clone());
        }
        let number = self.b.usize(first);
        let is_it = Val::Ssa(self.b.test(Binary::Eq, at, number));
        self.branch(is_it, &mut |this, holds| {
            if holds { Ok(part.clone()) } else { this.pick(parts, at, first + 1) }
        })
    }

    /// `array.map(f)`, where the array holds references.
    pub(super) fn map_borrows(&mut self, parts: &[Val], f: &Val) -> Flow<Val> {
        let results = parts.iter().map(|part| self.apply(f.clone(), vec![part.clone()]));
        let results = results.collect::<Flow<Vec<_>>>()?;
        if results.iter().any(|result| self.holds_unique(result)) {
            return Ok(Val::Tuple(results));
        }
        let items = results.into_iter().map(|result| self.materialize(result)).collect::<Flow<Vec<_>>>()?;
        let item = self.types().unknown();
        for &value in &items {
            let found = self.ty(value);
            self.types().unify(item, found);
        }
        let ty = self.types().array_of(item, Some(items.len()));
        Ok(Val::Ssa(self.construct_as(crate::ir::Constructor::Array, &items, ty)))
    }

    /// `slice.get_disjoint_mut([i, j])`.
    pub(super) fn disjoint_elements(&mut self, call: &syn::ExprMethodCall) -> Flow<Option<Val>> {
        let (true, Some(Expr::Array(listed))) =
            (call.method == "get_disjoint_mut", call.args.first().map(plain))
        else {
            return Ok(None);
        };
        let receiver = self.expr(&call.receiver, None).and_then(|it| self.temporary(it))?;
        let receiver = self.referent(receiver)?;
        let (target, through) = self.container_behind_derefs(receiver)?;
        let indices = listed.elems.iter().map(|index| self.value(index)).collect::<Flow<_>>()?;
        let indices = self.pin("index", Val::Tuple(indices), false)?;
        self.at(call.method.span());
        self.guess_standard(MethodName::of(call, super::expr::Demand::Any), (&target, through));
        let slice = self.whole_window(target)?.borrowed(Mutability::Unique);
        let mut given = vec![("len".to_string(), Val::Ssa(self.len(slice.clone())?))];
        let mut elements = Vec::new();
        for at in 0..listed.elems.len() {
            let index = self.field(indices.clone(), &position(at))?;
            given.push((format!("index{at}"), index.clone()));
            elements.push(index);
        }
        let names = given[1..].iter().map(|(name, _)| quote::format_ident!("{name}"));
        let runtime = self.source.runtime;
        let verdict = parse_quote!(#runtime::are_disjoint(len, [#(#names),*]));
        let given: Vec<_> = given.iter().map(|(name, val)| (&**name, val.clone())).collect();
        let ty = self.types().unknown();
        let verdict = Val::Ssa(self.native(verdict, &given, ty)?);
        let verdict = self.as_variant(verdict, Some(Family::Result))?;
        let borrow = |index| self.piece_of_library("disjoint_element", &[slice.clone(), index]);
        let elements = Val::Tuple(elements.into_iter().map(borrow).collect::<Flow<_>>()?);
        let payloads = [Some(elements), verdict.payloads[1].clone()];
        Ok(Some(Val::Variant(Rc::new(Variant { payloads, ..(*verdict).clone() }))))
    }
}
