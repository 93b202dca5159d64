//! Patterns: first a test that binds nothing, then the bindings.
//!
//! What lowering knows the structure of is taken apart here. The rest is matched by rustc.

use super::cell::Contents;
use super::guards::Looking;
use super::inference::Component;
use super::val::Val;
use super::{Flow, Lowerer, position};
use crate::ir::{
    Binary, Const, Container, Kind, Mutability, Op, OpKind, Place, Query, Read, Step, Storage, Ty,
};
use crate::names::{bindings, binds};
use crate::resolve::{Carriage, Sight};
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use crate::syntax::{NodeId, Passing, ids, last_name};
use quote::{ToTokens, quote};
use std::rc::Rc;
use syn::{Pat, parse_quote};

/// The default binding mode: `Some` once the pattern has gone through a reference.
type Mode = Option<Mutability>;

/// The patterns in a list, each with its position counted from the front or from the back.
fn positions<'a>(
    list: impl ExactSizeIterator<Item = &'a Pat>,
) -> impl Iterator<Item = (&'a Pat, Result<usize, usize>)> {
    let len = list.len();
    let mut after_rest = false;
    list.enumerate().map(move |(at, pattern)| {
        let position = if after_rest { Err(len - at) } else { Ok(at) };
        after_rest |= is_rest(pattern);
        (pattern, position)
    })
}

fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(syn::PatIdent { subpat: Some((_, inner)), .. }) => is_rest(inner),
        _ => matches!(pattern, Pat::Rest(_)),
    }
}

/// `pattern` with only the bindings that `keep` chooses.
fn stripped(pattern: &Pat, keep: &dyn Fn(&syn::PatIdent) -> bool) -> Pat {
    struct Strip<'a>(&'a dyn Fn(&syn::PatIdent) -> bool);
    impl VisitMut for Strip<'_> {
        fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
            field.colon_token.get_or_insert_default();
            self.visit_pat_mut(&mut field.pat);
        }
        fn visit_pat_mut(&mut self, pattern: &mut Pat) {
            visit_mut::visit_pat_mut(self, pattern);
            match pattern {
                Pat::Ident(binding) if !binds(binding) => {}
                Pat::Ident(binding) if self.0(binding) => {
                    binding.mutability = None;
                    ids::erase(&mut binding.attrs);
                }
                Pat::Ident(binding) => {
                    *pattern = binding.subpat.take().map_or(parse_quote!(_), |(_, inner)| *inner)
                }
                _ => {}
            }
        }
    }
    let mut pattern = pattern.clone();
    Strip(keep).visit_pat_mut(&mut pattern);
    pattern
}

/// The family and the case that a pattern names, and the pattern of its payload.
fn case_of(pattern: &Pat) -> Option<(bool, Option<&Pat>)> {
    match pattern {
        Pat::Ident(name) if name.ident == "None" => Some((false, None)),
        Pat::Path(path) if last_name(&path.path) == "None" => Some((false, None)),
        Pat::TupleStruct(case) => Some((last_name(&case.path) != "Err", case.elems.first())),
        _ => None,
    }
}

