//! The entries of maps as places, and the intrinsics that the library's methods of maps are written in.
//!
//! The step to an entry has a handle, by which the primal is reached, and the name of the key, by which its shadow
//! is. Only the name goes on the tape.

use crate::ir::{Callee, Container, Dynamic, Kind, Mutability, Occupancy, Place, Step, Ty, Value};
use crate::library::Shelf;
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer, position};
use crate::syntax::located;
use syn::{Expr, parse_quote};

impl Lowerer<'_> {
    pub(in crate::lower) fn on_maps(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        let runtime = self.source.runtime;
        let function = quote::format_ident!("{name}");
        Ok(Some(match (name, args) {
            ("search", [map, key]) => Val::Ssa(self.found("find", map, key.clone())?),
            ("is_found", [found]) => Val::Ssa(self.native(
                parse_quote!(#runtime::maps::is_found(found)),
                &[("found", found.clone())],
                Ty::BOOL,
            )?),
            ("found_key", [map, found]) => {
                let (key, _) = self.types_of_map(map)?;
                let ty = self.types().add(Kind::Ref(key));
                Val::Ssa(self.native(
                    parse_quote!(#runtime::maps::found_key(found)),
                    &[("found", found.clone())],
                    ty,
                )?)
            }
            ("found_value", [map, found]) => {
                let found = self.materialize(found.clone())?;
                self.found_value(map, found)?
            }
            ("found_slot", [map, found]) => {
                let ty = self.types().add_dynamic(Dynamic::Key);
                let key = self.native(
                    parse_quote!(#runtime::maps::copied_key(found)),
                    &[("found", found.clone())],
                    ty,
                )?;
                let found = self.materialize(found.clone())?;
                Val::Tuple(vec![Val::Ssa(key), Val::Ssa(self.name_of_found(map, found)?)])
            }
            ("given_slot", [map, key]) => self.given_slot(map, key.clone())?,
            ("slot_key", [map, slot]) => {
                let (key, _) = self.slot_parts(slot)?;
                let (ty, _) = self.types_of_map(map)?;
                Val::Ssa(self.native(parse_quote!(key), &[("key", Val::Ssa(key))], ty)?)
            }
            ("slot_value", [map, slot]) => {
                let (key, name) = self.slot_parts(slot)?;
                self.entry_place(map, Step::Located(key, name, Mutability::Unique))?
                    .borrowed(Mutability::Unique)
            }
            ("is_filled", [map, slot]) => Val::Ssa(self.is_filled(map, slot)?),
            ("is_vacant", [entry]) => Val::Flag(self.is_vacant(entry)?),
            ("entry_at", [map, slot]) => self.entry_of(map.clone(), slot.clone(), Occupancy::Either),
            ("occupied_at", [map, slot]) => self.entry_of(map.clone(), slot.clone(), Occupancy::Occupied),
            ("entries_from", [map, key]) => self.of_map(
                map,
                parse_quote!(#runtime::maps::entries_from(map, key)),
                &[("key", key.clone())],
                Kind::Owned,
            )?,
            ("is_unique", [items]) => Val::Flag(self.has_unique_items(items.behind_references())),
            ("is_taken_cheaply", [borrow]) => Val::Flag(self.has_cheap_default(borrow)),
            ("exchange", [container, slot, item]) => self.exchange_item(container, slot, item)?,
            ("entries", [map]) => {
                self.of_map(map, parse_quote!(#runtime::maps::entries(map)), &[], Kind::Owned)?
            }
            ("entries", [map, range]) => {
                let code = parse_quote!(#runtime::maps::range(map, range));
                let range = self.constant_range_of_keys(range.clone())?;
                self.of_map(map, code, &[("range", range)], Kind::Owned)?
            }
            ("next_entry" | "last_entry", [_, entries]) => {
                let ty = self.types().add_dynamic(Dynamic::Found);
                Val::Ssa(self.native(
                    parse_quote!(#runtime::maps::#function(entries)),
                    &[("entries", entries.clone())],
                    ty,
                )?)
            }
            ("entries_left", [entries]) => Val::Ssa(self.native(
                parse_quote!(#runtime::maps::left(entries)),
                &[("entries", entries.clone())],
                Ty::USIZE,
            )?),
            ("copied_keys", [map, entries]) => {
                let (key, _) = self.types_of_map(map)?;
                let ty = self.types().add(Kind::Sequence(Container::Vec, key));
                let entries = self.read(entries.clone())?;
                Val::Ssa(self.native(
                    parse_quote!(#runtime::maps::copied_keys(entries)),
                    &[("entries", entries)],
                    ty,
                )?)
            }
            ("default_value", [map]) => {
                let (_, ty) = self.types_of_map(map)?;
                let value =
                    self.of_map(map, parse_quote!(#runtime::maps::default_value(map)), &[], Kind::Unknown)?;
                self.note_effect();
                self.type_of(&value).into_iter().for_each(|found| self.types().unify(found, ty));
                value
            }
            ("empty_like", [container]) => {
                let (whole, _) = self.referent(container.clone())?;
                let code = parse_quote!(#runtime::default_like(map));
                let empty = match self.kind_of(&whole) {
                    Kind::Sequence(..) => self.runtime_call(
                        "default_like",
                        &[whole.clone().borrowed(Mutability::Shared)],
                        Kind::Unknown,
                    )?,
                    _ => self.of_map(container, code, &[], Kind::Unknown)?,
                };
                self.note_effect();
                self.type_of(&empty)
                    .zip(self.type_of(&whole))
                    .into_iter()
                    .for_each(|(a, b)| self.types().unify(a, b));
                empty
            }
            _ if let Some(val) = self.on_heaps(name, args)? => val,
            _ => return self.try_library(Shelf::Keyed, name, args),
        }))
    }

    /// The types of the keys and the values of what `map` refers to.
    fn types_of_map(&mut self, map: &Val) -> Flow<(Ty, Ty)> {
        let (map, _) = self.referent(map.clone())?;
        let known = self.type_of(&map).and_then(|ty| self.types().map(ty));
        Ok(known.unwrap_or_else(|| (self.types().unknown(), self.types().unknown())))
    }

    /// Runs `code`, in which `map` is a shared reference to the map itself.
    fn of_map(&mut self, map: &Val, code: Expr, given: &[(&str, Val)], kind: Kind) -> Flow<Val> {
        let runtime = self.source.runtime;
        let (target, _) = self.referent(map.clone())?;
        if let Val::Place(place) = &target {
            self.dynamics.searched.insert(place.root);
        }
        let Expr::Call(mut call) = code else { unreachable!("only the runtime's functions are given a map") };
        call.args[0] = parse_quote!(#runtime::maps::itself(map));
        let given = [given, &[("map", target.borrowed(Mutability::Shared))]].concat();
        let ty = self.types().add(kind);
        self.native(Expr::Call(call), &given, ty).map(Val::Ssa)
    }

    fn handle(&mut self, map: &Val, code: Expr, given: &[(&str, Val)], handle: Dynamic) -> Flow<Value> {
        let value = self.of_map(map, code, given, Kind::Owned).and_then(|it| self.materialize(it))?;
        let ty = self.ty(value);
        self.types().set_dynamic(ty, handle);
        Ok(value)
    }

    /// What the runtime's function `search` finds for `key`.
    pub(super) fn found(&mut self, search: &str, map: &Val, key: Val) -> Flow<Value> {
        let runtime = located(self.source.runtime, self.b.span);
        let search = syn::Ident::new(search, self.b.span);
        let code = syn::parse_quote_spanned!(self.b.span=> #runtime::maps::#search(map, key));
        self.handle(map, code, &[("key", key)], Dynamic::Found)
    }

    /// Borrowed texts need not be `'static`.
    fn namer(&mut self, map: &Val) -> Flow<syn::Ident> {
        let (key, _) = self.types_of_map(map)?;
        let is_text = matches!(self.kind(key), Kind::Ref(text) if self.types().is_unknown(text));
        Ok(syn::Ident::new(if is_text { "name_of_text" } else { "name" }, self.b.span))
    }

    fn name_of_found(&mut self, map: &Val, found: Value) -> Flow<Value> {
        let runtime = self.source.runtime;
        let namer = self.namer(map)?;
        let code = parse_quote!(#runtime::maps::#namer(map, #runtime::maps::found_key(found)));
        self.handle(map, code, &[("found", Val::Ssa(found))], Dynamic::Name)
    }

    pub(super) fn found_value(&mut self, map: &Val, found: Value) -> Flow<Val> {
        let name = self.name_of_found(map, found)?;
        Ok(self
            .entry_place(map, Step::Located(found, name, Mutability::Shared))?
            .borrowed(Mutability::Shared))
    }

    fn entry_place(&mut self, map: &Val, step: Step) -> Flow<Val> {
        let (_, value) = self.types_of_map(map)?;
        match self.referent(map.clone())?.0 {
            Val::Place(map) => Ok(Val::Place(map.then(step, value))),
            maps => self.project(maps, &mut |_, map| Ok(map.then(step.clone(), value))),
        }
    }

    fn given_slot(&mut self, map: &Val, key: Val) -> Flow<Val> {
        let runtime = self.source.runtime;
        let key = self.materialize(key).and_then(|key| self.pin("key", Val::Ssa(key), false))?;
        if self.is_tainted(&key) {
            self.expect_constant_key(&key)?;
        }
        let (declared, _) = self.types_of_map(map)?;
        self.type_of(&key).into_iter().for_each(|found| self.types().unify(declared, found));
        let key = self.read(key)?;
        let key = self.handle(
            map,
            parse_quote!(#runtime::maps::given_key(map, key)),
            &[("key", key)],
            Dynamic::Key,
        )?;
        let namer = self.namer(map)?;
        let name = self.handle(
            map,
            parse_quote!(#runtime::maps::#namer(map, &key)),
            &[("key", Val::Ssa(key))],
            Dynamic::Name,
        )?;
        Ok(Val::Tuple(vec![Val::Ssa(key), Val::Ssa(name)]))
    }

    /// Has rustc confirm that `key` has no float whose derivative would be lost.
    pub(super) fn expect_constant_key(&mut self, key: &Val) -> Flow<()> {
        let span = self.b.span;
        let runtime = located(self.source.runtime, span);
        let code = syn::parse_quote_spanned!(span=> #runtime::maps::expect_constant_key(#runtime::key_of(key).__has_no_floats()));
        let unit = self.types().add(Kind::Tuple(Vec::new()));
        self.native(code, &[("key", key.clone().borrowed(Mutability::Shared))], unit).map(drop)
    }

    /// The bounds of a range of keys are only compared.
    fn constant_range_of_keys(&mut self, range: Val) -> Flow<Val> {
        if matches!(range, Val::Range(_)) { self.constant_value(range).map(Val::Ssa) } else { Ok(range) }
    }

    fn slot_parts(&mut self, slot: &Val) -> Flow<(Value, Value)> {
        let mut part = |at| self.field(slot.clone(), &position(at)).and_then(|part| self.materialize(part));
        Ok((part(0)?, part(1)?))
    }

    pub(super) fn is_filled(&mut self, map: &Val, slot: &Val) -> Flow<Value> {
        let runtime = self.source.runtime;
        let (key, _) = self.slot_parts(slot)?;
        let code = parse_quote!(#runtime::maps::has(map, &key));
        self.of_map(map, code, &[("key", Val::Ssa(key))], Kind::Bool).and_then(|it| self.materialize(it))
    }

    /// Puts `item` into a map or a heap, or takes one out if it is `None`, also of a boxed iterator.
    fn exchange_item(&mut self, container: &Val, slot: &Val, item: &Val) -> Flow<Val> {
        let (target, _) = self.referent(container.clone())?;
        let element = self.type_of(&target).and_then(|ty| self.types().element(ty));
        let element = element.or(self.item_of_boxed(&target));
        let held = element.map_or_else(|| self.types_of_map(container).map(|(_, value)| value), Ok)?;
        let ty = self.types().add(Kind::Option(held));
        let slot = self.materialize(slot.clone())?;
        let item = self.coerce(item.clone(), ty).and_then(|item| self.materialize(item))?;
        let found = self.ty(item);
        self.types().unify(ty, found);
        self.on_each(target, &mut |this, target| {
            let place = this.in_memory(target)?;
            if this.is_tainted(&Val::Ssa(item)) {
                this.taint(&place)?;
            }
            let args = vec![Val::Place(place).borrowed(Mutability::Unique), Val::Ssa(slot), Val::Ssa(item)];
            this.call_with_rule(Callee::Exchange, args, ty)
        })
    }

    /// Whether it is reached by a shared reference that a search has given.
    pub(in crate::lower) fn is_in_shared_entry(&self, place: &Place) -> bool {
        place.path.iter().any(|step| matches!(self.b.function.handle_of(step), Some(Dynamic::Found)))
    }
}
