//! Reads expressions, and gives each part a type: its own if it shows one, or else what its place expects.

use super::syntax::{SHAPE_QUERIES, constant, fill, name_of, root_of, ungrouped};
use super::{Meaning, Reader, pattern, refuse};
use crate::format::Format;
use crate::ir::{Access, Expr, Extent, Kind, OperandId, Origin, Storage, Ty, is_comparison};
use pullback_ir::ir::{FloatFn, Predicate};
use pullback_ir::syntax::{last_name, mentions};
use quote::{ToTokens, quote};
use syn::{BinOp, Result, Stmt, UnOp};

/// A `let` is copied to each of its uses, so a chain of them can double the size at each step.
const MOST_PARTS: usize = 2000;

const INTEGER_METHODS: [&str; 14] = [
    "min",
    "max",
    "clamp",
    "abs",
    "abs_diff",
    "pow",
    "rem_euclid",
    "div_euclid",
    "div_ceil",
    "is_multiple_of",
    "saturating_add",
    "saturating_sub",
    "wrapping_add",
    "wrapping_sub",
];

fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string().replace(' ', "")
}

fn is_field_path(expr: &syn::Expr) -> bool {
    match ungrouped(expr) {
        syn::Expr::Field(syn::ExprField { base: expr, .. })
        | syn::Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => is_field_path(expr),
        other => matches!(other, syn::Expr::Path(_)),
    }
}

fn is_shape_query(expr: &syn::Expr) -> bool {
    match ungrouped(expr) {
        syn::Expr::Index(index) => constant(&index.index).is_some() && is_shape_query(&index.expr),
        syn::Expr::Field(field) => is_shape_query(&field.base),
        syn::Expr::MethodCall(call) => {
            is_field_path(&call.receiver) && SHAPE_QUERIES.iter().any(|name| call.method == name)
        }
        _ => false,
    }
}

