//! Which constant expressions are taken apart all the same, and not kept as the user's tokens.

use super::inference::primitive;
use super::val::Val;
use super::{Lowerer, macros, method};
use crate::ir::{Binary, Kind};
use crate::library;
use crate::resolve::{ItemKind, Namespace};
use crate::syntax::{is_among, last_name, owner_and_name, plain, root_name};
use syn::Expr;

/// Whether it names a place without making a temporary, whose life would then be too long.
fn is_path_rooted(expr: &Expr) -> bool {
    root_name(expr).is_some()
}

/// Whether it looks like a number or numbers, which need no coercion to go into an array.
fn is_number_like(expr: &Expr) -> bool {
    match plain(expr) {
        Expr::Lit(literal) => matches!(literal.lit, syn::Lit::Int(_) | syn::Lit::Float(_)),
        Expr::Path(path) => {
            path.path.segments.iter().any(|part| primitive(&part.ident.to_string()).is_some())
        }
        Expr::Unary(unary) => is_number_like(&unary.expr),
        Expr::Binary(_) | Expr::Cast(_) => true,
        Expr::Array(array) => !array.elems.is_empty() && array.elems.iter().all(is_number_like),
        Expr::Repeat(repeat) => is_number_like(&repeat.expr),
        Expr::Macro(call) => macros::vec_parts(call).is_some_and(|parts| is_number_like(&parts)),
        _ => false,
    }
}

/// Whether it makes numbers or a standard container, to which a callee may write derivatives.
fn is_new_container(expr: &Expr) -> bool {
    match plain(expr) {
        Expr::Macro(call) => macros::vec_parts(call).is_some(),
        Expr::Call(call) if let Expr::Path(path) = plain(&call.func) => owner_and_name(&path.path)
            .0
            .is_some_and(|it| is_among("BTreeMap BinaryHeap HashMap Vec VecDeque", &it)),
        other => is_number_like(other),
    }
}

