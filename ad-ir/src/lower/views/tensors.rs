//! The functions of sparse tensors that no rule can serve, since they lend their values or pass an iterator.

use crate::ir::{Container, Kind, Mutability, Step};
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer};
use crate::syntax::owner_and_name;
use quote::format_ident;
use syn::{ExprPath, parse_quote};

impl Lowerer<'_> {
    /// `values`, `values_mut` or `entries`, if `target` is known to be a tensor.
    pub(super) fn part_of_tensor(&mut self, name: &str, target: &Val) -> Flow<Option<Val>> {
        let Val::Place(tensor) = target else { return Ok(None) };
        let mutability = match name {
            "values" | "entries" => Mutability::Shared,
            "values_mut" => Mutability::Unique,
            _ => return Ok(None),
        };
        let Some(item) = self.inference.tensor_element(&self.b.function.types, tensor.ty) else {
            return Ok(None);
        };
        let ty = self.types().add(Kind::Sequence(Container::Slice, item));
        let values =
            self.whole_window(Val::Place(tensor.then(Step::Run(mutability), ty)))?.borrowed(mutability);
        if name != "entries" {
            return Ok(Some(values));
        }
        let index = self.infer().written(&parse_quote!(Vec<[usize; _]>));
        let runtime = self.source.runtime;
        let tensor = target.clone().borrowed(Mutability::Shared);
        let indices =
            self.native(parse_quote!(#runtime::stop_gradient(it).__indices()), &[("it", tensor)], index)?;
        let indices = Val::Iter(self.iterator(Val::Ssa(indices))?);
        let values = Val::Iter(self.iterator(values)?);
        let values = self.iterator_method("copied", values, Vec::new(), None)?;
        self.iterator_method("zip", indices, vec![values], None).map(Some)
    }

    /// `from_entries`, as a call of its twin that takes a slice. rustc confirms that the owner has that.
    pub(in crate::lower) fn tensor_from_entries(
        &mut self,
        path: &ExprPath,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let (Some(owner), name) = owner_and_name(&path.path) else { return Ok(None) };
        let [shape, entries] = args else { return Ok(None) };
        if name != "from_entries" || !self.is_tainted(entries) || self.resolved(path).is_some() {
            return Ok(None);
        }
        let owner = format_ident!("{owner}");
        let as_alias = self.infer().written(&parse_quote!(#owner));
        let as_generic = self.infer().written(&parse_quote!(#owner<_>));
        let is_tensor = |ty| self.inference.tensor_element(&self.b.function.types, ty).is_some();
        if !is_tensor(as_alias) && !is_tensor(as_generic) {
            return Ok(None);
        }
        let list = if matches!(self.kind_of(entries), Kind::Sequence(Container::Vec, _)) {
            entries.clone()
        } else {
            let items = Val::Iter(self.iterator(entries.clone())?);
            self.iterator_method("collect", items, Vec::new(), Some(&parse_quote!(Vec<_>)))?
        };
        let list = self.whole_window(list)?.borrowed(Mutability::Shared);
        let mut twin = path.clone();
        let last = twin.path.segments.last_mut().expect("it has a name");
        last.ident = format_ident!("__from_list", span = last.ident.span());
        self.call_path(&twin, vec![shape.clone(), list], None).map(Some)
    }
}
