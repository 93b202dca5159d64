//! Makes the coercions to trait objects and function pointers, which rustc makes without a word.
//!
//! The derivative gives each value a statement of its own, where nothing is expected of it. So an expression that
//! expects something of its parts notes that first, and each part that is then evaluated is coerced.

use crate::ir::{Constructor, Kind, Mutability, Place, Step, Ty};
use crate::lower::inference::Component;
use crate::lower::val::{Val, Variant};
use crate::lower::{Flow, Lowerer, macros, position};
use crate::resolve::{ItemId, ItemKind, Namespace};
use crate::syntax::{KEEPERS, NodeId, bare, head, is_among, outcomes, plain, stored_parts};
use quote::quote;
use std::rc::Rc;
use syn::{Expr, Type, parse_quote};

impl Lowerer<'_> {
    /// The value of `expr`, if that has to be coerced, or stored as a closure.
    pub(in crate::lower) fn coerced_value(
        &mut self,
        expr: &Expr,
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let node = NodeId::of_expr(expr).filter(|_| !self.env.in_library);
        let collection = node.and_then(|node| self.dynamics.collected.get(&node)).cloned();
        if let Some(written) = written.filter(|_| self.dynamics.has_objects && self.dynamics.has_maps) {
            self.expect_of_entries(expr, written);
        }
        if let Some(made) = self.array_into_collection(expr, collection.as_deref().or(written))? {
            return Ok(Some(made));
        }
        if let Some(collection) = collection {
            return self.uncoerced_value(expr, Some(&collection)).map(Some);
        }
        if self.env.in_library || !self.dynamics.has_objects && !self.demoted.stores_closures {
            return Ok(None);
        }
        let noted = node.and_then(|node| self.dynamics.expected.get(&node)).cloned();
        let cast = if let Expr::Cast(cast) = expr { Some(cast) } else { None };
        let stated = cast.map(|cast| &*cast.ty).filter(|ty| !matches!(ty, Type::Infer(_)));
        let expected = stated.or(noted.as_deref()).or(written);
        if let Some(Type::Reference(to)) = expected.map(bare)
            && to.mutability.is_some()
        {
            return self.disguise(expr, &to.elem);
        }
        let Some((ty, spelled)) = expected.and_then(|expected| self.with_objects(expected)) else {
            if node.is_some_and(|node| self.dynamics.stored.contains(&node)) && !self.is_opaque(expr) {
                let val = self.uncoerced_value(expr, written)?;
                return self.stored_if_callable(val).map(Some);
            }
            return Ok(None);
        };
        // Only an alias has to be spelled out, and what the user wrote says more.
        let spelled = expected
            .filter(|it| crate::syntax::mentions(it, |word| word == "dyn" || word == "fn"))
            .unwrap_or(&spelled);
        let expr = cast.map_or(expr, |cast| plain(&cast.expr));
        if let Some(chosen) = self.chosen_closure(expr, ty)? {
            return Ok(Some(chosen));
        }
        let expr = match (expr, self.kind(ty)) {
            (Expr::Reference(borrow), Kind::Ref(_)) if self.is_stored_callable(&borrow.expr) => {
                plain(&borrow.expr)
            }
            (Expr::Reference(borrow), Kind::Owned) if self.names_callable(&borrow.expr) => {
                plain(&borrow.expr)
            }
            _ => expr,
        };
        self.expect_of_items(expr, ty);
        let val = self.uncoerced_value(expr, Some(spelled))?;
        self.coerce(val, ty).map(Some)
    }

    /// A choice among closures as a `&dyn Fn`. Each branch gives a box, since it cannot lend one that it has made.
    fn chosen_closure(&mut self, expr: &Expr, ty: Ty) -> Flow<Option<Val>> {
        let (Expr::If(_) | Expr::Match(_), Kind::Ref(target)) = (expr, self.kind(ty)) else {
            return Ok(None);
        };
        let Some(closure) = self.types().object(target).and_then(|it| it.closure.clone()) else {
            return Ok(None);
        };
        let mut are_callable = true;
        outcomes(expr, &mut |outcome| are_callable &= self.names_callable(outcome));
        if !are_callable || self.is_opaque(expr) {
            return Ok(None);
        }
        let boxed = closure.stored(self.source.runtime);
        let chosen = self.uncoerced_value(expr, Some(&boxed))?;
        self.lend_stored(chosen).map(Some)
    }

    /// The type that is `written`, and its spelling, if it holds objects.
    fn with_objects(&mut self, written: &Type) -> Option<(Ty, Type)> {
        let ty = self.infer().written(written);
        Some((ty, self.infer().coercion_to(ty)?))
    }

    /// `val` as a `ty`, if that is an object, a reference to one, or an `Option` of such.
    pub(in crate::lower) fn coerce(&mut self, val: Val, ty: Ty) -> Flow<Val> {
        if let (Val::Variant(variant), Kind::Option(payload) | Kind::Result(payload, _)) =
            (&val, self.kind(ty))
            && let (Val::Flag(true), Some(held)) = (&variant.tag, &variant.payloads[0])
        {
            let payloads = [Some(self.coerce(held.clone(), payload)?), None];
            return Ok(Val::Variant(Rc::new(Variant { payloads, ..(**variant).clone() })));
        }
        let behind = |this: &Self, ty: Ty| if let Kind::Ref(target) = this.kind(ty) { target } else { ty };
        let target = behind(self, ty);
        let Some(object) = self.types().object(target).cloned() else { return Ok(val) };
        if object.closure.is_some() && val.is_callable() {
            return self.store_as(val, ty);
        }
        let val = if object.closure.is_some() && target != ty { self.without_pointer(val) } else { val };
        let found = self.type_of(val.behind_references()).map(|found| behind(self, found));
        let is_coerced =
            found.and_then(|it| self.types().object(it)).is_some_and(|it| it.spelled == object.spelled);
        let Some(spelled) = self.infer().coercion_to(ty).filter(|_| !is_coerced) else { return Ok(val) };
        let value = self.materialize(val)?;
        let coercion = Constructor::Boxed(quote!(::core::convert::identity::<#spelled>));
        Ok(Val::Ssa(self.construct_as(coercion, &[value], ty)))
    }

    /// A `&mut` stays the place that it names, so its methods are found on the type that is really there.
    fn disguise(&mut self, expr: &Expr, object: &Type) -> Flow<Option<Val>> {
        let (Some(declared), Expr::Reference(_)) = (self.annotated_trait_of(object), expr) else {
            return Ok(None);
        };
        let val = self.uncoerced_value(expr, None)?;
        self.disguised(val, declared).map(Some)
    }

    fn annotated_trait_of(&self, object: &Type) -> Option<ItemId> {
        self.trait_of(object).filter(|&it| self.source.sight.is_some_and(|sight| sight.is_annotated(it)))
    }

    fn disguised(&mut self, val: Val, declared: ItemId) -> Flow<Val> {
        if let Some(sight) = self.source.sight
            && let Val::Place(place) = val.behind_references()
            && self.types().object(place.ty).is_none()
        {
            if let Some(hidden) = sight.hidden_method(declared, self.source.own_type(&self.kind(place.ty))) {
                return self.refuse(format!(
                    "the derivative cannot tell the methods of this object from {}; rename that, or box the object",
                    sight.describe(hidden)
                ));
            }
            self.dynamics.disguised.insert(place.root);
        }
        Ok(val)
    }

    /// `arg` as a parameter of an inlined function, if that is `written` as a reference to an object.
    pub(in crate::lower) fn lent_as_object(&mut self, arg: &Val, written: &Type) -> Flow<Option<Val>> {
        let Type::Reference(to) = bare(written) else { return Ok(None) };
        let Some(declared) = self.annotated_trait_of(&to.elem) else { return Ok(None) };
        if to.mutability.is_some() {
            return self.disguised(arg.clone(), declared).map(Some);
        }
        let ty = self.infer().written(written);
        self.coerce(arg.clone(), ty).map(Some)
    }

    fn expect(&mut self, expr: &Expr, ty: Ty) {
        if let Some((node, spelled)) = NodeId::of_expr(plain(expr)).zip(self.infer().coercion_to(ty)) {
            self.dynamics.expected.insert(node, Rc::new(spelled));
        }
    }

    /// Tells a `collect` or an `into` that it makes a map or a heap, if that is `declared`.
    fn expect_collection(&mut self, expr: &Expr, declared: &Type) {
        if matches!(plain(expr), Expr::MethodCall(call) if (call.method == "collect" || call.method == "into") && call.turbofish.is_none())
            && head(declared).is_some_and(|(name, _)| is_among(super::maps::COLLECTIONS, &name))
            && let Some(node) = NodeId::of_expr(plain(expr))
        {
            self.dynamics.collected.insert(node, Rc::new(super::types::without_lifetimes(declared)));
        }
    }

    /// Passes on what is expected of an array, a `vec!` or a reference to one.
    fn expect_of_items(&mut self, expr: &Expr, ty: Ty) {
        match (plain(expr), self.kind(ty)) {
            (Expr::Reference(borrow), Kind::Ref(target)) => self.expect_of_items(&borrow.expr, target),
            (Expr::Macro(call), _) => {
                macros::vec_parts(call).iter().for_each(|items| self.expect_of_items(items, ty))
            }
            (list @ (Expr::Array(_) | Expr::Repeat(_)), Kind::Sequence(_, item)) => {
                stored_parts(list).into_iter().for_each(|part| self.expect(part, item));
            }
            _ => {}
        }
    }

    /// A cast in the first item of a list says what the others are coerced to.
    fn expect_like_first(&mut self, list: &syn::ExprArray) {
        fn stated(item: &Expr) -> Type {
            match plain(item) {
                Expr::Cast(cast) => (*cast.ty).clone(),
                Expr::Tuple(tuple) => {
                    let parts = tuple.elems.iter().map(stated);
                    parse_quote!((#(#parts,)*))
                }
                _ => parse_quote!(_),
            }
        }
        if let Some((ty, _)) = list.elems.first().and_then(|first| self.with_objects(&stated(first))) {
            list.elems.iter().skip(1).for_each(|item| self.expect(item, ty));
        }
    }

    /// Passes on what is expected of the values of a map that `expr` makes of an array.
    fn expect_of_entries(&mut self, expr: &Expr, written: &Type) {
        let entries = match expr {
            Expr::Call(call) if call.args.len() == 1 => &call.args[0],
            Expr::MethodCall(call) if call.method == "into" => &*call.receiver,
            _ => return,
        };
        let Expr::Array(entries) = plain(entries) else { return };
        let ty = self.infer().written(written);
        if let Some((key, value)) = self.types().map(ty) {
            let entry = self.types().add(Kind::Tuple(vec![key, value]));
            entries.elems.iter().for_each(|it| self.expect(it, entry));
        }
    }

    /// Notes what `expr` expects of its own parts, before any of them is evaluated.
    pub(in crate::lower) fn expect_of_parts(&mut self, expr: &Expr) {
        if self.env.in_library {
            return;
        }
        if self.demoted.stores_closures {
            self.note_stored(expr);
        }
        let Some(sight) = self.source.sight.filter(|_| self.dynamics.has_any()) else { return };
        match expr {
            Expr::Array(list) => self.expect_like_first(list),
            Expr::Macro(call) if let Some(Expr::Array(list)) = macros::vec_parts(call) => {
                self.expect_like_first(&list)
            }
            Expr::Struct(record) => {
                let fields = record.fields.iter().map(|field| (field.member.clone(), &field.expr));
                self.expect_of_fields(&record.path, fields.collect());
            }
            Expr::Call(call) if let Expr::Path(path) = plain(&call.func) => match self.resolved(path) {
                Some((function, ItemKind::Function)) => {
                    let receivers =
                        sight.signature(function).map_or(0, |it| usize::from(it.receiver().is_some()));
                    self.expect_of_arguments(function, call.args.iter().skip(receivers));
                }
                Some(_) => self.expect_of_fields(&path.path, (0..).map(position).zip(&call.args).collect()),
                None => {}
            },
            Expr::Assign(assign) if let Some(ty) = self.type_of_path(&assign.left) => {
                self.expect(&assign.right, ty)
            }
            _ => {}
        }
    }

    /// Tells the `into()` in `ok_or(..)` or its like which error it makes, if the call is `written` to be a `Result`.
    pub(in crate::lower) fn expect_error(&mut self, call: &syn::ExprMethodCall, written: Option<&Type>) {
        let Some((_, arguments)) = written.and_then(head).filter(|(name, _)| name == "Result") else {
            return;
        };
        let (&[_, error], Some(made)) = (&arguments[..], call.args.first()) else { return };
        let made = if let Expr::Closure(make) = made { plain(&make.body) } else { plain(made) };
        if is_among("ok_or ok_or_else map_err", &call.method.to_string())
            && matches!(made, Expr::MethodCall(conversion) if conversion.method == "into")
            && let Some(node) = NodeId::of_expr(made)
        {
            self.dynamics.collected.insert(node, Rc::new(error.clone()));
        }
    }

    /// The same for a method call, once its receiver has been evaluated.
    pub(in crate::lower) fn expect_of_method(&mut self, call: &syn::ExprMethodCall, receiver: &Val) {
        let Some(last) = call.args.last().filter(|_| self.dynamics.has_any() && !self.env.in_library) else {
            return;
        };
        let name = &*call.method.to_string();
        let mut ty = self.map_of_entry(receiver).or(self.type_of(receiver.behind_references()));
        while let Some(Kind::Ref(target)) = ty.map(|ty| self.kind(ty)) {
            ty = Some(target);
        }
        let held = ty.and_then(|ty| match self.kind(ty) {
            Kind::Sequence(_, held) | Kind::Option(held) => Some(held),
            _ => self.types().map(ty).map(|(_, value)| value),
        });
        if let Some(held) = held {
            if is_among(KEEPERS, name) {
                self.expect(last, held);
            }
            return;
        }
        let own = ty.and_then(|ty| self.source.own_type(&self.kind(ty)));
        let Some(sight) = self.source.sight else { return };
        let methods = sight.methods_named(name, call.args.len(), own);
        if methods.iter().all(|&it| sight.parameter_types(it) == sight.parameter_types(methods[0])) {
            methods
                .first()
                .into_iter()
                .for_each(|&method| self.expect_of_arguments(method, call.args.iter()));
        }
    }

    fn expect_of_arguments<'e>(&mut self, function: ItemId, args: impl Iterator<Item = &'e Expr>) {
        let declared = self.source.sight.and_then(|sight| sight.parameter_types(function));
        for (declared, arg) in declared.into_iter().flatten().zip(args) {
            self.expect_collection(arg, &declared);
            let referent = if let Type::Reference(to) = bare(&declared) { &*to.elem } else { &declared };
            let is_lent = matches!(bare(referent), Type::TraitObject(_))
                && crate::syntax::is_place(plain(arg))
                || matches!((bare(referent), plain(arg)), (Type::TraitObject(_), Expr::Reference(_)));
            // A closure parameter is passed in its own way, and a loan needs no coercion.
            if crate::syntax::ClosureType::of(referent, &[]).is_none()
                && !is_lent
                && crate::syntax::mentions(&declared, |word| word == "dyn" || word == "fn")
            {
                let ty = self.infer().written(&declared);
                self.expect(arg, ty);
            }
        }
    }

    fn expect_of_fields(&mut self, path: &syn::Path, fields: Vec<(syn::Member, &Expr)>) {
        let Some(sight) = self.source.sight.filter(|_| self.bundle_at(path).is_none()) else { return };
        let variant =
            self.source.item(path, Namespace::Types).filter(|(_, kind)| **kind == ItemKind::Variant);
        let record = sight.type_made_by(path);
        for (member, expr) in fields {
            let declared = match (variant, record) {
                (Some((variant, _)), _) => sight.variant_field(variant, &member).map(|(_, ty)| ty),
                (None, Some(record)) => {
                    let bound =
                        self.is_stored_callable(expr).then(|| sight.closure_in_field(record, &member));
                    let bound = bound.flatten().map(|closure| closure.stored(self.source.runtime));
                    bound.or_else(|| sight.declared_field(record, &member, false))
                }
                (None, None) => None,
            };
            declared.iter().for_each(|declared| self.expect_collection(expr, declared));
            if let Some(declared) =
                declared.filter(|it| crate::syntax::mentions(it, |word| word == "dyn" || word == "fn"))
            {
                let ty = self.infer().written(&declared);
                self.expect(expr, ty);
            }
        }
    }

    fn note_stored(&mut self, expr: &Expr) {
        let chosen = matches!(expr, Expr::If(_) | Expr::Match(_)).then_some(expr);
        let items = if let Expr::Macro(call) = expr { macros::vec_parts(call) } else { None };
        let is_boxed = matches!(expr, Expr::Call(call) if crate::syntax::makes_pointer(call));
        let is_bundle = matches!(expr, Expr::Struct(record) if self.bundle_at(&record.path).is_some());
        let parts = stored_parts(items.as_ref().unwrap_or(expr)).into_iter().chain(chosen);
        for part in parts.filter(|_| !is_boxed && !is_bundle) {
            outcomes(part, &mut |outcome| self.dynamics.stored.extend(NodeId::of_expr(outcome)));
        }
    }

    /// The type of the place that `expr` names, if that can be told without evaluating it.
    pub(super) fn type_of_path(&mut self, expr: &Expr) -> Option<Ty> {
        let mut ty = match plain(expr) {
            Expr::Path(path) => {
                match self.env.get(&path.path.get_ident()?.to_string())?.behind_references() {
                    Val::Cell(cell) => self.cell_type(*cell)?,
                    val => self.type_of(val)?,
                }
            }
            Expr::Field(field) => {
                let whole = self.type_of_path(&field.base)?;
                self.infer().component(whole, Component::Field(field.member.clone()))
            }
            Expr::Index(index) => {
                let whole = self.type_of_path(&index.expr)?;
                self.types().element(whole).or(self.types().map(whole).map(|(_, value)| value))?
            }
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => self.type_of_path(expr)?,
            _ => return None,
        };
        while let Kind::Ref(target) = self.kind(ty)
            && self.types().object(target).is_none()
        {
            ty = target;
        }
        Some(ty)
    }

    /// What the pointer to an object in `place` points to.
    pub(in crate::lower) fn pointee(&mut self, place: &Place) -> Option<Place> {
        Some(place.then(Step::Deref, self.types().object(place.ty)?.pointee?))
    }

    /// A reference to the closure in a pointer, in place of one to the pointer. rustc would make an object of that, and
    /// it is not the closure that has the derivative.
    pub(super) fn without_pointer(&mut self, reference: Val) -> Val {
        match &reference {
            Val::Ref(target, access)
                if let Val::Place(place) = &**target
                    && let Some(pointee) = self.pointee(place) =>
            {
                Val::Place(pointee).borrowed(*access)
            }
            _ => reference,
        }
    }

    /// `as_ref` and its like, on such a pointer.
    pub(super) fn borrow_pointee(&mut self, name: &str, target: &Val) -> Option<Val> {
        let access = match name {
            "as_ref" | "deref" => Mutability::Shared,
            "as_mut" | "deref_mut" => Mutability::Unique,
            _ => return None,
        };
        let Val::Place(place) = target else { return None };
        Some(Val::Place(self.pointee(place)?).borrowed(access))
    }
}