impl Lowerer<'_> {
    /// Whether a constant expression is worth taking apart: that finds its type, lets it be
    /// recomputed, and follows its borrows, through which derivatives may be written later.
    pub(super) fn is_transparent(&self, expr: &Expr) -> bool {
        self.is_taken_apart(expr) || self.may_be_formula(expr)
    }

    /// The same, but for the calls that are only tried in line.
    pub(super) fn is_taken_apart(&self, expr: &Expr) -> bool {
        let is_simple = |block: &syn::Block| {
            block.stmts.len() == 1 && tail(block).is_some_and(|tail| self.is_transparent(tail))
        };
        let is_item = |item: &Expr| is_number_like(item) || self.is_inlined_item(item);
        match plain(expr) {
            Expr::MethodCall(_) if self.wraps_borrow_of_floats(expr) => true,
            Expr::Struct(_) | Expr::Call(_) if self.may_lend(expr) || self.wraps_borrow_of_floats(expr) => {
                true
            }
            Expr::Macro(call) if self.zips_unique_borrow(call) => true,
            Expr::Lit(literal) => {
                matches!(literal.lit, syn::Lit::Int(_) | syn::Lit::Float(_) | syn::Lit::Bool(_))
            }
            Expr::Path(_) | Expr::Closure(_) | Expr::Tuple(_) | Expr::Range(_) | Expr::Cast(_) => true,
            Expr::Field(field) => is_path_rooted(&field.base),
            Expr::Index(index) => is_path_rooted(&index.expr),
            Expr::Reference(borrow)
                if borrow.mutability.is_none() && self.is_small_constant(&borrow.expr) =>
            {
                true
            }
            Expr::Reference(borrow) if borrow.mutability.is_some() && is_new_container(&borrow.expr) => true,
            // rustc gives it a `'static` life.
            Expr::Reference(borrow) if borrow.mutability.is_none() && self.is_unit(&borrow.expr) => false,
            Expr::Reference(borrow) => {
                is_path_rooted(&borrow.expr)
                    || self.lists_borrows(&borrow.expr)
                    || self.borrows_uniquely(&borrow.expr)
            }
            Expr::Unary(unary) => self.is_transparent(&unary.expr),
            Expr::Assign(assign) => is_path_rooted(&assign.left),
            Expr::Binary(binary) => match Binary::of(&binary.op) {
                Some((op, false)) if !op.is_comparison() => true,
                _ => self.is_transparent(&binary.left) && self.is_transparent(&binary.right),
            },
            Expr::Array(_) if self.lists_borrows(expr) => true,
            Expr::Array(array) => !array.elems.is_empty() && array.elems.iter().all(is_item),
            Expr::Repeat(repeat) => is_item(&repeat.expr),
            Expr::Macro(call) => macros::vec_parts(call).is_some_and(|parts| match &parts {
                Expr::Repeat(repeat) => is_item(&repeat.expr),
                _ => is_number_like(&parts) || self.lists_borrows(&parts),
            }),
            Expr::Struct(record) => {
                self.may_inline() && record.rest.is_none() && self.is_record(&record.path)
            }
            Expr::Block(_) | Expr::If(_) | Expr::Match(_) if self.ends_in_borrow_of_floats(expr) => true,
            Expr::Block(block) => block.label.is_none() && is_simple(&block.block),
            Expr::If(choice) => {
                self.is_transparent(&choice.cond)
                    && is_simple(&choice.then_branch)
                    && choice
                        .else_branch
                        .as_ref()
                        .is_some_and(|(_, otherwise)| self.is_transparent(otherwise))
            }
            Expr::Call(call) => match plain(&call.func) {
                // The cases of an inlined function's result are told apart by its caller.
                Expr::Path(path)
                    if self.env.frame.is_some()
                        && ["Some", "Ok", "Err"].iter().any(|it| path.path.is_ident(it)) =>
                {
                    call.args.iter().all(|arg| self.is_transparent(arg))
                }
                // The move of an error on an early exit has to be seen.
                Expr::Path(path) if path.path.is_ident("Err") => {
                    let is_variable = |arg: &Expr| match plain(arg) {
                        Expr::Path(name) => name
                            .path
                            .get_ident()
                            .is_some_and(|name| self.env.get(&name.to_string()).is_some()),
                        _ => false,
                    };
                    call.args.iter().all(is_variable)
                }
                Expr::Path(path) => self.is_transparent_call(&path.path),
                _ => false,
            },
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                let is_known = method::is_arithmetic(&name) || ["len", "to_vec", "clone"].contains(&&*name);
                is_known
                    && self.is_transparent(&call.receiver)
                    && call.args.iter().all(|arg| self.is_transparent(arg))
                    || self.borrows_uniquely(expr)
            }
            _ => false,
        }
    }

    /// Whether it is a variant or a struct without fields.
    fn is_unit(&self, expr: &Expr) -> bool {
        matches!(plain(expr), Expr::Path(path) if path.path.is_ident("None")
            || matches!(self.resolved(path), Some((_, ItemKind::Variant | ItemKind::Struct { .. }))))
    }

    /// Whether it may make one of the small types, which has no destructor that could show how long it lives.
    fn is_small_constant(&self, expr: &Expr) -> bool {
        let Expr::Call(call) = plain(expr) else { return false };
        self.may_inline()
            && matches!(plain(&call.func), Expr::Path(it) if super::small::may_construct(&it.path, self.source))
    }

    /// Whether an item of an array is known to need no coercion, where types are followed through calls.
    fn is_inlined_item(&self, item: &Expr) -> bool {
        match plain(item) {
            _ if !self.may_inline() => false,
            Expr::Tuple(tuple) => tuple.elems.iter().all(|it| is_number_like(it) || self.is_inlined_item(it)),
            Expr::Array(_) | Expr::Struct(_) => self.is_taken_apart(item),
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => self.is_inlined_item(expr),
            Expr::Path(path) if let Some(name) = path.path.get_ident() => {
                let ty = self.env.get(&name.to_string()).and_then(|val| self.type_of(val));
                ty.is_some_and(|ty| self.is_scalar(ty))
            }
            _ => self.may_be_formula(item),
        }
    }

    /// Whether `path` names a struct that holds only what needs no type from around it, and no `&mut`.
    fn is_record(&self, path: &syn::Path) -> bool {
        let own = self.source.item(path, Namespace::Types).zip(self.source.sight);
        own.is_some_and(|((item, _), sight)| sight.holds_only_data(item))
    }

    /// Whether some way through `expr` gives a `&mut` into a variable that may come to hold derivatives.
    pub(super) fn ends_in_borrow_of_floats(&self, expr: &Expr) -> bool {
        let by_tail =
            |block: &syn::Block| tail(block).is_some_and(|tail| self.ends_in_borrow_of_floats(tail));
        match plain(expr) {
            Expr::Reference(borrow) if borrow.mutability.is_some() => {
                let Some(mut root) = root_name(&borrow.expr).and_then(|name| self.env.get(&name)) else {
                    return false;
                };
                while let Val::Ref(target, _) = root {
                    root = target;
                }
                // Borrows of unknown types may meet only as a trait object, which takes the user's own
                // tokens.
                self.kind_of(root) != Kind::Unknown
                    && self.type_of(root).is_some_and(|ty| self.b.function.types.may_hold_floats(ty))
            }
            Expr::Block(block) => by_tail(&block.block),
            Expr::If(choice) => {
                by_tail(&choice.then_branch)
                    || choice
                        .else_branch
                        .iter()
                        .any(|(_, otherwise)| self.ends_in_borrow_of_floats(otherwise))
            }
            Expr::Match(choice) => choice.arms.iter().any(|arm| self.ends_in_borrow_of_floats(&arm.body)),
            Expr::Tuple(tuple) => tuple.elems.iter().any(|part| self.ends_in_borrow_of_floats(part)),
            Expr::Path(path) => {
                let val = path.path.get_ident().and_then(|name| self.env.get(&name.to_string()));
                matches!(val, Some(Val::Ref(target, crate::ir::Mutability::Unique)) if self.is_list_of_floats(target))
            }
            other => self.wraps_borrow_of_floats(other) || self.borrows_uniquely(other),
        }
    }

    fn is_list_of_floats(&self, val: &Val) -> bool {
        matches!(self.kind_of(val), Kind::Sequence(_, item) if self.b.function.types.is_float(item))
    }

    /// Whether `expr` is or may be `Some` of such a `&mut`.
    fn wraps_borrow_of_floats(&self, expr: &Expr) -> bool {
        let payload = match plain(expr) {
            Expr::Call(call) if matches!(plain(&call.func), Expr::Path(it) if it.path.is_ident("Some")) => {
                call.args.first()
            }
            Expr::MethodCall(call) if call.method == "then_some" || call.method == "then" => {
                call.args.first().map(|arg| if let Expr::Closure(make) = arg { &*make.body } else { arg })
            }
            _ => None,
        };
        payload.is_some_and(|payload| self.ends_in_borrow_of_floats(payload))
    }

    /// Whether `expr` is a chain of the library's methods that borrows a sequence mutably.
    fn borrows_uniquely(&self, expr: &Expr) -> bool {
        if self.may_lend(expr) {
            return true;
        }
        let Expr::MethodCall(call) = plain(expr) else { return false };
        let name = call.method.to_string();
        let stem = name.replace("_mut", "");
        let views =
            |name| library::holds(library::Shelf::View, name) || library::holds(library::Shelf::Chunk, name);
        match name.strip_suffix("_mut") {
            _ if self.is_mutable_view(call) => true,
            Some("as") if let Expr::Path(path) = plain(&call.receiver) => {
                let val = self.env.get(&last_name(&path.path));
                val.is_some_and(|val| matches!(self.kind_of(val), Kind::Option(_)))
            }
            _ if stem != name && (views(&stem) || stem == "each" || stem == "get_disjoint")
                || name == "make_contiguous" =>
            {
                let root = root_name(&call.receiver).and_then(|name| self.env.get(&name));
                // Only slices have these, so the field of a struct needs no known type.
                let is_of_slices =
                    stem.contains("chunk") || stem.starts_with("split_at") || stem == "as_flattened";
                let is_derived = |val: &Val| {
                    self.joinable(val.behind_references()).is_some_and(|(sight, ty)| !sight.is_underived(ty))
                };
                root.is_some_and(|val| {
                    self.is_sequence(val) || self.is_array(val) || is_of_slices && is_derived(val)
                }) || self.borrows_uniquely(&call.receiver)
            }
            _ => {
                (library::is_lazy(&name) || is_among("collect expect unwrap", &name))
                    && self.borrows_uniquely(&call.receiver)
            }
        }
    }
}

fn tail(block: &syn::Block) -> Option<&Expr> {
    if let syn::Stmt::Expr(tail, None) = block.stmts.last()? { Some(tail) } else { None }
}