impl Reader<'_> {
    /// Whether `expr` has one value throughout the nest.
    pub(super) fn is_invariant(&self, expr: &syn::Expr) -> bool {
        match ungrouped(expr) {
            syn::Expr::Binary(binary) => self.is_invariant(&binary.left) && self.is_invariant(&binary.right),
            syn::Expr::MethodCall(call) if !is_shape_query(expr) => {
                // A method of something mutable may give another result each time.
                let is_stable = root_of(&call.receiver)
                    .and_then(|root| self.scope.find(root))
                    .is_none_or(|it| !it.extents.is_empty());
                (is_stable || self.loops.is_empty() || INTEGER_METHODS.iter().any(|name| call.method == name))
                    && self.is_invariant(&call.receiver)
                    && call.args.iter().all(|argument| self.is_invariant(argument))
            }
            _ => {
                // Writing elements changes no shape.
                let may_change = |name: &syn::Ident| {
                    self.assigned.contains(name) && (!is_shape_query(expr) || text(expr).ends_with("nnz()"))
                };
                !mentions(expr, |name| self.find(name).is_some() || may_change(name) || name == "mut")
            }
        }
    }

    /// The operand for a number that is declared or computed outside the loops.
    pub(super) fn invariant(&mut self, expr: &syn::Expr, ty: &Ty) -> OperandId {
        let expr = ungrouped(expr);
        let scope = self.scope;
        let expr = match expr {
            syn::Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: inner, .. })
                if scope.binding_of(inner).is_some_and(|binding| binding.sort.is_reference) =>
            {
                inner
            }
            _ => expr,
        };
        if let Some(&(_, known)) = self.operands.iter().find(|(known, _)| *known == text(expr)) {
            return known;
        }
        let binding = scope.binding_of(expr);
        let place =
            binding.zip(name_of(expr)).map_or_else(|| quote!((#expr)), |(binding, name)| binding.place(name));
        let element = binding.and_then(|binding| binding.sort.element.clone()).unwrap_or_else(|| ty.clone());
        let id = self.nest.add_operand(&text(expr), Storage::Scalar, element, Origin::User(place));
        self.operands.push((text(expr), id));
        if let Some(extent) = scope.extent(expr) {
            // The parameter has to be in sight, since a message will ask for its shape.
            let measured = scope
                .bindings
                .iter()
                .find(|it| it.is_parameter && matches!(extent, Extent::Binding(id, Some(_)) if id == it.id));
            let visible = measured.filter(|it| scope.find(&it.name).is_some_and(|found| found.id == it.id));
            let operand = &mut self.nest.operands[id.0];
            operand.measures = visible
                .and_then(|it| Some((it.name.to_string(), it.sort.storage.clone()?, it.place(&it.name))));
            operand.extents = vec![extent];
        }
        id
    }

    pub(super) fn access(
        &mut self,
        base: &syn::Expr,
        index: &syn::Expr,
        expected: Option<&Ty>,
    ) -> Result<Access> {
        let base = match ungrouped(base) {
            syn::Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => ungrouped(expr),
            base => base,
        };
        if !is_field_path(base) || root_of(base).is_some_and(|root| self.find(root).is_some()) {
            return refuse(
                base,
                "a `#[sparse_kernel]` loop indexes only tensors that are named outside it, each in one step; \
                 for rows of a table, use an `Array2` and `x[[i, j]]`",
            );
        }
        let written: Vec<_> = match ungrouped(index) {
            syn::Expr::Array(syn::ExprArray { elems, .. })
            | syn::Expr::Tuple(syn::ExprTuple { elems, .. }) => elems.iter().collect(),
            single => vec![single],
        };
        let known = self.operands.iter().find(|(known, _)| *known == text(base)).map(|&(_, id)| id);
        let operand = known.map_or_else(
            || self.tensor(base, written.len() == 1 && written[0] == ungrouped(index), expected),
            Ok,
        )?;
        let rank = self.nest[operand].storage.rank();
        if rank != written.len() {
            return refuse(
                index,
                format!("`{}` takes {rank} subscripts, but this gives {}", text(base), written.len()),
            );
        }
        let subscripts =
            written.into_iter().map(|subscript| self.subscript(subscript)).collect::<Result<_>>()?;
        Ok(Access { operand, subscripts })
    }

    fn tensor(&mut self, base: &syn::Expr, may_be_slice: bool, expected: Option<&Ty>) -> Result<OperandId> {
        let binding = self.scope.binding_of(base);
        let sort = binding.map(|binding| binding.sort.clone()).unwrap_or_default();
        let Some(storage) = sort.storage.or(may_be_slice.then_some(Storage::Slice)) else {
            let advice = format!(
                "`#[sparse_kernel]` cannot see the format of `{}`; name it directly in the signature, or in \
                 a `let` such as `let a: &Csr<f64> = ..`, with the rank of a `Csf` as a number",
                text(base)
            );
            return refuse(base, advice);
        };
        let element = sort.element.or(expected.cloned()).unwrap_or_else(|| self.scope.float.clone());
        let place =
            binding.zip(name_of(base)).map_or_else(|| quote!(#base), |(binding, name)| binding.place(name));
        let id = self.nest.add_operand(&text(base), storage, element, Origin::User(place));
        self.operands.push((text(base), id));
        let operand = &mut self.nest.operands[id.0];
        if let Some(binding) = binding {
            operand.is_parameter = binding.is_parameter;
            if binding.sort.storage.is_some() && binding.extents.len() == operand.extents.len() {
                operand.extents.clone_from(&binding.extents);
            }
            let made = self.fresh.iter().find(|(id, _)| *id == binding.id);
            operand.fill = made.and_then(|(_, item)| fill(item.as_ref(), &operand.element));
        }
        Ok(id)
    }

    pub(super) fn subscript(&mut self, written: &syn::Expr) -> Result<Expr> {
        let subscript = self.expr(written, Some(&Ty::named("usize")))?;
        if subscript.accesses().any(|access| self.nest.is_sparse(access)) {
            return refuse(
                written,
                "a subscript or a bound cannot depend on a sparse tensor or on `==` between loop variables; \
                 use an `if` around the statement",
            );
        }
        Ok(subscript)
    }

    /// The type of an expression that shows none.
    pub(super) fn literal_type(&self, expr: &syn::Expr) -> Ty {
        match ungrouped(expr) {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(_), .. }) => Ty::named("usize"),
            syn::Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. })
                if self.literal_type(expr).is_integer() =>
            {
                Ty::named("i32")
            }
            _ => self.scope.float.clone(),
        }
    }

    /// The type that `expr` shows by itself.
    pub(super) fn type_of(&self, expr: &syn::Expr) -> Option<Ty> {
        let of_place = |place: &syn::Expr| {
            let operand = self.operands.iter().find(|(known, _)| *known == text(place));
            operand
                .map(|&(_, id)| self.nest[id].element.clone())
                .or_else(|| self.scope.binding_of(place)?.sort.element.clone())
        };
        let of_block = |block: &syn::Block| {
            if let [Stmt::Expr(only, None)] = &block.stmts[..] { self.type_of(only) } else { None }
        };
        match ungrouped(expr) {
            expr if let Some((_, ty)) = constant(expr) => ty,
            expr if is_shape_query(expr) => {
                Some(Ty::named(if text(expr).ends_with("is_empty()") { "bool" } else { "usize" }))
            }
            expr if let Some(local) = name_of(expr).and_then(|name| self.find(name)) => {
                Some(match &local.meaning {
                    Meaning::Value(held) => held.value.ty.clone(),
                    Meaning::Lookup(held) => self.nest[held.value.access()?.operand].element.clone(),
                    Meaning::Temporary(access) => self.nest[access.operand].element.clone(),
                })
            }
            syn::Expr::Index(index) => of_place(&index.expr),
            syn::Expr::Unary(unary) => self.type_of(&unary.expr),
            syn::Expr::Cast(cast) => self.scope.element(&cast.ty),
            syn::Expr::Binary(binary) if is_comparison(binary.op) => Some(Ty::named("bool")),
            syn::Expr::Binary(binary) => self.type_of(&binary.left).or_else(|| self.type_of(&binary.right)),
            syn::Expr::MethodCall(call) if call.method.to_string().starts_with("is_") => {
                Some(Ty::named("bool"))
            }
            syn::Expr::MethodCall(call) => self.type_of(&call.receiver),
            syn::Expr::Block(inner) => of_block(&inner.block),
            syn::Expr::If(choice) => {
                of_block(&choice.then_branch).or_else(|| self.type_of(&choice.else_branch.as_ref()?.1))
            }
            other => of_place(other),
        }
    }

    pub(super) fn expr(&mut self, written: &syn::Expr, expected: Option<&Ty>) -> Result<Expr> {
        let written = ungrouped(written);
        let ty = self.type_of(written).or(expected.cloned()).unwrap_or_else(|| self.literal_type(written));
        let is_outer = |expr: &syn::Expr| root_of(expr).is_none_or(|root| self.find(root).is_none());
        Ok(match written {
            _ if let Some((value, _)) = constant(written) => {
                Expr { kind: Kind::Constant(Box::new(written.clone()), value), ty }
            }
            _ if let Some(local) = name_of(written).and_then(|name| self.find(name)) => {
                match &local.meaning {
                    Meaning::Temporary(access) => self.nest.read(access.clone()),
                    Meaning::Lookup(_) => return refuse_expression(written),
                    Meaning::Value(held) if held.value.parts().len() > MOST_PARTS => {
                        return refuse(
                            written,
                            format!(
                                "this has over {MOST_PARTS} operations once its `let`s are written out; move \
                                 some into a function"
                            ),
                        );
                    }
                    Meaning::Value(held) => self.recall(held.clone(), written)?,
                }
            }
            _ if is_shape_query(written) && self.is_invariant(written)
                || is_field_path(written) && is_outer(written) =>
            {
                let operand = self.invariant(written, &ty);
                self.nest.scalar(operand)
            }
            syn::Expr::Index(index) => match self.access(&index.expr, &index.index, Some(&ty)) {
                // An element of a table's row is some number, which is all that a probe has to know.
                Err(_) if self.is_probing && matches!(ungrouped(&index.expr), syn::Expr::Index(_)) => {
                    self.subscript(&index.index)?;
                    self.expr(&index.expr, Some(&ty))?;
                    let operand = self.invariant(written, &ty);
                    self.nest.scalar(operand)
                }
                access => self.nest.read(access?),
            },
            syn::Expr::Unary(syn::ExprUnary { op: op @ (UnOp::Neg(_) | UnOp::Not(_)), expr, .. }) => {
                Expr::unary(*op, self.expr(expr, Some(&ty))?)
            }
            syn::Expr::Binary(binary) if !super::is_assignment(binary.op) => self.binary(binary, &ty)?,
            // Its source may be of any type, so the cast is left to the caller where that is not known.
            syn::Expr::Cast(cast)
                if is_field_path(&cast.expr)
                    && self.type_of(&cast.expr).is_none()
                    && self.is_invariant(written) =>
            {
                let operand = self.invariant(written, &ty);
                self.nest.scalar(operand)
            }
            syn::Expr::Cast(cast) if self.scope.element(&cast.ty).is_some() => {
                self.expr(&cast.expr, None)?.cast(ty)
            }
            syn::Expr::MethodCall(call) => match self.lookup(&call.receiver)? {
                Some(access) => self.option_method(access, call, expected)?,
                None => self.method(
                    &call.method,
                    std::iter::once(&*call.receiver).chain(&call.args).collect(),
                    &ty,
                )?,
            },
            syn::Expr::Call(call) => self.call(call, ty)?,
            syn::Expr::Match(choice) => self.expr(&pattern::as_if(choice)?, Some(&ty))?,
            syn::Expr::Block(inner) => self.value_of(&inner.block, &ty)?,
            syn::Expr::If(syn::ExprIf { cond, then_branch, else_branch: Some((_, otherwise)), .. }) => {
                let (condition, then) =
                    self.scoped(|this| Ok((this.condition(cond)?, this.value_of(then_branch, &ty)?)))?;
                let otherwise = self.expr(otherwise, Some(&then.ty))?;
                Expr::choice(condition, then, otherwise)
            }
            _ => return refuse_expression(written),
        })
    }

    fn value_of(&mut self, block: &syn::Block, expected: &Ty) -> Result<Expr> {
        let Some((Stmt::Expr(value, None), before)) = block.stmts.split_last() else {
            return refuse_expression(block);
        };
        self.scoped(|this| {
            for statement in before {
                match statement {
                    Stmt::Local(syn::Local { pat, init: Some(init), .. }) if init.diverge.is_none() => {
                        this.bind(pat, &init.expr)?
                    }
                    other => return refuse_expression(other),
                }
            }
            this.expr(value, Some(expected))
        })
    }

    fn binary(&mut self, binary: &syn::ExprBinary, ty: &Ty) -> Result<Expr> {
        let syn::ExprBinary { left, op, right, .. } = binary;
        let compared =
            || self.type_of(left).or_else(|| self.type_of(right)).unwrap_or_else(|| self.literal_type(right));
        let left = self.expr(left, Some(&if is_comparison(*op) { compared() } else { ty.clone() }))?;
        let right = self.expr(right, Some(&left.ty))?;
        let before = left.variables();
        let after = right.variables();
        let is_diagonal = [&left, &right].iter().all(|side| side.ty.0 == "usize" && side.is_affine())
            && matches!((&before[..], &after[..]), ([one], [other]) if one != other);
        if !is_diagonal || !matches!(op, BinOp::Eq(_) | BinOp::Ne(_)) {
            return Ok(Expr::binary(*op, left, right));
        }
        let known = self
            .nest
            .operands
            .iter()
            .position(|operand| matches!(operand.origin, Origin::Implicit))
            .map(OperandId);
        let identity = Storage::Sparse(Format::identity());
        let operand = known.unwrap_or_else(|| {
            self.nest.add_operand("diagonal", identity, Ty::named("bool"), Origin::Implicit)
        });
        let is_equal = Expr::stored(Access { operand, subscripts: vec![left, right] });
        Ok(if matches!(op, BinOp::Eq(_)) { is_equal } else { is_equal.negated() })
    }

    fn method(&mut self, name: &syn::Ident, written: Vec<&syn::Expr>, ty: &Ty) -> Result<Expr> {
        let text = name.to_string();
        let is_predicate = Predicate::named(&text).is_some() || text == "is_multiple_of";
        if FloatFn::method(&text).is_none() && !is_predicate && !INTEGER_METHODS.contains(&&*text) {
            return refuse(
                name,
                "`#[sparse_kernel]` knows only the standard methods of numbers; call this before the loops, \
                 or in a function of numbers",
            );
        }
        let mut operands = vec![self.expr(written[0], Some(ty).filter(|_| !is_predicate))?];
        let expected = match &*text {
            "powi" => Ty::named("i32"),
            "pow" => Ty::named("u32"),
            _ => operands[0].ty.clone(),
        };
        for argument in &written[1..] {
            operands.push(self.expr(argument, Some(&expected))?);
        }
        let ty = match &*operands[0].ty.0.to_string() {
            _ if is_predicate => Ty::named("bool"),
            signed if text == "abs_diff" => {
                Ty::named(&signed.replacen('i', "u", usize::from(signed.starts_with('i'))))
            }
            _ => operands[0].ty.clone(),
        };
        Ok(Expr { kind: Kind::Method(name.clone(), operands), ty })
    }

    fn call(&mut self, call: &syn::ExprCall, ty: Ty) -> Result<Expr> {
        let syn::Expr::Path(function) = ungrouped(&call.func) else { return refuse_expression(call) };
        let path = &function.path;
        let name = last_name(&function.path);
        let first = &path.segments[0].ident;
        if path.segments.len() == 2 && (first == "f32" || first == "f64") && !call.args.is_empty() {
            let ty = Ty(first.clone());
            if name == "from" {
                let source = self.expr(&call.args[0], None)?;
                return Ok(if source.ty.is_bool() { source.cast(Ty::named("u8")) } else { source }.cast(ty));
            }
            return self.method(&path.segments[1].ident, call.args.iter().collect(), &ty);
        }
        let has_glob = self.scope.items.to_string().contains('*');
        if self.scope.find(first).is_some()
            || first == "Self"
            || has_glob
            || mentions(&self.scope.items, |item| item == first)
        {
            return refuse(
                function,
                "a `#[sparse_kernel]` loop calls only functions that are declared or imported outside the \
                 kernel; move this there",
            );
        }
        if call.args.is_empty() {
            return refuse(
                call,
                "a `#[sparse_kernel]` would not call this once for each iteration; call it before the loops",
            );
        }
        let arguments = call.args.iter().map(|argument| self.expr(argument, None)).collect::<Result<_>>()?;
        Ok(Expr { kind: Kind::Call(Box::new(function.clone()), arguments), ty })
    }
}

fn refuse_expression<T>(expr: &impl ToTokens) -> Result<T> {
    refuse(
        expr,
        "a `#[sparse_kernel]` loop computes only with numbers and elements of tensors; compute this before \
         the loops, or in a function of numbers",
    )
}
