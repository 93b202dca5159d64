//! Keeps code that no differentiated value reaches as the user's own tokens.

use super::*;
use crate::names::{DIVERGING_MACROS, Usage, each_free};
use crate::syntax::root_name;
use syn::parse_quote;

/// Methods that make an iterator, whatever they are called on.
const ITERATOR_MAKERS: &[&str] = &[
    "iter",
    "into_iter",
    "chars",
    "bytes",
    "lines",
    "split_whitespace",
    "keys",
    "values",
    "windows",
    "chunks",
    "chunks_exact",
    "enumerate",
    "rev",
    "skip",
    "step_by",
    "chain",
    "cycle",
    "filter_map",
    "flat_map",
    "drain",
    "take_while",
    "skip_while",
    "peekable",
    "by_ref",
    "scan",
    "split",
];

/// Stands for what `write!` writes to.
pub(super) const SINK: &str = "__sink";

/// What opaque code may do to the variables that it names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Licence {
    Anything,
    /// It reads differentiated values, so it must not write anywhere.
    Reading,
}

/// The variables of `env` that `expr` names, each with its strongest use.
pub(super) fn free_variables(expr: &Expr, env: &Env) -> (Vec<(String, Val, Usage)>, crate::names::Reach) {
    let mut found: Vec<(String, Val, Usage)> = Vec::new();
    let reach = each_free(&mut expr.clone(), &mut |name, usage| {
        let name = name.to_string();
        match found.iter_mut().find(|(known, ..)| *known == name) {
            Some((.., strongest)) => *strongest = usage.max(*strongest),
            None => found.extend(env.get(&name).map(|val| (name, val.clone(), usage))),
        }
        None
    });
    (found, reach)
}

pub(super) fn diverges(expr: &Expr) -> bool {
    let is_panic = |call: &syn::Macro| DIVERGING_MACROS.contains(&&*last_name(&call.path));
    match plain(expr) {
        Expr::Macro(call) => is_panic(&call.mac),
        Expr::Block(block) => match block.block.stmts.last() {
            Some(syn::Stmt::Macro(call)) => is_panic(&call.mac),
            Some(syn::Stmt::Expr(last, _)) => diverges(last),
            _ => false,
        },
        _ => false,
    }
}

