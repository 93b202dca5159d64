//! A call of a method that one of the crate's traits has for slices. See `resolve/slices.rs`.

use super::method::MethodName;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::guesses::{Meaning, Step};
use crate::ir::{Container, Kind};
use std::rc::Rc;

impl Lowerer<'_> {
    pub(super) fn method_of_slices(
        &mut self,
        method: MethodName,
        target: &Val,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let (Kind::Sequence(container, item), Some(sight)) = (self.kind_of(target), self.source.sight) else {
            return Ok(None);
        };
        let item = self.kind(item);
        let float = if let Kind::Float(Some(float)) = &item { Some(float.name()) } else { None };
        let may_own = container != Container::Slice;
        let is_varied = [target].into_iter().chain(args).any(|it| self.is_tainted(it));
        let double = (is_varied && method.node.is_some() && method.turbofish.is_none())
            .then(|| sight.double_named(&method.to_string(), float, may_own, method.ident.span()));
        let Some((path, access)) = double.flatten() else { return Ok(None) };

        // No trait's method may be found for the owner, before that of its slice.
        let steps =
            if may_own { vec![Step::ByValue, Step::SharedOwner, Step::UniqueOwner] } else { Vec::new() };
        self.guess_method(method, Meaning::Standard, steps);
        let function = Val::Function(Rc::new(syn::parse_quote!(#path)));
        self.apply(function, [&[target.clone().borrowed(access)], args].concat()).map(Some)
    }
}
