//! The methods of `HashMap` and `BTreeMap`, and the ways to make one of differentiated values.

use crate::ir::{Container, Dynamic, Kind, Mutability, Occupancy, Place, Ty};
use crate::library::{self, Shelf};
use crate::lower::guess::Receiver;
use crate::lower::method::MethodName;
use crate::lower::val::{Iter, Val};
use crate::lower::{Flow, Lowerer};
use crate::resolve::{ItemKind, Namespace};
use crate::syntax::{head, is_among, last_name, plain, root_name};
use syn::{Expr, Pat, Type, parse_quote};

/// On a type that is not known, these are taken for a map's.
const ONLY_OF_MAPS: &str = "contains_key entry first_entry first_key_value get_key_value into_keys into_values keys \
     last_entry last_key_value pop_first pop_last remove_entry values values_mut";
const READERS: &str = "get get_key_value contains_key iter range keys values first_key_value last_key_value";
/// The methods through whose results a value can be written.
const LENDERS: &str = "entry first_entry get_mut iter_mut last_entry range_mut values_mut";

/// The standard collections that are made of an array or an iterator.
pub(super) const COLLECTIONS: &str = "HashMap BTreeMap BinaryHeap";

impl Lowerer<'_> {
    fn map_of(&self, val: &Val) -> Option<(Ty, Ty)> {
        self.b.function.types.map(self.type_of(val)?)
    }

    /// Whether `target` is a map. One of no known type is taken for one if `key` can only be a map's.
    fn is_map(&mut self, target: &Val, is_likely: bool) -> bool {
        let is_open = |ty: &Ty| {
            let types = &self.b.function.types;
            types.is_unknown(*ty)
                && types.dynamic(*ty).is_none()
                && self.inference.parameter(types, *ty).is_none()
        };
        if let Some(ty) = self.type_of(target).filter(is_open).filter(|_| is_likely && !self.is_array(target))
        {
            let [key, value] = [(); 2].map(|()| self.types().unknown());
            self.types().set_dynamic(ty, Dynamic::Map { key, value });
        }
        self.map_of(target).is_some()
    }

    /// Whether it is a reference, which no sequence is indexed by.
    fn is_borrowed_key(&self, key: &Val) -> bool {
        matches!(key, Val::Ref(..)) || matches!(self.kind_of(key), Kind::Ref(_))
    }

    pub(super) fn map_method(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        if let Some(val) = self.entry_method(name, target, args)? {
            return Ok(Some(val));
        }
        if let Val::Iter(iter) = target
            && (name == "next_back" || name == "last" && iter.recipe().is_some_and(|it| it.name == "walk_of"))
            && walks_a_map(iter)
        {
            let reversed = self.iterator_method("rev", target.clone(), Vec::new(), None)?;
            return self.iterator_method("next", reversed, Vec::new(), written).map(Some);
        }
        let is_the_crates =
            || self.source.sight.is_some_and(|sight| sight.members_named(name).next().is_some());
        let is_by_key =
            is_among("get get_mut remove", name) && matches!(args, [key] if self.is_borrowed_key(key));
        let is_involved = self.is_tainted(target) || args.iter().any(|arg| self.is_tainted(arg));
        let may_be_tensors =
            name.starts_with("values") && self.source.sight.is_some_and(|sight| sight.words().has_tensors);
        let is_of_maps = is_among(ONLY_OF_MAPS, name) && !may_be_tensors || is_by_key;
        let is_likely = is_of_maps && is_involved && !is_the_crates();
        if !self.is_map(target, is_likely) {
            return Ok(None);
        }
        let reads = is_among(READERS, name) || name == "into_iter" && through == Some(Mutability::Shared);
        let is_constant = !is_involved && (reads || !is_among(LENDERS, name)) && !self.env.in_library;
        let name = match (name, through) {
            ("into_iter", Some(Mutability::Shared)) => "iter",
            ("into_iter", Some(Mutability::Unique)) => "iter_mut",
            _ => name,
        };
        if is_constant || library::find(Shelf::Map, name, args.len() + 1).is_none() {
            let is_kept = is_constant && library::holds(Shelf::Map, name) && !name.contains("iter");
            return is_kept
                .then(|| self.method_with_rule(method, target.clone(), through, args.to_vec()))
                .transpose();
        }
        self.guess_standard(method, (target, through));
        let map = target.clone().borrowed(if reads { Mutability::Shared } else { Mutability::Unique });
        self.try_library(Shelf::Map, name, &[&[map], args].concat())
    }

    /// `target.into_iter()`, if it is a map that has or may be given derivatives, or is or holds boxes.
    pub(in crate::lower) fn dynamic_items(&mut self, (target, through): Receiver) -> Flow<Option<Val>> {
        if let Some(items) = self.items_of_box((target, through))? {
            return Ok(Some(items));
        }
        if through.is_none()
            && self.has_unique_items(target)
            && matches!(self.kind_of(target), Kind::Sequence(Container::Vec, _))
        {
            let items = self.read(target.clone()).and_then(|items| self.owned(items, None))?;
            return self.try_library(Shelf::Keyed, "moved_items", &[items]);
        }
        let is_lent = through == Some(Mutability::Unique);
        let holds_floats = |(_, value)| self.b.function.types.may_hold_floats(value);
        if !self.map_of(target).is_some_and(holds_floats) || !self.is_tainted(target) && !is_lent {
            return Ok(None);
        }
        let name = match through {
            Some(Mutability::Shared) => "iter",
            Some(Mutability::Unique) => "iter_mut",
            None => "into_iter",
        };
        self.try_library(Shelf::Map, name, &[target.clone().borrowed(through.unwrap_or(Mutability::Unique))])
    }

    /// `base[key]`, if that is an entry of a map with derivatives.
    pub(in crate::lower) fn entry_by_index(
        &mut self,
        base: &Val,
        index: &Expr,
        key: &Val,
    ) -> Flow<Option<Val>> {
        let is_text = matches!(plain(index), Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }));
        let is_likely = is_text || self.is_borrowed_key(key) || matches!(plain(index), Expr::Reference(_));
        let has_own_index =
            || self.source.sight.is_some_and(|sight| sight.members_named("index").next().is_some());
        let is_likely = is_likely && !has_own_index();
        // What is called has to have its type, even if it is a constant.
        let value = self
            .type_of(base.behind_references())
            .and_then(|ty| self.types().map(ty))
            .map(|(_, value)| value);
        let is_followed =
            self.is_tainted(base) || value.is_some_and(|value| self.types().object(value).is_some());
        if !self.dynamics.has_maps || !is_followed || !self.is_map(base, is_likely) {
            return Ok(None);
        }
        let map = base.clone().borrowed(Mutability::Shared);
        let found = self.found("index", &map, key.clone())?;
        self.found_value(&map, found).and_then(|value| self.dereference(value)).map(Some)
    }

    /// Whether `expr` is a chain of methods through whose result a value of a map may be written.
    pub(in crate::lower) fn lends_entry(&self, expr: &Expr) -> bool {
        let Expr::MethodCall(call) = plain(expr) else { return false };
        let name = &*call.method.to_string();
        if !self.dynamics.has_maps {
            return false;
        }
        if is_among(LENDERS, name) {
            let root = root_name(&call.receiver).and_then(|name| self.env.get(&name));
            let map = root.and_then(|root| self.map_at(&call.receiver, root));
            return map.is_some_and(|(_, value)| self.b.function.types.may_hold_floats(value))
                || self.lends_entry(&call.receiver);
        }
        let is_count =
            |arg: &Expr| matches!(plain(arg), Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(_), .. }));
        let passes_on =
            library::holds(Shelf::Entry, name) || library::is_lazy(name) || is_among("unwrap expect", name);
        passes_on
            && !(name == "or_insert" && call.args.iter().any(is_count))
            && self.lends_entry(&call.receiver)
    }

    /// The map that the path `expr` names in the variable `root`, as far as its type has been looked into.
    fn map_at(&self, expr: &Expr, root: &Val) -> Option<(Ty, Ty)> {
        fn ty_of(this: &Lowerer, expr: &Expr, root: &Val) -> Option<Ty> {
            let types = &this.b.function.types;
            match plain(expr) {
                Expr::Field(field) => {
                    this.inference.known_field(types, ty_of(this, &field.base, root)?, &field.member)
                }
                Expr::Index(index) => types.element(ty_of(this, &index.expr, root)?),
                _ => this.type_of(root.behind_references()),
            }
        }
        let types = &self.b.function.types;
        match (ty_of(self, expr, root), plain(expr)) {
            (Some(ty), _) => types.map(ty),
            (None, Expr::Field(field)) => {
                let whole = self.source.own_type(types.kind(ty_of(self, &field.base, root)?))?;
                let declared = self.source.sight?.field_type(whole, &field.member)?;
                let is_map = head(&declared).is_some_and(|(name, _)| is_among("HashMap BTreeMap", &name));
                (is_map && !crate::syntax::is_floatless(&declared)).then_some((Ty::USIZE, Ty::F64))
            }
            _ => None,
        }
    }

    /// The parts of one of the `Entry` types, if `val` stands for that: the map, the slot and what is known of it.
    fn entry_parts(&mut self, val: &Val) -> Flow<Option<(Val, Val, Occupancy)>> {
        let Val::Tuple(parts) = val else { return Ok(None) };
        let [map, slot, marker] = &parts[..] else { return Ok(None) };
        let ty = if let Val::Cell(cell) = marker { self.cell_type(*cell) } else { self.type_of(marker) };
        let Some(&Dynamic::Entry(occupancy)) = ty.and_then(|ty| self.b.function.types.dynamic(ty)) else {
            return Ok(None);
        };
        Ok(Some((self.read(map.clone())?, self.read(slot.clone())?, occupancy)))
    }

    /// The type of the map, if `val` is an entry.
    pub(super) fn map_of_entry(&self, val: &Val) -> Option<Ty> {
        let Val::Tuple(parts) = val.behind_references() else { return None };
        self.type_of(parts.first()?.behind_references()).filter(|&ty| self.b.function.types.map(ty).is_some())
    }

    pub(super) fn entry_of(&mut self, map: Val, slot: Val, occupancy: Occupancy) -> Val {
        let ty = self.types().add_dynamic(Dynamic::Entry(occupancy));
        Val::Tuple(vec![map, slot, Val::Ssa(self.b.constant(crate::ir::Const::Undefined, ty))])
    }

    pub(super) fn is_vacant(&mut self, entry: &Val) -> Flow<bool> {
        let entry = self.referent(entry.clone())?.0;
        Ok(matches!(self.entry_parts(&entry)?, Some((.., Occupancy::Vacant))))
    }

    fn entry_method(&mut self, name: &str, target: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let Some((map, slot, _)) = self.entry_parts(target)? else { return Ok(None) };
        match self.try_library(Shelf::Entry, name, &[&[target.clone(), map, slot], args].concat())? {
            Some(val) => Ok(Some(val)),
            None => self.refuse(format!(
                "`{name}` on the entry of a map has no derivative; use `or_insert` or `insert`"
            )),
        }
    }

    /// For a pattern `Entry::Occupied(inner)` or its opposite: whether `val` matches, and what `inner` gets.
    pub(in crate::lower) fn split_entry<'p>(
        &mut self,
        pattern: &'p Pat,
        val: &Val,
    ) -> Flow<Option<(Val, &'p Pat, Val)>> {
        let (Pat::TupleStruct(case), Some((map, slot, _))) = (pattern, self.entry_parts(val)?) else {
            return Ok(None);
        };
        let Some(inner) = case.elems.first() else { return Ok(None) };
        let is_filled = self.is_filled(&map, &slot)?;
        let (condition, occupancy) = match &*last_name(&case.path) {
            "Occupied" => (is_filled, Occupancy::Occupied),
            _ => (self.b.not(is_filled), Occupancy::Vacant),
        };
        Ok(Some((Val::Ssa(condition), inner, self.entry_of(map, slot, occupancy))))
    }

    /// The type that the function at `path` belongs to, if that is an alias of one of the standard collections.
    pub(in crate::lower) fn aliased_collection(&mut self, path: &syn::ExprPath) -> Option<Ty> {
        let mut owner = path.path.clone();
        owner.segments = owner.segments.into_iter().take(path.path.segments.len() - 1).collect();
        self.source.item(&owner, Namespace::Types).filter(|(_, kind)| **kind == ItemKind::Alias)?;
        let ty = self.owner_type(path)?;
        let is_vec = matches!(self.kind(ty), Kind::Sequence(Container::Vec, _));
        (is_vec || self.types().map(ty).is_some() || self.types().is_heap(ty)).then_some(ty)
    }

    /// `HashMap::from(items)` and its like.
    pub(super) fn collection_from(
        &mut self,
        path: &syn::ExprPath,
        args: &[Val],
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let ([items], Some(owner)) = (args, path.path.segments.iter().nth_back(1)) else { return Ok(None) };
        let mut named = path.path.clone();
        named.segments = path.path.segments.iter().take(path.path.segments.len() - 1).cloned().collect();
        let is_alias = self.aliased_collection(path).is_some();
        let is_standard = is_alias || self.source.item(&named, Namespace::Types).is_none();
        if !is_among("from from_iter", &last_name(&path.path)) || !is_standard || !self.is_tainted(items) {
            return Ok(None);
        }
        let stated = match (&*owner.ident.to_string(), owner.arguments.is_none()) {
            _ if is_alias => parse_quote!(#named),
            ("HashMap" | "BTreeMap", true) => parse_quote!(#named<_, _>),
            ("BinaryHeap", true) => parse_quote!(#named<_>),
            ("HashMap" | "BTreeMap" | "BinaryHeap", false) => parse_quote!(#named),
            _ => return Ok(None),
        };
        let items = Val::Iter(self.iterator(items.clone())?);
        self.iterator_method("collect", items, Vec::new(), Some(written.unwrap_or(&stated))).map(Some)
    }

    /// `[..].into()`, where a map or a heap is `stated`.
    pub(super) fn array_into_collection(&mut self, expr: &Expr, stated: Option<&Type>) -> Flow<Option<Val>> {
        let is_collection = |ty: &&Type| head(ty).is_some_and(|(name, _)| is_among(COLLECTIONS, &name));
        let (Expr::MethodCall(call), Some(stated)) = (expr, stated.filter(is_collection)) else {
            return Ok(None);
        };
        if call.method != "into" || !matches!(plain(&call.receiver), Expr::Array(_)) || self.is_opaque(expr) {
            return Ok(None);
        }
        let items = self.value(&call.receiver).and_then(|items| self.iterator(items))?;
        self.iterator_method("collect", Val::Iter(items), Vec::new(), Some(stated)).map(Some)
    }

    /// `items.collect()`, if `stated` is a map or a heap, and the items may have derivatives, or if they are `&mut`.
    pub(in crate::lower) fn collect_keyed(&mut self, items: &Val, stated: &Type) -> Flow<Option<Val>> {
        if let Some(borrows) = self.collect_borrows(items, stated)? {
            return Ok(Some(borrows));
        }
        if !self.dynamics.has_maps && !self.dynamics.has_heaps {
            return Ok(None);
        }
        let ty = self.infer().written(stated);
        if self.types().is_heap(ty) {
            return self.collect_heap(items, stated, ty).map(Some);
        }
        if self.types().map(ty).is_none() {
            return Ok(None);
        }
        let mark = self.b.mark();
        let empty = self.native(parse_quote!(<#stated as ::core::default::Default>::default()), &[], ty)?;
        let map = self.owned(Val::Ssa(empty), Some(stated))?;
        let map = self.keyed_part("collected_into", &[map, items.clone()])?;
        if self.is_tainted(&map) {
            return Ok(Some(map));
        }
        // A map of constants asks nothing of its keys.
        self.b.rewind(mark);
        let items =
            self.iterator_method("collect", items.clone(), Vec::new(), Some(&parse_quote!(Vec<_>)))?;
        if self.is_tainted(&items) {
            self.expect_constant_key(&items)?;
        }
        self.native(parse_quote!(items.into_iter().collect::<#stated>()), &[("items", items)], ty)
            .map(|it| Some(Val::Ssa(it)))
    }

    pub(super) fn keyed_part(&mut self, name: &str, args: &[Val]) -> Flow<Val> {
        Ok(self
            .try_library(Shelf::Keyed, name, args)?
            .expect("the library has the parts that lowering names"))
    }

    /// Whether a method on `place` has to be lent it shared, since all that it may be only read, and something else
    /// may borrow it.
    pub(in crate::lower) fn must_share(&self, place: &Place, method: &str, arity: usize) -> bool {
        let may_be_borrowed =
            self.dynamics.searched.contains(&place.root) || self.b.function.types.object(place.ty).is_some();
        let Some(sight) = self.source.sight.filter(|_| may_be_borrowed) else {
            return false;
        };
        let writes = |method| {
            let signature = sight.signature(method);
            signature.as_ref().and_then(crate::resolve::receiver_of) == Some(crate::ir::Passing::Unique)
        };
        let methods = sight.methods_named(method, arity, None);
        !methods.is_empty() && !methods.into_iter().any(writes)
    }
}

/// Whether it is an iterator of a map's, under adaptors whose two ends keep no state.
fn walks_a_map(iter: &Iter) -> bool {
    iter.recipe().is_some_and(|recipe| {
        recipe.name == "walk_of"
            || is_among("map filter filter_map", &recipe.name) && recipe.sources().all(walks_a_map)
    })
}
