//! Structs that exist only here, as a variable for each field: those that hold a `&mut` or an iterator, and the
//! crate's own iterators. Every function that is given one is inlined.
//!
//! One that has to exist at run time after all is demoted to an ordinary struct, unless it holds derivatives
//! that would be lost there.

use super::history::Site;
use super::val::Val;
use super::{Flow, Lowerer, Stop, position};
use crate::ir::{Detail, GenericArgument, Kind, Mutability, Read, Ty};
use crate::resolve::{Carriage, ItemId};
use crate::syntax::{bare, label_of, mentions};
use std::rc::Rc;
use syn::{Expr, Member, Type};

#[derive(Clone)]
pub struct Bundle {
    pub item: ItemId,
    pub ty: Ty,
    pub carriage: Carriage,
    /// Each is a place, a cell, or what cannot be assigned to.
    pub fields: Vec<(Member, Val)>,
    site: Site,
}

impl Bundle {
    pub fn field(&self, member: &Member) -> Option<Val> {
        self.fields.iter().find(|(name, _)| name == member).map(|(_, val)| val.clone())
    }

    /// The same struct with other values.
    pub fn with(&self, vals: impl IntoIterator<Item = Val>) -> Val {
        let fields = self.fields.iter().map(|(member, _)| member.clone()).zip(vals).collect();
        Val::Bundle(Rc::new(Self { fields, ..self.clone() }))
    }
}