impl Lowerer<'_> {
    pub(super) fn is_constant(&self, expr: &Expr) -> bool {
        self.is_constant_in(expr, &self.env)
    }

    pub(super) fn is_constant_in(&self, expr: &Expr, env: &Env) -> bool {
        let (free, reach) = free_variables(expr, env);
        let is_usable = |(_, val, usage): &(String, Val, Usage)| match (val, usage) {
            (Val::Cell(_), Usage::Written) => false,
            (Val::Cell(cell), _) if !self.is_assigned(*cell) => false,
            (Val::Ref(target, Mutability::Unique), _)
                if !matches!(**target, Val::Place(_) | Val::Closure(_)) =>
            {
                false
            }
            (Val::Tuple(_) | Val::Variant(_), _) if holds_unique_borrow(val) => false,
            (_, Usage::Measured) if self.is_sequence(val) => true,
            _ => !self.is_tainted(val),
        };
        !env.in_library && !reach.exits && free.iter().all(is_usable)
    }

    fn is_sequence(&self, val: &Val) -> bool {
        match val {
            Val::Ref(target, _) => self.is_sequence(target),
            _ => matches!(self.kind_of(val), Kind::Sequence(..)),
        }
    }

    fn is_list_of_numbers(&self, val: &Val) -> bool {
        match val {
            Val::Ref(target, _) => self.is_list_of_numbers(target),
            _ => matches!(self.kind_of(val), Kind::Sequence(_, item) if self.is_scalar(item)),
        }
    }

    /// Runs `expr` as it is written.
    pub(super) fn opaque(
        &mut self,
        expr: &Expr,
        written: Option<&syn::Type>,
        licence: Licence,
    ) -> Flow<Value> {
        let (free, reach) = free_variables(expr, &self.env);
        let mut op = Op::new(OpKind::Seed, self.b.span);
        let mut captures = Vec::new();
        for (name, val, usage) in free {
            let may_write = (licence == Licence::Anything || name == SINK) && !self.is_tainted(&val);
            let (source, access) = self.capture(&mut op, val, usage, may_write)?;
            captures.push(Capture { name: name.into(), source, access });
        }
        let written = written.filter(|ty| crate::syntax::is_statable(ty));
        let ty = match written {
            Some(written) => self.written_type(written),
            None => self.evident_type(expr),
        };
        let result = self.b.function.new_value(ty);
        self.b.function.values[result].tainted = false;
        let opaque = Opaque {
            expr: expr.clone(),
            annotation: shared(written),
            captures,
            may_hide_exit: reach.has_unknown_macro,
            effect: self.effect_of(expr),
        };
        self.b.push(Op { kind: OpKind::Opaque(Rc::new(opaque)), results: vec![result], ..op });
        Ok(result)
    }

    fn effect_of(&self, expr: &Expr) -> Effect {
        let is_name = |expr: &Expr| matches!(plain(expr), Expr::Path(_) | Expr::Lit(_));
        let is_harmless = match plain(expr) {
            _ if diverges(expr) => return Effect::Diverges,
            Expr::Closure(_) => true,
            Expr::Reference(borrow) => is_name(&borrow.expr),
            Expr::Range(range) => range.start.iter().chain(&range.end).all(|bound| is_name(bound)),
            Expr::MethodCall(call) => call.method == "is" && self.env.in_library,
            Expr::Call(call) if let Expr::Path(function) = plain(&call.func) => {
                let (owner, name) = call::owner_and_name(&function.path);
                let runs_users_code =
                    ["foreign", "next", "items_left", "iterator_has", "swaps_by", "swaps_by_key"]
                        .contains(&&*name);
                let is_ours =
                    crate::syntax::mentions(function, |word| word == "__runtime") && !runs_users_code;
                is_ours
                    || (name == "stop_gradient"
                        || owner == "Vec" && ["new", "with_capacity"].contains(&&*name))
                        && call.args.iter().all(is_name)
            }
            other => is_name(other),
        };
        if is_harmless { Effect::Harmless } else { Effect::Unknown }
    }

    fn capture(&mut self, op: &mut Op, val: Val, usage: Usage, may_write: bool) -> Flow<(Operand, Access)> {
        let only_looks = usage == Usage::Measured || usage == Usage::Viewed && self.is_list_of_numbers(&val);
        let (place, access) = match self.resolve(val)? {
            Val::Place(place)
                if usage == Usage::Written
                    || !self.is_scalar(place.ty)
                    || usage == Usage::Receiver && may_write && self.b.function.vars[place.root].mutable =>
            {
                let is_own = may_write && !only_looks;
                (place, if is_own { Access::Own } else { Access::Look })
            }
            Val::Ref(target, mutability) => {
                let target = self.resolve((*target).clone())?;
                let mutability = if may_write && !only_looks { mutability } else { Mutability::Shared };
                match target {
                    Val::Either(..) => {
                        let borrowed = target.borrowed(mutability);
                        (self.variable("chosen", borrowed, false, None)?, Access::Own)
                    }
                    target => (self.in_memory(target)?, Access::Borrow(mutability)),
                }
            }
            val @ Val::Closure(_) => (self.in_memory(val)?, Access::Own),
            val => {
                let val = if may_write { val } else { self.read_as(val, Read::Duplicate)? };
                op.args.push(self.materialize(val)?);
                return Ok((Operand::Value(op.args.len() - 1), Access::Own));
            }
        };
        op.places.push(place);
        Ok((Operand::Place(op.places.len() - 1), access))
    }

    /// Runs the compiler's own `expr`, whose free variables are `given`. The result is a constant.
    pub(super) fn native(&mut self, expr: Expr, given: &[(&str, Val)], ty: Ty) -> Flow<Value> {
        let mut env = Env::library();
        given.iter().for_each(|(name, val)| env.bind(name, val.clone()));
        let value = self.within(env, |this| this.opaque(&expr, None, Licence::Anything))?;
        self.b.function.values[value].ty = ty;
        Ok(value)
    }

    /// A constant closure, range, function or `&mut`, as it is at run time.
    pub(super) fn constant_value(&mut self, val: Val) -> Flow<Value> {
        let ty = self.types().unknown();
        match val {
            // What it moved is in its environment already, where it keeps its state between uses.
            Val::Closure(closure) => self.within(closure.env.clone(), |this| {
                let borrowing = syn::ExprClosure { capture: None, ..closure.syntax.clone() };
                this.opaque(&Expr::Closure(borrowing), None, Licence::Anything)
            }),
            Val::Function(path) => self.native(Expr::Path((*path).clone()), &[], ty),
            Val::Range(range) => {
                let start = range.start.as_ref().map(|_| quote::quote!(start));
                let end = range.end.as_ref().map(|_| quote::quote!(end));
                let expr =
                    if range.inclusive { parse_quote!(#start..=#end) } else { parse_quote!(#start..#end) };
                let given = [("start", &range.start), ("end", &range.end)];
                let given: Vec<_> =
                    given.into_iter().filter_map(|(name, val)| Some((name, val.clone()?))).collect();
                self.native(expr, &given, ty)
            }
            val @ Val::Ref(..) => self.native(parse_quote!(borrowed), &[("borrowed", val)], ty),
            _ => self.refuse("this cannot be used as a value where derivatives are taken"),
        }
    }

    /// What the form of a constant expression says about its type.
    fn evident_type(&mut self, expr: &Expr) -> Ty {
        let item = self.types().unknown();
        let kind = match plain(expr) {
            Expr::Cast(cast) => return self.written_type(&cast.ty),
            Expr::Range(_) => Kind::Iterator,
            Expr::Struct(record) => return self.record_type(&record.path),
            Expr::Macro(call) if call.mac.path.is_ident("vec") => Kind::Sequence(Container::Vec, item),
            Expr::Macro(call)
                if ["array", "vector", "dvector", "matrix", "dmatrix"]
                    .contains(&&*last_name(&call.mac.path)) =>
            {
                return self.array_type(None);
            }
            Expr::Call(call) => return self.result_type(&call.func),
            Expr::MethodCall(call) => {
                let stated =
                    call.turbofish.as_ref().and_then(|list| crate::syntax::type_arguments(list).next());
                match (&*call.method.to_string(), stated) {
                    ("sum" | "product" | "collect", Some(stated)) => return self.written_type(stated),
                    ("to_vec", _) => Kind::Sequence(Container::Vec, item),
                    ("then_some", _) => Kind::Option(item),
                    ("then", _) if matches!(call.args.first(), Some(Expr::Closure(make)) if make.inputs.is_empty()) => {
                        Kind::Option(item)
                    }
                    (name, _)
                        if let Some(ty) = self
                            .evident_array(&call.receiver)
                            .and_then(|ty| self.derived_array(ty, name)) =>
                    {
                        return ty;
                    }
                    (name, _) if ITERATOR_MAKERS.contains(&name) => Kind::Iterator,
                    ("map" | "filter" | "zip" | "take" | "copied" | "cloned" | "flatten" | "clone", _) => {
                        let receiver = self.evident_type(&call.receiver);
                        if self.kind(receiver) == Kind::Iterator { Kind::Iterator } else { Kind::Unknown }
                    }
                    _ => Kind::Unknown,
                }
            }
            Expr::Path(path) => {
                match path.path.get_ident().and_then(|name| self.env.get(&name.to_string())) {
                    Some(Val::Range(_)) => Kind::Iterator,
                    Some(val) if self.kind_of(val) == Kind::Iterator => Kind::Iterator,
                    _ => Kind::Unknown,
                }
            }
            _ => Kind::Unknown,
        };
        self.types().add(kind)
    }

    /// The type of a constant expression, if that may be a known array.
    fn evident_array(&mut self, expr: &Expr) -> Option<Ty> {
        let Expr::Path(path) = plain(expr) else { return Some(self.evident_type(expr)) };
        let mut val = self.env.get(&path.path.get_ident()?.to_string())?;
        while let Val::Ref(target, _) = val {
            val = target;
        }
        self.type_of(val)
    }

    /// Whether a constant expression is worth taking apart: that finds its type, lets it be
    /// recomputed, and follows its borrows, through which derivatives may be written later.
    pub(super) fn is_transparent(&self, expr: &Expr) -> bool {
        let is_simple = |block: &syn::Block| matches!(&block.stmts[..], [syn::Stmt::Expr(tail, None)] if self.is_transparent(tail));
        match plain(expr) {
            Expr::Lit(literal) => {
                matches!(literal.lit, syn::Lit::Int(_) | syn::Lit::Float(_) | syn::Lit::Bool(_))
            }
            Expr::Path(_) | Expr::Closure(_) | Expr::Tuple(_) | Expr::Range(_) | Expr::Cast(_) => true,
            Expr::Field(field) => is_path_rooted(&field.base),
            Expr::Index(index) => is_path_rooted(&index.expr),
            Expr::Reference(borrow) => is_path_rooted(&borrow.expr) || self.borrows_uniquely(&borrow.expr),
            Expr::Unary(unary) => self.is_transparent(&unary.expr),
            Expr::Assign(assign) => is_path_rooted(&assign.left),
            Expr::Binary(binary) => match Binary::of(&binary.op) {
                Some((op, false)) if !op.is_comparison() => true,
                _ => self.is_transparent(&binary.left) && self.is_transparent(&binary.right),
            },
            Expr::Array(array) => !array.elems.is_empty() && array.elems.iter().all(is_number_like),
            Expr::Repeat(repeat) => is_number_like(&repeat.expr),
            Expr::Macro(call) => macros::vec_parts(&call.mac).is_some_and(|parts| is_number_like(&parts)),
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

    /// Whether some way through `expr` gives a `&mut` into a variable that may come to hold derivatives.
    fn ends_in_borrow_of_floats(&self, expr: &Expr) -> bool {
        let by_tail = |block: &syn::Block| matches!(block.stmts.last(), Some(syn::Stmt::Expr(tail, None)) if self.ends_in_borrow_of_floats(tail));
        match plain(expr) {
            Expr::Reference(borrow) if borrow.mutability.is_some() => {
                let Some(mut root) = root_name(&borrow.expr).and_then(|name| self.env.get(&name)) else {
                    return false;
                };
                while let Val::Ref(target, _) = root {
                    root = target;
                }
                // Borrows of unknown types may meet only as a trait object, which takes the user's own tokens.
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
            other => self.borrows_uniquely(other),
        }
    }

    /// Whether `expr` is a chain of the library's methods that borrows a sequence mutably.
    fn borrows_uniquely(&self, expr: &Expr) -> bool {
        let Expr::MethodCall(call) = plain(expr) else { return false };
        let name = call.method.to_string();
        match name.strip_suffix("_mut") {
            _ if self.is_mutable_view(call) => true,
            Some("as") if let Expr::Path(path) = plain(&call.receiver) => {
                let val = self.env.get(&last_name(&path.path));
                val.is_some_and(|val| matches!(self.kind_of(val), Kind::Option(_)))
            }
            Some(name) if library::holds(library::Shelf::View, name) => {
                let root = root_name(&call.receiver).and_then(|name| self.env.get(&name));
                root.is_some_and(|val| self.is_sequence(val) || self.is_array(val))
            }
            _ => {
                (library::is_lazy(&name) || name == "unwrap" || name == "expect")
                    && self.borrows_uniquely(&call.receiver)
            }
        }
    }
}

fn holds_unique_borrow(val: &Val) -> bool {
    match val {
        Val::Tuple(parts) => parts.iter().any(holds_unique_borrow),
        Val::Variant(variant) => variant
            .payloads
            .iter()
            .flatten()
            .any(|val| holds_unique_borrow(val) || matches!(val, Val::Cell(_))),
        _ => matches!(val, Val::Ref(_, Mutability::Unique)),
    }
}

/// Whether it names a place without making a temporary, whose life would then be too long.
fn is_path_rooted(expr: &Expr) -> bool {
    root_name(expr).is_some()
}

/// Whether it looks like a number or numbers, which need no coercion to go into an array.
fn is_number_like(expr: &Expr) -> bool {
    match plain(expr) {
        Expr::Lit(literal) => matches!(literal.lit, syn::Lit::Int(_) | syn::Lit::Float(_)),
        Expr::Path(path) => {
            path.path.segments.iter().any(|part| written::primitive(&part.ident.to_string()).is_some())
        }
        Expr::Unary(unary) => is_number_like(&unary.expr),
        Expr::Binary(_) | Expr::Cast(_) => true,
        Expr::Array(array) => !array.elems.is_empty() && array.elems.iter().all(is_number_like),
        Expr::Repeat(repeat) => is_number_like(&repeat.expr),
        Expr::Macro(call) => macros::vec_parts(&call.mac).is_some_and(|parts| is_number_like(&parts)),
        _ => false,
    }
}
