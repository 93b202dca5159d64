//! The entry point that hands a function to argmin. It exists only with that feature.

use super::entry::{EntryKind, EntryPoint, borrowed};
use super::repeated::list;
use super::types::is_primitive_float;
use super::{Function, Home, is_callback, is_consumed, label, local};
use crate::options::Mode;
use crate::rewrite::has_lifetimes;
use pullback_ir::ir::Passing;
use pullback_ir::syntax::{Parameter, single_name};
use quote::quote;

impl Function<'_> {
    /// Whether it can be called again and again through a `&`, with short-lived copies of its inputs.
    fn is_repeatable(&self) -> bool {
        let is_plain =
            |parameter: &Parameter| parameter.passing != Passing::Unique && !is_callback(parameter);
        let is_brief =
            |input: &Parameter| input.lifetime.as_ref().is_none_or(|lifetime| lifetime.ident == "_");
        self.parameters().iter().all(is_plain)
            && self.inputs().all(is_brief)
            && !has_lifetimes(&self.signature.result)
    }

    pub(super) fn problem(&self) -> Option<EntryPoint> {
        let is_standalone = matches!(self.owner.home, Home::Free | Home::Inherent);
        if !is_standalone || !self.is_repeatable() || self.signature.returns_unit() {
            return None;
        }
        let runtime = &self.runtime;
        let result = &self.signature.result;
        let [start, point, part] = ["start__", "point__", "part__"].map(local);
        let copied = || self.parameters().iter().filter(|it| it.is_differentiated() || is_consumed(it));
        let keep = copied().map(|parameter| {
            let name = &parameter.name;
            let value = borrowed(parameter);
            let label = label(parameter);
            let place = parameter.is_differentiated().then(|| quote!(#name.append_to(&mut #start);));
            quote! {
                let #name = #runtime::problem::Kept::new(
                    #runtime::jacobian::Argument(#value).__spare(), #label
                );
                #place
            }
        });
        let restore = copied().map(|parameter| {
            let name = &parameter.name;
            let copy = if parameter.is_differentiated() { quote!(at(&mut #point)) } else { quote!(copy()) };
            let borrow = (!is_consumed(parameter)).then(|| quote!(&));
            quote!(let #name = #name.#copy; let #name = #borrow *#name;)
        });

        let names = self.parameters().iter().map(|parameter| &parameter.name);
        let arguments = quote!((#(#names),*));
        let plain = self.plain_path();
        let [grad, jacobian, hessian] = ["grad", "jacobian", "hessian"].map(|name| self.entry_path(name));
        let is_float = is_primitive_float(result)
            || single_name(result).is_some_and(|name| self.signature.floats.contains(name));
        let slopes = if is_float && self.has(Mode::Reverse) {
            let gradients: Vec<_> = self.inputs().map(|input| input.shadow_name("grad")).collect();
            let pattern = super::entry::tuple(gradients.iter());
            let listed = list(&gradients);
            quote!({ let #pattern = #grad #arguments; #runtime::problem::row(&#listed) })
        } else {
            quote!(#jacobian #arguments)
        };
        let has_hessian = is_float && self.has(Mode::Hessian);
        let curvature =
            if has_hessian { quote!(#hessian #arguments) } else { quote!(::core::unreachable!()) };
        Some(EntryPoint {
            name: "problem",
            summary: "{} as a problem for argmin, over the floats of its differentiated parameters.\n\n\
                      # Panics\n\nIf one of those, or an argument that it takes by value, is not `Clone`.",
            kind: EntryKind::Plain,
            extra: Vec::new(),
            result: quote! {
                #runtime::problem::Problem<impl #runtime::problem::Evaluate, #result, #has_hessian>
            },
            block: quote! {
                use #runtime::jacobian::Unique as _;
                let mut #start = #runtime::std::vec::Vec::new();
                #(#keep)*
                #runtime::problem::Problem::new(#start, move |mut #point: &[::core::primitive::f64], #part| {
                    #(#restore)*
                    match #part {
                        #runtime::problem::Part::Value => #runtime::problem::row(&#plain #arguments),
                        #runtime::problem::Part::Slopes => #slopes,
                        #runtime::problem::Part::Curvature => #curvature,
                    }
                })
            },
        })
    }
}
