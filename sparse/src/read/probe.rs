//! Asks where a loop does anything, even if it is no nest.

use super::scope::Scope;
use super::{Fresh, Reader};
use crate::ir::{Access, Expr, Origin, Statement, Storage, Ty, VariableId};
use crate::normalize::classify;
use crate::stored::Lookup;
use crate::subscripts::Safety;
use proc_macro2::{Ident, TokenStream};
use syn::Result;

impl Reader<'_> {
    /// `Some` if an iteration does nothing where the entry of `lookup` is absent. It says for each
    /// subscript whether being out of bounds is a mistake.
    pub fn idles_without(
        scope: &Scope,
        each: &syn::ExprForLoop,
        variable: &Ident,
        lookup: Lookup,
    ) -> Option<Vec<bool>> {
        let fresh = Fresh::new();
        let mut reader = Reader { is_probing: true, ..Reader::new(scope, &fresh, each) };
        reader.for_loop(each).ok()?;
        reader.define(variable, Expr::variable(VariableId(0)));
        let access = reader.access(lookup.tensor, lookup.index, None).ok()?;
        let Reader { nest, mut statements, .. } = reader;
        statements.iter_mut().for_each(classify);
        let is_idle = |statement: &Statement| {
            matches!(nest[statement.target.operand].origin, Origin::Temporary(_))
                || nest.support(statement).needs(&access)
        };
        let is_checked = |at| statements.iter().any(|it| nest.safety(it, &access, at) > Safety::Guarded);
        statements.iter().all(is_idle).then(|| (0..access.subscripts.len()).map(is_checked).collect())
    }

    /// Stands for code that could not be read, and for the rest of its block, under the present guards.
    pub(super) fn do_anything(&mut self) -> Result<()> {
        let world = self.nest.add_operand(
            "world",
            Storage::Scalar,
            Ty::named("bool"),
            Origin::User(TokenStream::new()),
        );
        let changed = Expr::constant(syn::parse_quote!(true), 1.0, "bool");
        self.write(Access::by(world, &[]), changed, &TokenStream::new())
    }
}
