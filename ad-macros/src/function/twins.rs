//! The twins of a function's bounds, by which its derivatives get at the rules of operators, sums and conversions.
//!
//! See Note [Operators in generic code] in the runtime.

use proc_macro2::Ident;
use pullback_ir::syntax::{Bound, Bounds, OperatorBound, bare, single_name};
use quote::{format_ident, quote};
use syn::{Path, Type, WherePredicate, parse_quote};

pub struct Twin {
    pub lifetimes: Option<syn::BoundLifetimes>,
    pub predicate: WherePredicate,
    /// The types that take part, and so have to be `Differentiable`.
    pub types: Vec<Type>,
}

pub fn of(bounds: &Bounds, runtime: &Path) -> Vec<Twin> {
    let mut twins = Vec::new();
    for bound in &bounds.0 {
        let subject = &bound.subject;
        let is_float = single_name(subject).is_some_and(|name| bounds.is_float(name));
        let is_number = single_name(subject).is_some_and(|name| bounds.is_arithmetic(name));
        let implied = bound.implied_operators().iter().filter(|_| is_number).map(|&name| OperatorBound {
            name: name.into(),
            right: Some(subject.clone()),
            output: Some(subject.clone()),
        });
        // A float has these anyway.
        let operators = bound.operator().into_iter().chain(implied);
        let operators = operators.filter(|it| !is_float || it.right.as_ref().is_some_and(|ty| ty != subject));
        twins.extend(operators.map(|operator| of_operator(bound, operator, runtime)));
        let is_own_item = |item: &Type| {
            matches!(bare(item), Type::Reference(to) if *to.elem == *subject) || item == subject
        };
        let accumulation = bound.accumulation().filter(|(_, item)| !(is_float && is_own_item(item)));
        twins.extend(accumulation.map(|(how, item)| of_accumulation(bound, how, item, runtime)));
    }
    twins.extend(bounds.conversions().map(|(Bound { lifetimes, .. }, source, target)| Twin {
        lifetimes: lifetimes.clone(),
        predicate: parse_quote!(#lifetimes #source: #runtime::Converts<#target>),
        types: vec![source.clone(), target.clone()],
    }));
    twins
}

fn of_operator(bound: &Bound, OperatorBound { name, right, output }: OperatorBound, runtime: &Path) -> Twin {
    let Bound { lifetimes, subject, .. } = bound;
    let symbol: Ident = format_ident!("{name}");
    let mut types: Vec<_> = right.iter().chain([subject]).cloned().collect();
    let operand = right.as_ref().map_or(quote!(()), |right| quote!(#right));
    let twin = if name.ends_with("Assign") {
        quote!(Updates<#runtime::op::#symbol, #operand>)
    } else {
        let output =
            output.unwrap_or_else(|| parse_quote!(<#subject as ::core::ops::#symbol<#right>>::Output));
        types.push(output.clone());
        quote!(Operates<#runtime::op::#symbol, #operand, __Output = #output>)
    };
    Twin {
        lifetimes: lifetimes.clone(),
        predicate: parse_quote!(#lifetimes #subject: #runtime::#twin),
        types,
    }
}

fn of_accumulation(bound: &Bound, how: &str, item: &Type, runtime: &Path) -> Twin {
    let Bound { lifetimes, subject, .. } = bound;
    let how = format_ident!("{how}");
    Twin {
        lifetimes: lifetimes.clone(),
        predicate: parse_quote!(#lifetimes #subject: #runtime::Accumulation<#runtime::#how, #item>),
        types: vec![subject.clone(), item.clone()],
    }
}
