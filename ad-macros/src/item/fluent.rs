//! A method that returns its `&mut self` gets the rule of one that returns nothing.
//!
//! The call protocol cannot carry a `&mut` result, and a caller that sees the method knows what that would be.

use crate::options::Options;
use syn::{ImplItemFn, parse_quote};

/// `method` with a mark for its result, and options without entry points. `None` if it is no such method.
pub fn without_result(method: &ImplItemFn, options: &Options) -> Option<(ImplItemFn, Options)> {
    let is_unique = |ty: &syn::Type| matches!(ty, syn::Type::Reference(to) if to.mutability.is_some());
    if !matches!(&method.sig.output, syn::ReturnType::Type(_, ty) if is_unique(ty)) {
        return None;
    }
    options.sight_of(&method.sig.ident).filter(|sight| sight.gives_own_self_back())?;
    let runtime = options.runtime();
    let mut method = method.clone();
    method.sig.output = parse_quote!(-> #runtime::PutThisCallInAStatementOfItsOwn);
    *method.block.stmts.last_mut()? =
        syn::Stmt::Expr(parse_quote!(#runtime::PutThisCallInAStatementOfItsOwn), None);
    let mut options = options.clone();
    options.only = Some(Vec::new());
    Some((method, options))
}