impl Lowerer<'_> {
    /// The struct that `path` makes, if it is a bundle.
    pub(super) fn bundle_at(&self, path: &syn::Path) -> Option<(ItemId, Carriage)> {
        let sight = self.joining().filter(|_| !self.env.in_library)?;
        let item = sight.type_made_by(path)?;
        let mut known = self.demoted.inliner.carriages.borrow_mut();
        let carriage = *known.entry(item).or_insert_with(|| sight.carriage(item));
        (carriage > Carriage::Carried).then_some((item, carriage))
    }

    /// The same, unless it has been demoted here, or is given only constants that nothing is written through.
    fn bundle_here(
        &mut self,
        path: &syn::Path,
        is_constant: impl Fn(&Self) -> bool,
    ) -> Flow<Option<(ItemId, Carriage)>> {
        let found = self.bundle_at(path).filter(|&(_, carriage)| {
            !self.demoted.cells.contains(&self.site("bundle"))
                && (carriage == Carriage::Lending || !is_constant(self))
        });
        Ok(if found.is_some() && self.require_inlining()? { found } else { None })
    }

    pub(super) fn bundle_by_fields(&mut self, record: &syn::ExprStruct) -> Flow<Option<Val>> {
        let is_constant = |this: &Self| this.is_constant(&Expr::Struct(record.clone()));
        let Some(found) = self.bundle_here(&record.path, is_constant)?.filter(|_| record.rest.is_none())
        else {
            return Ok(None);
        };
        let mut fields = Vec::new();
        for field in &record.fields {
            self.refuse_conditional(field)?;
            let declared = self.field_annotation(found.0, &field.member);
            fields.push((field.member.clone(), self.value_as(&field.expr, declared.as_ref())?));
        }
        self.bundle(&record.path, found, fields).map(Some)
    }

    pub(super) fn bundle_by_call(&mut self, path: &syn::Path, args: &[Val]) -> Flow<Option<Val>> {
        let Some(found) = self.bundle_here(path, |this| !args.iter().any(|arg| this.is_tainted(arg)))? else {
            return Ok(None);
        };
        let fields = args.iter().enumerate().map(|(at, arg)| (position(at), arg.clone())).collect();
        self.bundle(path, found, fields).map(Some)
    }

    /// The declared type of a field, as far as generated code can write it.
    fn field_annotation(&mut self, item: ItemId, member: &Member) -> Option<Type> {
        let declared = self.source.sight?.declared_field(item, member, false)?;
        let ty = self.infer().written(&declared);
        let is_nameable = !mentions(&declared, |name| name == "crate") && !matches!(declared, Type::Infer(_));
        self.infer().spelled_type(ty).or(is_nameable.then_some(declared))
    }

    fn bundle(
        &mut self,
        path: &syn::Path,
        (item, carriage): (ItemId, Carriage),
        given: Vec<(Member, Val)>,
    ) -> Flow<Val> {
        let ty = self.type_by_fields(path, item, &given);
        let mut fields = Vec::new();
        for (member, val) in given {
            let declared = self.field_annotation(item, &member);
            let val = self.housed(&member, val, declared.as_ref())?;
            fields.push((member, val));
        }
        self.variables.has_bundles = true;
        Ok(Val::Bundle(Rc::new(Bundle { item, ty, carriage, fields, site: self.site("bundle") })))
    }

    /// With the generic arguments that the fields show.
    pub(super) fn type_by_fields(&mut self, path: &syn::Path, item: ItemId, fields: &[(Member, Val)]) -> Ty {
        let ty = self.infer().record(path);
        let Some(sight) = self.source.sight else { return ty };
        let name_of = |parameter: syn::GenericParam| match parameter {
            syn::GenericParam::Type(syn::TypeParam { ident, .. })
            | syn::GenericParam::Const(syn::ConstParam { ident, .. }) => Some(ident),
            syn::GenericParam::Lifetime(_) => None,
        };
        let names: Vec<_> = sight.generic_parameters(item).into_iter().flatten().map(name_of).collect();
        let open: Vec<_> = names.iter().flatten().cloned().collect();
        let mut bindings = Vec::new();
        for (member, val) in fields.iter().filter(|_| !open.is_empty()) {
            let found = self.type_as_value(val);
            let declared = sight.declared_field(item, member, true);
            declared.inspect(|declared| self.learn(declared, found, &open, &mut bindings));
        }
        let stated = self.types().generic_arguments(ty).unwrap_or_default().to_vec();
        let argument = |(name, stated): (&Option<syn::Ident>, GenericArgument)| {
            let is_known = self.infer().spell_argument(&stated).is_some();
            let learnt = bindings.iter().find(|(it, _)| Some(it) == name.as_ref() && !is_known);
            learnt.map_or(stated, |(_, argument)| argument.clone())
        };
        let arguments = names.iter().zip(stated).map(argument).collect();
        let kind = self.kind(ty);
        if open.is_empty() { ty } else { self.types().add_with(kind, Some(Detail::Instance(arguments))) }
    }

    /// Where a field is kept that starts as `val`.
    fn housed(&mut self, member: &Member, val: Val, declared: Option<&Type>) -> Flow<Val> {
        let name = match member {
            Member::Named(_) => label_of(member),
            Member::Unnamed(at) => format!("field{}", at.index),
        };
        let val = match (val, declared.map(bare)) {
            // What has been borrowed through it has to stay where it is once the field has moved on.
            (val @ Val::Ssa(_), Some(Type::Reference(to))) => {
                let access = to.mutability.map_or(Mutability::Shared, |_| Mutability::Unique);
                let holder = self.variable(&name, val, access == Mutability::Unique, declared)?;
                self.dereference(Val::Place(holder))?.borrowed(access)
            }
            (val, _) => val,
        };
        let val = declared.map_or(Ok(val.clone()), |declared| self.ascribe(val, declared))?;
        let is_in_cell = match &val {
            Val::Ref(target, _) => matches!(**target, Val::Place(_) | Val::Either(..)),
            Val::Tuple(_) | Val::Variant(_) => {
                self.holds_unique(&val) || declared.is_some_and(|it| mentions(it, |word| word == "mut"))
            }
            _ => false,
        };
        match val {
            _ if is_in_cell => {
                let cell = self.variable_cell(&name, None);
                self.assign_cell(cell, val).map(|()| Val::Cell(cell))
            }
            Val::Range(_) if !self.is_tainted(&val) => {
                let place = self.variable(&name, val, true, declared)?;
                self.types().presume(place.ty, Kind::Iterator);
                Ok(Val::Place(place))
            }
            Val::Ssa(_) | Val::Flag(_) | Val::Tuple(_) | Val::Variant(_) => {
                self.variable(&name, val, true, declared).map(Val::Place)
            }
            other => Ok(other),
        }
    }

    /// The value of `bundle`, in variables of its own.
    pub(super) fn read_bundle(&mut self, bundle: &Rc<Bundle>, how: Read) -> Flow<Val> {
        if how != Read::Move {
            return self.with_own_state(&Val::Bundle(bundle.clone()));
        }
        let mut moved = Vec::new();
        for (member, val) in &bundle.fields {
            let val = self.read(val.clone())?;
            let declared =
                self.field_annotation(bundle.item, member).filter(|_| matches!(val, Val::Variant(_)));
            moved.push(self.housed(member, val, declared.as_ref())?);
        }
        Ok(bundle.with(moved))
    }

    pub(super) fn assign_bundle(&mut self, target: &Bundle, val: Val) -> Flow<()> {
        let Val::Bundle(new) = val else { return self.demote_bundle(target) };
        for (member, place) in &target.fields {
            let val = new.field(member).map_or_else(|| self.demote_bundle(target), Ok)?;
            self.assign(place.clone(), val)?;
        }
        Ok(())
    }

    pub(super) fn is_bundle_tainted(&self, bundle: &Bundle) -> bool {
        bundle.fields.iter().any(|(_, val)| match val {
            Val::Bundle(inner) => self.is_bundle_tainted(inner),
            _ => self.is_tainted(val),
        })
    }

    pub(super) fn demote_bundle<T>(&mut self, bundle: &Bundle) -> Flow<T> {
        let loses = bundle.carriage >= Carriage::Uncarried && self.is_bundle_tainted(bundle);
        if !loses && self.demoted.cells.insert(bundle.site.clone()) {
            return Err(Stop::Restart);
        }
        self.refuse(
            "a struct that holds an iterator over differentiated values, or a `&mut` to them, can be named and \
             passed to this crate's functions, and nothing else; store indices, or the values themselves",
        )
    }

    /// `bundle.clone()` is a copy of each field only if that is derived.
    pub(super) fn expect_derived_clone(&mut self, bundle: &Bundle) -> Flow<()> {
        let is_derived = self.source.sight.is_some_and(|sight| sight.derives(bundle.item, "Clone"));
        if is_derived { Ok(()) } else { self.demote_bundle(bundle) }
    }
}
