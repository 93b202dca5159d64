//! Moves a deep recursion to a new stack. See Note [Calls that may recurse] in the runtime.

use super::repeated::list;
use super::{Function, Home, local};
use proc_macro2::TokenStream;
use pullback_ir::Callees;
use quote::quote;

impl Function<'_> {
    /// A caller of a trait's method does not know the `impl`, so all of those have the same rank.
    fn rank(&self) -> u32 {
        match self.owner.home {
            Home::Free | Home::Inherent => 1 + self.sig.ident.span().unwrap().line() as u32,
            Home::Trait | Home::TraitImpl | Home::Operator => 1,
        }
    }

    /// The member of its rule, once its bodies have been written.
    pub(super) fn rank_for_callers(&self) -> Option<TokenStream> {
        let rank = self.rank();
        (self.calls_by_name.get() || self.owner.home == Home::Trait).then(|| quote!(const RANK: u32 = #rank;))
    }

    /// Statements for the start of a body, which make the call `again` on a new stack if this one is low.
    pub(super) fn deeper(&self, callees: &Callees, again: &TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        let is_operator = self.owner.home == Home::Operator;
        let mut declarations = TokenStream::new();
        let mut keys = Vec::new();
        match callees {
            Callees::Operators if is_operator => {}
            Callees::None | Callees::Operators => return TokenStream::new(),
            Callees::Keyed(names) => {
                declarations = quote!(#(let #names = #runtime::key();)*);
                keys.extend(names.iter().map(|name| quote!(#name)));
            }
            Callees::Any => keys.push(quote!(#runtime::key::<#runtime::AnyCallee>())),
        }
        self.calls_by_name.set(true);
        if is_operator {
            let operands = self.parameters().iter().map(|parameter| &parameter.referent);
            keys.extend(operands.map(|operand| quote!(#runtime::key::<#runtime::OperatorOn<#operand>>())));
        }
        let all = local("callees__");
        let keys = list(keys);
        let rank = self.rank();
        quote! {
            #declarations
            let #all = #keys;
            if #runtime::is_stack_low::<{ #rank }, _>(&#all) {
                return #runtime::on_new_stack::<{ #rank }, _, _>(#all, move || #again);
            }
        }
    }
}
