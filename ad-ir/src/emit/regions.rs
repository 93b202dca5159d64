//! A region as statements, and an `if` of two regions.

use super::unguarded::Stretch;
use super::*;

/// The most operations of a region that is not long. See Note [Few open questions].
const LONGEST_SHORT: usize = 200;

impl Emitter<'_> {
    pub(super) fn statements(&mut self, region: &Region) -> TokenStream {
        self.find_pockets(region);
        let is_long = region.ops.len() > LONGEST_SHORT || !self.function.allows(Optimisation::ShortForms);
        // The two sweeps are one expression, which has to come last.
        if is_long && !region.ops.iter().any(|op| matches!(op.kind, OpKind::Sweeps)) {
            return self.long_statements(region);
        }
        Stretch::all(self.function, &region.ops).map(|stretch| self.stretch(&stretch)).collect()
    }

    /// Declares shadows and keys as late as it can, which is when rustc knows their types.
    fn long_statements(&mut self, region: &Region) -> TokenStream {
        let (outer, mut postponed, mut tokens) =
            (self.keys.open_scope(), BTreeMap::new(), TokenStream::new());
        for stretch in Stretch::all(self.function, &region.ops) {
            if let [op @ Op { kind: OpKind::Declare, .. }] = stretch.ops
                && op.args.is_empty()
                && self.function.vars[op.places[0].root].shadow
            {
                postponed.insert(op.places[0].root, op);
                continue;
            }
            let mut due = Vec::new();
            for op in stretch.ops {
                op.walk(&mut |op| {
                    due.extend(op.places.iter().filter_map(|place| postponed.remove(&place.root)))
                });
            }
            let statements = [self.each(due), self.stretch(&stretch), self.find_old_keepers()];
            tokens.extend([self.keys.take_declarations()].into_iter().chain(statements));
        }
        let unused = self.each(postponed.into_values());
        tokens.extend([self.keys.take_declarations(), unused, self.close_key_scope(outer)]);
        tokens
    }

    pub(super) fn each<'a>(&mut self, ops: impl IntoIterator<Item = &'a Op>) -> TokenStream {
        let mut tokens = TokenStream::new();
        for op in ops {
            self.at(op.span);
            tokens.extend([self.declare_pocket(op), self.check_writes_by_index(op)]);
            tokens.extend(self.op(op));
            self.at(op.span);
            tokens.extend(self.guard(op));
            for &result in &op.results {
                tokens.extend(self.bind_keys(result));
            }
            tokens.extend([self.expect_no_loss(op), self.expect_faithful_clone(op)]);
        }
        tokens
    }

    /// A region as a block, whose value is what it yields.
    fn block(&mut self, region: &Region) -> TokenStream {
        let (statements, yields) = (self.statements(region), self.values(&region.yields));
        if yields.is_empty() {
            code!(self, { #statements })
        } else {
            code!(self, { #statements (#(#yields),*) })
        }
    }

    pub(super) fn branch(&mut self, op: &Op) -> TokenStream {
        let (condition, then, otherwise) =
            (self.value(op.args[0]), self.block(&op.regions[0]), self.block(&op.regions[1]));
        let results: Vec<_> = op.results.iter().map(|&result| self.name(result)).collect();
        // Without them, each level of a deep nest would leave rustc some open questions.
        let types =
            op.results.iter().map(|&result| self.written_type(self.function.ty(result)).unwrap_or(quote!(_)));
        match (&results[..], op.regions[1].ops.is_empty()) {
            ([], true) => code!(self, if #condition #then),
            ([], false) => code!(self, if #condition #then else #otherwise;),
            _ => code!(self, let (#(#results),*): (#(#types),*) = if #condition #then else #otherwise;),
        }
    }
}
