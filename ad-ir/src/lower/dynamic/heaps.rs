//! The methods of `BinaryHeap`. Its shadow is a sequence, whose items move as the heap's do.

use crate::ir::{Constructor, Container, Kind, Mutability, Ty};
use crate::library::{self, Shelf};
use crate::lower::guess::Receiver;
use crate::lower::method::MethodName;
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer};
use crate::syntax::is_among;
use quote::quote;
use syn::{Type, parse_quote};

/// What a heap has as any sequence does.
const OF_SEQUENCES: &str = "as_slice clone into_iter is_empty iter len";

impl Lowerer<'_> {
    pub(super) fn heap_method(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let Some(ty) = self.type_of(target).filter(|&ty| self.b.function.types.is_heap(ty)) else {
            return Ok(None);
        };
        if is_among(OF_SEQUENCES, name) {
            return Ok(None);
        }
        if !self.env.in_library && !self.is_tainted(target) && !args.iter().any(|arg| self.is_tainted(arg)) {
            return self.method_with_rule(method, target.clone(), through, args.to_vec()).map(Some);
        }
        if is_among("into_vec into_sorted_vec", name) {
            let items = self.unheaped(target)?;
            return if name == "into_vec" { Ok(Some(items)) } else { self.arranged(items, true).map(Some) };
        }
        if library::find(Shelf::Heap, name, args.len() + 1).is_none() {
            return self.refuse(format!(
                "`{name}` on a `BinaryHeap` has no derivative; use `push`, `pop` and `peek`"
            ));
        }
        if let (Some(item), Some(found)) =
            (self.types().element(ty), args.first().and_then(|arg| self.type_of(arg)))
            && name == "push"
        {
            self.types().unify(item, found);
        }
        let access = if name == "peek" { Mutability::Shared } else { Mutability::Unique };
        self.try_library(Shelf::Heap, name, &[&[target.clone().borrowed(access)], args].concat())
    }

    fn unheaped(&mut self, heap: &Val) -> Flow<Val> {
        let runtime = self.source.runtime;
        let item = self.item_type(heap)?;
        let heap = self.materialize(heap.clone())?;
        let unheaped = Constructor::Boxed(quote!(#runtime::std::collections::BinaryHeap::into_vec));
        Ok(Val::Ssa(self.construct(unheaped, &[heap], Kind::Sequence(Container::Vec, item))))
    }

    /// The intrinsics by which a heap is changed as a `Vec`.
    pub(super) fn on_heaps(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        let runtime = self.source.runtime;
        Ok(Some(match (name, args) {
            ("unheaped", [heap]) => self.unheaped(heap)?,
            ("heaped", [items]) => {
                let item = self.item_type(items)?;
                let ty = self.infer().heap(item);
                let items = self.materialize(items.clone())?;
                let heaped = Constructor::Boxed(quote!(#runtime::std::collections::BinaryHeap::from));
                Val::Ssa(self.construct_as(heaped, &[items], ty))
            }
            ("rearrange", _) => self.part_of_library("permute", args)?,
            (_, [items, how]) if name.starts_with("swaps_by") => {
                let function = quote::format_ident!("{name}");
                let ty = self.types().add(Kind::Sequence(Container::Vec, Ty::USIZE));
                let given = [("items", items.clone()), ("how", how.clone())];
                Val::Ssa(self.native(parse_quote!(#runtime::heaps::#function(items, how)), &given, ty)?)
            }
            _ => return Ok(None),
        }))
    }

    /// The `Vec` `items`, in the order of a heap of them, or in that of its `into_sorted_vec`.
    fn arranged(&mut self, items: Val, is_sorted: bool) -> Flow<Val> {
        let runtime = self.source.runtime;
        let items = self.owned(items, None)?;
        let ty = self.types().add(Kind::Sequence(Container::Vec, Ty::USIZE));
        let (whole, _) = self.referent(items.clone())?;
        let given = [("items", whole.clone().borrowed(Mutability::Shared))];
        let swaps = self.native(parse_quote!(#runtime::heaps::swaps(items, #is_sorted)), &given, ty)?;
        self.part_of_library("permute", &[items, Val::Ssa(swaps)])?;
        self.read(whole)
    }

    pub(super) fn collect_heap(&mut self, items: &Val, stated: &Type, ty: Ty) -> Flow<Val> {
        let mut items =
            self.iterator_method("collect", items.clone(), Vec::new(), Some(&parse_quote!(Vec<_>)))?;
        if self.is_tainted(&items) {
            items = self.arranged(items, false)?;
        }
        let item = self.item_type(&items)?;
        self.types().presume(ty, Kind::Sequence(Container::Any, item));
        let items = self.materialize(items)?;
        let heaped = Constructor::Boxed(quote!(<#stated as ::core::convert::From<_>>::from));
        Ok(Val::Ssa(self.construct_as(heaped, &[items], ty)))
    }
}