/// What one level of a pattern comes to, against a value whose structure is known.
enum Parts<'a> {
    /// If the condition holds, these patterns apply to these values.
    Split(Val, Vec<(&'a Pat, Part)>),
    /// Only rustc can match it.
    Native(Val),
}

/// A part of a value, which may be named only once the condition on the whole is known to hold.
#[derive(Clone)]
enum Part {
    Ready(Val),
    Absent,
    /// The element of a sequence at a position from the front, or from the back.
    Element(Val, Result<usize, usize>),
    /// A sequence without so many elements at the front and at the back.
    Middle(Val, usize, usize),
}

impl Lowerer<'_> {
    fn split<'p>(&mut self, pattern: &'p Pat, val: Val, mode: &mut Mode) -> Flow<Parts<'p>> {
        let val = self.pin("matched", val, true)?;
        let (val, through) = self.referent(val)?;
        *mode = mode.filter(|&outer| outer == Mutability::Shared).or(through).or(*mode);
        if let Some((condition, inner, entry)) = self.split_entry(pattern, &val)? {
            return Ok(Parts::Split(condition, vec![(inner, Part::Ready(entry))]));
        }
        if let Some((condition, payloads)) = self.case_of_pair(pattern, &val)? {
            let parts = payloads.into_iter().map(|(inner, it)| (inner, it.map_or(Part::Absent, Part::Ready)));
            return Ok(Parts::Split(condition, parts.collect()));
        }
        let always = Val::Flag(true);
        Ok(match (pattern, &val, self.kind_of(&val)) {
            (Pat::Tuple(tuple), Val::Tuple(_), kind) | (Pat::Tuple(tuple), _, kind @ Kind::Tuple(_)) => {
                let count = match (&val, kind) {
                    (Val::Tuple(parts), _) => parts.len(),
                    (_, Kind::Tuple(parts)) => parts.len(),
                    _ => 0,
                };
                if !tuple.elems.iter().any(is_rest) {
                    self.learn_arity(count, tuple.elems.len())?;
                }
                let mut parts = Vec::new();
                for (pattern, at) in positions(tuple.elems.iter()).filter(|(pattern, _)| !is_rest(pattern)) {
                    let at = at.unwrap_or_else(|back| count.saturating_sub(back));
                    parts.push((pattern, Part::Ready(self.field(val.clone(), &position(at))?)));
                }
                Parts::Split(always, parts)
            }
            (_, Val::Variant(_), _) | (_, Val::Place(_), Kind::Option(_) | Kind::Result(..))
                if let Some((holds, inner)) = case_of(pattern) =>
            {
                let variant = self.as_variant(val, None)?;
                let payload = variant.payloads[usize::from(!holds)].clone();
                let condition = match (&variant.tag, &payload) {
                    (_, None) => Val::Flag(false),
                    (Val::Ssa(tag), _) if !holds => Val::Ssa(self.b.not(*tag)),
                    (Val::Flag(tag), _) => Val::Flag(*tag == holds),
                    (tag, _) => tag.clone(),
                };
                Parts::Split(
                    condition,
                    inner
                        .map(|inner| (inner, payload.map_or(Part::Absent, Part::Ready)))
                        .into_iter()
                        .collect(),
                )
            }
            (Pat::Slice(slice), Val::Tuple(borrows), _) if slice.elems.len() == borrows.len() => {
                Parts::Split(
                    always,
                    slice.elems.iter().zip(borrows.iter().cloned().map(Part::Ready)).collect(),
                )
            }
            (Pat::Struct(record), _, _) if self.is_taken_apart_by_fields(&val) => {
                let mut parts = Vec::new();
                for field in &record.fields {
                    parts.push((&*field.pat, Part::Ready(self.field(val.clone(), &field.member)?)));
                }
                Parts::Split(always, parts)
            }
            (Pat::TupleStruct(record), _, _)
                if self.is_taken_apart_by_fields(&val) && !record.elems.iter().any(is_rest) =>
            {
                let mut parts = Vec::new();
                for (at, pattern) in record.elems.iter().enumerate() {
                    parts.push((pattern, Part::Ready(self.field(val.clone(), &position(at))?)));
                }
                Parts::Split(always, parts)
            }
            // As a comparison it can be folded, and can run in lanes.
            (Pat::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }), _, Kind::Int(_))
                if self.source.options.inlines =>
            {
                let tested = self.materialize(val)?;
                let wanted = self.b.constant(Const::Number(number.base10_digits().into()), self.ty(tested));
                Parts::Split(Val::Ssa(self.b.test(Binary::Eq, tested, wanted)), Vec::new())
            }
            (Pat::Slice(slice), _, Kind::Sequence(container, _))
                if mode.is_some() || container != Container::Any =>
            {
                let fixed = slice.elems.iter().filter(|pattern| !is_rest(pattern)).count();
                if let Some(ty) = self.type_of(&val).filter(|_| fixed == slice.elems.len()) {
                    self.learn_length(ty, crate::ir::Count::Number(fixed))?;
                }
                let len = self.len(val.clone())?;
                let wanted = self.b.usize(fixed);
                let fits =
                    self.b.test(if fixed < slice.elems.len() { Binary::Ge } else { Binary::Eq }, len, wanted);
                let part = |(pattern, at): (&'p Pat, Result<usize, usize>)| match at {
                    Ok(front) if is_rest(pattern) => {
                        (pattern, Part::Middle(val.clone(), front, fixed - front))
                    }
                    at => (pattern, Part::Element(val.clone(), at)),
                };
                Parts::Split(Val::Ssa(fits), positions(slice.elems.iter()).map(part).collect())
            }
            _ => self.keep_private(pattern).map(|()| Parts::Native(val))?,
        })
    }

    fn is_taken_apart_by_fields(&self, val: &Val) -> bool {
        matches!(val, Val::Bundle(_)) || matches!(val, Val::Place(place) if self.is_laid_out(place.ty))
    }

    fn part(&mut self, part: Part) -> Flow<Val> {
        let from_back = |this: &mut Self, sequence: &Val, back| {
            let len = this.len(sequence.clone())?;
            let back = this.b.usize(back);
            Ok(this.b.wrapping(Binary::Sub, len, back))
        };
        match part {
            Part::Ready(val) => Ok(val),
            Part::Absent => self.impossible(),
            Part::Element(sequence, at) => {
                let index = match at {
                    Ok(front) => self.b.usize(front),
                    Err(back) => from_back(self, &sequence, back)?,
                };
                self.element(sequence, index, false)
            }
            Part::Middle(sequence, front, back) => {
                let start = self.b.usize(front);
                let len = from_back(self, &sequence, front + back)?;
                self.window(sequence, start, len, false)
            }
        }
    }

    /// Whether `val`, which is pinned, matches.
    pub(super) fn test(&mut self, pattern: &Pat, val: Val) -> Flow<Val> {
        self.guess_variables(pattern);
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => Ok(Val::Flag(true)),
            Pat::Paren(inner) => self.test(&inner.pat, val),
            Pat::Type(typed) => self.test(&typed.pat, val),
            Pat::Ident(binding) if binds(binding) => {
                binding.subpat.as_ref().map_or(Ok(Val::Flag(true)), |(_, inner)| self.test(inner, val))
            }
            Pat::Reference(reference) => {
                let target = self.dereference(val)?;
                self.test(&reference.pat, target)
            }
            Pat::Or(any) => any.cases.iter().try_fold(Val::Flag(false), |earlier, case| {
                self.branch(earlier, &mut |this, holds| {
                    if holds { Ok(Val::Flag(true)) } else { this.test(case, val.clone()) }
                })
            }),
            _ => match self.split(pattern, val.clone(), &mut None)? {
                Parts::Split(condition, parts) => {
                    let is_trivial =
                        |pattern: &Pat| matches!(stripped(pattern, &|_| false), Pat::Wild(_) | Pat::Rest(_));
                    parts.iter().filter(|(pattern, _)| !is_trivial(pattern)).try_fold(
                        condition,
                        |so_far, (pattern, part)| {
                            self.branch(so_far, &mut |this, holds| {
                                if holds {
                                    this.part(part.clone()).and_then(|val| this.test(pattern, val))
                                } else {
                                    Ok(Val::Flag(false))
                                }
                            })
                        },
                    )
                }
                Parts::Native(val) => {
                    let kind = OpKind::Query(Query::Matches(stripped(pattern, &|_| false).to_token_stream()));
                    self.on_each(val, &mut |this, val| {
                        Ok(Val::Ssa(match this.known_scalar(&val)? {
                            Some(value) => this.b.compute(kind.clone(), &[value], &[], Ty::BOOL),
                            None => {
                                let place = this.in_memory(val)?;
                                this.b.compute(kind.clone(), &[], &[&place], Ty::BOOL)
                            }
                        }))
                    })
                }
            },
        }
    }

    /// Binds the names in `pattern`, which `val` is known to match.
    pub(super) fn bind(&mut self, pattern: &Pat, val: Val) -> Flow<()> {
        self.bind_in(pattern, val, None)
    }

    fn bind_in(&mut self, pattern: &Pat, val: Val, mut mode: Mode) -> Flow<()> {
        if bindings(pattern).is_empty() {
            return Ok(());
        }
        match pattern {
            Pat::Paren(inner) => self.bind_in(&inner.pat, val, mode),
            Pat::Guard(guarded) => self.bind_in(&guarded.pat, val, mode),
            Pat::Type(typed) => {
                let is_name = matches!(&*typed.pat, Pat::Ident(name) if name.by_ref.is_none());
                let val = if is_name { self.read(val)? } else { val };
                let val = self.ascribe(val, &typed.ty)?;
                match &*typed.pat {
                    Pat::Ident(binding) if is_name => self.bind_name(binding, val, None, Some(&typed.ty)),
                    inner if matches!(val, Val::Ssa(_)) => {
                        let place = self.variable("matched", val, true, Some(&typed.ty))?;
                        self.bind(inner, Val::Place(place))
                    }
                    inner => self.bind(inner, val),
                }
            }
            Pat::Ident(binding) => {
                let Some((_, inner)) =
                    binding.subpat.as_ref().filter(|(_, inner)| !bindings(inner).is_empty())
                else {
                    return self.bind_name(binding, val, mode, None);
                };
                let val = self.pin("matched", val, true)?;
                self.bind_in(inner, val.clone(), mode)?;
                self.bind_name(binding, val, mode, None)
            }
            Pat::Reference(reference) => {
                let target = self.dereference(val)?;
                self.bind(&reference.pat, target)
            }
            Pat::Or(any) => {
                let val = self.pin("matched", val, true)?;
                let names = bindings(pattern);
                let bound = self.bind_first(&any.cases.iter().collect::<Vec<_>>(), &names, &val, mode)?;
                names.iter().enumerate().try_for_each(|(at, binding)| {
                    let val = self.field(bound.clone(), &position(at))?;
                    self.bind_name(&syn::PatIdent { by_ref: None, ..(*binding).clone() }, val, None, None)
                })
            }
            _ => match self.split(pattern, val, &mut mode)? {
                Parts::Split(_, parts) => parts.into_iter().try_for_each(|(pattern, part)| {
                    let is_element = matches!(part, Part::Element(..));
                    let mut val = self.part(part)?;
                    if mode.is_none()
                        && !matches!(pattern, Pat::Ident(_))
                        && self.is_unique_payload(&val)
                        && !self.only_looks_at(&val)
                    {
                        val = self.read(val)?;
                    }
                    // Only a pattern can move out of an array.
                    if is_element
                        && mode.is_none()
                        && matches!(pattern, Pat::Ident(name) if name.by_ref.is_none())
                    {
                        val = self.read_as(val, Read::Duplicate)?;
                    }
                    self.bind_in(pattern, val, mode)
                }),
                Parts::Native(val) => self.bind_natively(pattern, val, mode),
            },
        }
    }

    /// The values of `names` from the first of `cases` that matches.
    fn bind_first(&mut self, cases: &[&Pat], names: &[&syn::PatIdent], val: &Val, mode: Mode) -> Flow<Val> {
        let Some((case, others)) = cases.split_first() else { return self.impossible() };
        let matches = if others.is_empty() { Val::Flag(true) } else { self.test(case, val.clone())? };
        self.branch(matches, &mut |this, holds| {
            if !holds {
                return this.bind_first(others, names, val, mode);
            }
            this.bind_in(case, val.clone(), mode)?;
            Ok(Val::Tuple(
                names.iter().filter_map(|name| this.env.get(&name.ident.to_string()).cloned()).collect(),
            ))
        })
    }

    fn bind_name(
        &mut self,
        binding: &syn::PatIdent,
        val: Val,
        mode: Mode,
        written: Option<&syn::Type>,
    ) -> Flow<()> {
        let val =
            self.at_node(NodeId::of(&binding.attrs), |this| this.bound_value(binding, val, mode, written))?;
        self.env.bind(&binding.ident, val);
        Ok(())
    }

    /// What the name of `binding` stands for, if it is bound to `val`.
    fn bound_value(
        &mut self,
        binding: &syn::PatIdent,
        val: Val,
        mode: Mode,
        written: Option<&syn::Type>,
    ) -> Flow<Val> {
        let name = binding.ident.to_string();
        let is_mutable = binding.mutability.is_some();
        let explicit =
            binding.by_ref.map(|_| if is_mutable { Mutability::Unique } else { Mutability::Shared });
        self.at(binding.ident.span());
        Ok(match (explicit.or(mode), val) {
            (Some(mutability), val) => self.pin(&name, val, true)?.borrowed(mutability),
            (None, val) if self.only_looks_at(&val) => val,
            // It has no other name, and a closure's parameter must not be moved in case it is a `&mut`.
            (None, Val::Place(place)) if !is_mutable && self.is_whole_parameter(&place) => Val::Place(place),
            (None, val) => match self.read(val)? {
                Val::Iter(iter) if is_mutable && self.is_reboxed(&name, &iter) => {
                    Val::Place(self.variable(&name, Val::Iter(iter), true, written)?)
                }
                Val::Iter(iter) => {
                    if !self.env.in_library {
                        iter.notes().is_named.set(true);
                    }
                    Val::Iter(iter)
                }
                val if val.is_callable() || matches!(val, Val::Body(_) | Val::View(_) | Val::Virtual(_)) => {
                    val
                }
                val @ Val::Bundle(_) if !(is_mutable && self.env.in_library) => val,
                val @ Val::Range(_) if is_mutable && !self.is_tainted(&val) => {
                    let place = self.variable(&name, val, true, written)?;
                    self.types().presume(place.ty, Kind::Iterator);
                    Val::Place(place)
                }
                val if is_mutable
                    && (self.env.in_library
                        || matches!(val, Val::Ref(..))
                        || self.may_come_to_lend(&val, written)) =>
                {
                    let cell = self.variable_cell(&name, None);
                    self.cells[cell].may_lend = self.may_come_to_lend(&val, written);
                    self.assign_cell(cell, val)?;
                    Val::Cell(cell)
                }
                val if is_mutable
                    || written.is_some()
                        && matches!(val, Val::Ssa(value) if !self.is_scalar(self.ty(value))) =>
                {
                    Val::Place(self.variable(&name, val, is_mutable, written)?)
                }
                val if self.may_come_to_lend(&val, written) => self.pin(&name, val, false)?,
                // It may be borrowed whole many times, and each would move its parts.
                val @ (Val::Tuple(_) | Val::Variant(_))
                    if !self.env.in_library && self.contents(&val) == Contents::Data =>
                {
                    Val::Place(self.variable(&name, val, false, written)?)
                }
                val => self.pin(&name, val, false)?,
            },
        })
    }

    /// Whether `val` is an `Option` or a tuple that holds a `&mut` to floats, or is written to be one that can.
    fn may_come_to_lend(&self, val: &Val, written: Option<&syn::Type>) -> bool {
        let is_written_so =
            |sight: &Sight| written.is_some_and(|it| sight.carriage_of_written(it) == Carriage::Lending);
        matches!(val, Val::Tuple(_) | Val::Variant(_))
            && (self.holds_unique(val) || self.joining().is_some_and(is_written_so))
    }

    fn is_whole_parameter(&self, place: &Place) -> bool {
        place.path.is_empty()
            && match self.b.function.vars[place.root].storage {
                Storage::Param(_, passing) => passing == Passing::Owned && !self.is_scalar(place.ty),
                Storage::Callback => !self.is_scalar(place.ty),
                _ => false,
            }
    }

    fn bind_natively(&mut self, pattern: &Pat, val: Val, mode: Mode) -> Flow<()> {
        if let (Val::Either(..), Some(Mutability::Unique)) = (&val, mode) {
            return self.refuse(
                "the derivative cannot follow a pattern through this `&mut`; \
                 match each place that it may refer to",
            );
        }
        let place = self.in_memory(val)?;
        let mut found = Vec::new();
        self.find_bindings(pattern, place.clone(), mode, &mut found)?;
        // Behind a known reference, a binding is a place. Otherwise only rustc knows whether it is a
        // reference.
        let is_moved = |binding: &syn::PatIdent| mode.is_none() && binding.by_ref.is_none();
        let is_named = matches!(self.kind(place.ty), Kind::Named(_));
        let is_owned = |part: &Place| is_named && part.path.len() == place.path.len() + 1;
        if found.iter().any(|(binding, part, _)| is_moved(binding) && !is_owned(part)) {
            self.note_looking(Looking::Impossible);
        }
        let only_looks = self.note_looking(Looking::InVain);
        let mut op = Op::new(OpKind::Seed, self.b.span);
        op.places.push(place.clone());
        let mut names = Vec::new();
        let mut vals = Vec::new();
        for (binding, part, mode) in found {
            if !is_moved(binding) || only_looks {
                vals.push((binding, Val::Place(part), mode));
                continue;
            }
            let ty = if is_owned(&part) { part.ty } else { self.types().unknown() };
            let value = self.b.function.new_value(ty);
            self.b.function.values[value].tainted = self.is_tainted(&Val::Place(part.clone()));
            names.push(binding.ident.clone());
            op.places.push(part);
            op.results.push(value);
            vals.push((binding, Val::Ssa(value), None));
        }
        if !names.is_empty() {
            if self.is_borrowed_in_disguise(&place.then(Step::Deref, place.ty)) {
                let copy = self.read_as(Val::Place(place), Read::Duplicate)?;
                let copy = self.variable("matched", copy, false, None)?;
                return self.bind_natively(pattern, Val::Place(copy), mode);
            }
            self.b
                .push(Op { kind: OpKind::Unpack(Rc::new(stripped(pattern, &is_moved)), names.into()), ..op });
        }
        vals.into_iter().try_for_each(|(binding, val, mode)| self.bind_name(binding, val, mode, None))
    }

    /// The part of `place` that each binding takes.
    fn find_bindings<'p>(
        &mut self,
        pattern: &'p Pat,
        place: Place,
        mode: Mode,
        found: &mut Vec<(&'p syn::PatIdent, Place, Mode)>,
    ) -> Flow<()> {
        if bindings(pattern).is_empty() {
            return Ok(());
        }
        let members = |list: &'p syn::punctuated::Punctuated<Pat, _>| -> Option<Vec<_>> {
            let named = positions(list.iter()).filter(|(pattern, _)| !bindings(pattern).is_empty());
            named.map(|(pattern, at)| Some((position(at.ok()?), pattern))).collect()
        };
        let (path, fields) = match pattern {
            Pat::Paren(inner) => return self.find_bindings(&inner.pat, place, mode, found),
            Pat::Ident(binding) => {
                found.push((binding, place.clone(), mode));
                return binding
                    .subpat
                    .iter()
                    .try_for_each(|(_, inner)| self.find_bindings(inner, place.clone(), mode, found));
            }
            Pat::Reference(reference) => {
                let ty = self.types().unknown();
                return self.find_bindings(&reference.pat, place.then(Step::Deref, ty), None, found);
            }
            Pat::Slice(slice) => {
                let sequence = Val::Place(place);
                let fixed = slice.elems.len() - 1;
                return positions(slice.elems.iter()).try_for_each(|(pattern, at)| {
                    let part = match at {
                        Ok(front) if is_rest(pattern) => Part::Middle(sequence.clone(), front, fixed - front),
                        at => Part::Element(sequence.clone(), at),
                    };
                    let part = self.part(part).and_then(|part| self.in_memory(part))?;
                    self.find_bindings(pattern, part, mode, found)
                });
            }
            Pat::Tuple(tuple) => (None, members(&tuple.elems)),
            Pat::TupleStruct(record) => (Some(&record.path), members(&record.elems)),
            Pat::Struct(record) => (
                Some(&record.path),
                Some(record.fields.iter().map(|field| (field.member.clone(), &*field.pat)).collect()),
            ),
            _ => (None, None),
        };
        let Some(fields) = fields else {
            self.at(syn::spanned::Spanned::span(&quote!(#pattern)));
            return self.refuse(
                "`#[autodiff]` cannot tell which part this binds; write out each \
                 field, and give each alternative an arm of its own",
            );
        };
        let is_struct = self.source.is_struct(&self.kind(place.ty));
        fields.into_iter().try_for_each(|(member, pattern)| {
            let part = match path.filter(|_| !is_struct) {
                Some(path) => {
                    let ty = self
                        .infer()
                        .variant_field(place.ty, path, &member)
                        .or_else(|| self.pointer_in_variant(path, &member))
                        .unwrap_or_else(|| self.types().unknown());
                    place.then(Step::Variant(Rc::new(path.clone()), member), ty)
                }
                None => place.then(
                    Step::Field(member.clone()),
                    self.infer().component(place.ty, Component::Field(member)),
                ),
            };
            self.find_bindings(pattern, part, mode, found)
        })
    }
}
