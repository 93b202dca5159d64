//! The methods of a trait's `impl` for a slice.
//!
//! A trait's hidden methods ask for a sized `Self`, so that it can still make trait objects. So each method of such
//! an `impl` is differentiated as a free function beside it, its *double*, and a call on a sequence is sent there.

use super::index::ItemId;
use super::names::path_of;
use super::sight::Sight;
use crate::library::{self, Shelf};
use crate::syntax::{Mutability, bare, single_name};
use proc_macro2::Span;
use syn::Type;

const DOUBLE: &str = "__for_slices";
/// How the names start of the methods of `std`'s sequences that are on no shelf of the library's.
const STANDARD_STARTS: &str = "as_ptr as_slices binary_search contains ends_with get_disjoint is_sorted leak \
    partition_point select_nth sort starts_with";

/// The name of the method that a function with this name is the double of.
pub fn method_doubled_by(name: &str) -> Option<&str> {
    Some(name.strip_prefix(DOUBLE)?.split_once('_')?.1)
}

impl Sight {
    /// The name of this method's double, if it has one, and how it borrows the slice.
    pub fn double(&self) -> Option<(String, Mutability)> {
        let name = &self.krate.items[self.item].name;
        let access = match self.signature(self.item)?.receiver()?.kind {
            syn::ReceiverKind::Reference(_, _, Some(_)) => Mutability::Unique,
            syn::ReceiverKind::Reference(..) => Mutability::Shared,
            _ => return None,
        };
        let of_trait = self.trait_of_impl(self.krate.items[self.item].owner?)?;
        let has_one = matches!(self.implementor(self.item)?, Type::Slice(_))
            && [self.item, of_trait].iter().all(|&item| self.is_annotated(item))
            && !self.krate.scopes[self.krate.items[self.item].scope].is_block
            && !library::is_method(name)
            && !["len", "is_empty"].contains(&&**name);
        has_one.then(|| (format!("{DOUBLE}{}_{name}", self.number()), access))
    }

    fn implementor(&self, method: ItemId) -> Option<Type> {
        match &*self.declaration(self.krate.items[method].owner?)? {
            syn::Item::Impl(block) if block.trait_.is_some() => Some(bare(&block.self_ty).clone()),
            _ => None,
        }
    }

    /// The only method of this name that a trait of the crate's gives to a sequence, and whether that is a slice.
    pub fn extension_of_sequences(&self, name: &str) -> Option<(ItemId, bool)> {
        let stem = name.replace("_mut", "");
        let is_standard = library::is_method(&stem)
            || library::holds(Shelf::Chunk, &stem)
            || STANDARD_STARTS.split(' ').any(|start| stem.starts_with(start));
        let written = self.krate.functions.get(name).filter(|_| !is_standard)?;
        let methods = written.iter().copied().filter(|&it| self.krate.is_of_trait(it) && self.exists(it));
        let mut found = methods.filter_map(|method| match self.implementor(method)? {
            Type::Slice(_) => Some((method, true)),
            Type::Array(_) => Some((method, false)),
            _ => (self.krate.owner_name(method) == Some("Vec")).then_some((method, false)),
        });
        found.next().filter(|_| found.next().is_none())
    }

    /// The path of the double that a call of `name` on a sequence is of. `float` is the name of the items' type,
    /// if that is known. An owner of items may have an `impl` of its own.
    pub fn double_named(
        &self,
        name: &str,
        float: Option<&str>,
        may_own: bool,
        span: Span,
    ) -> Option<(syn::Path, Mutability)> {
        let krate = &*self.krate;
        let mut methods = Vec::new();
        for &method in
            krate.functions.get(name)?.iter().filter(|&&it| krate.is_of_trait(it) && self.exists(it))
        {
            match self.implementor(method) {
                Some(Type::Slice(slice)) => {
                    let item = single_name(&slice.elem).filter(|it| *it == "f32" || *it == "f64");
                    methods
                        .extend(item.zip(float).is_none_or(|(item, float)| item == float).then_some(method));
                }
                Some(Type::Array(_)) if may_own => return None,
                Some(_) if may_own && krate.owner_name(method) == Some("Vec") => return None,
                _ => {}
            }
        }
        let [method] = methods[..] else { return None };
        let (double, access) = self.of(method, false).double()?;
        let module = self.visible_module_path(krate.items[method].scope)?;
        Some((path_of(&[module, vec![double]].concat(), span), access))
    }
}
