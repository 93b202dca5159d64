//! Expressions, by their form.

use super::constant::{Licence, diverges, free_variables};
use super::guess::Projection;
use super::inference::primitive;
use super::val::{Closure, Env, Family, Range, UNIT, Val};
use super::{Flow, Lowerer, arithmetic, position};
use crate::ir::{Binary, Const, Container, Count, Kind, Mutability, Step, Storage, Ty, Value};
use crate::names::is_variable;
use crate::resolve::ItemKind;
use crate::syntax::ids::path_without_id;
use crate::syntax::limits::{DEEPEST, MOST_VALUES};
use crate::syntax::{NodeId, plain};
use proc_macro2::Span;
use quote::ToTokens;
use std::rc::Rc;
use syn::spanned::Spanned;
use syn::{Expr, Type};

/// Whether it names a place, which must not be copied where it may be written or borrowed.
fn is_projection(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::Field(_) | Expr::Index(_) | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), .. })
    )
}

/// What the code around an expression does with its value, where that tells what a method in it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Demand {
    Any,
    /// It is iterated over, so that a `rows()` is ndarray's and no count.
    IntoIterator,
    /// It has a method called on it that only iterators have.
    Iterator,
}

impl Lowerer<'_> {
    /// The value of `expr`, read now.
    pub(super) fn value(&mut self, expr: &Expr) -> Flow<Val> {
        self.value_as(expr, None)
    }

    pub(super) fn value_as(&mut self, expr: &Expr, written: Option<&Type>) -> Flow<Val> {
        let expr = plain(expr);
        self.coerced_value(expr, written)?.map_or_else(|| self.uncoerced_value(expr, written), Ok)
    }

    pub(super) fn uncoerced_value(&mut self, expr: &Expr, written: Option<&Type>) -> Flow<Val> {
        // Read in one statement, so that a temporary in it, such as a guard, dies as the user's would.
        if is_projection(expr) && self.is_opaque(expr) {
            self.at(expr.span());
            return self.opaque(expr, written, Licence::Anything).map(Val::Ssa);
        }
        match (self.expr(expr, written)?, expr) {
            // A copy of a closure has its own state.
            (Val::Closure(closure), Expr::Path(_)) if !self.env.in_library => {
                self.capture_by_move(&closure.syntax, closure.env.clone())
            }
            (val, _) => self.read(val),
        }
    }

    /// A place stays unread. `written` is the type that the user gave it, if they did.
    pub(super) fn expr(&mut self, expr: &Expr, written: Option<&Type>) -> Flow<Val> {
        self.demanded(expr, written, Demand::Any)
    }

    pub(super) fn demanded(&mut self, expr: &Expr, written: Option<&Type>, demand: Demand) -> Flow<Val> {
        if self.enclosing.depth >= DEEPEST {
            return self.refuse(format!(
                "`#[autodiff]` follows expressions {DEEPEST} deep, and this is \
                 deeper; name some of its parts with `let`"
            ));
        }
        if self.b.function.values.len() > MOST_VALUES {
            return self.refuse(format!(
                "with its closures inlined, this function has more than {MOST_VALUES} \
                 operations; move part of it to another `#[autodiff]` function"
            ));
        }
        self.refuse_conditional(expr)?;
        let expr = plain(expr);
        self.enclosing.depth += 1;
        let node = if self.env.in_library { None } else { NodeId::of_expr(expr) };
        let hint = self.demoted.foresight.hint(node);
        let written = hint.as_deref().or(written);
        let result = self.at_node(node, |this| match expr {
            _ if !is_projection(expr) && this.is_opaque(expr) => {
                this.at(expr.span());
                match this.constant_in_line(expr, written)? {
                    Some(val) => Ok(val),
                    None => this.constant_code(expr, written).map(Val::Ssa),
                }
            }
            _ => this.by_form(expr, written, demand).and_then(|val| this.as_sandwich(expr, val)),
        });
        self.enclosing.depth -= 1;
        result.inspect(|val| self.note_open_type(node, expr, val))
    }

    pub(super) fn is_opaque(&self, expr: &Expr) -> bool {
        !self.env.in_library
            && !self.is_taken_apart(expr)
            && !diverges(expr)
            && self.is_constant(expr)
            && !self.lends_entry(expr)
    }

    fn by_form(&mut self, expr: &Expr, written: Option<&Type>, demand: Demand) -> Flow<Val> {
        self.expect_of_parts(expr);
        self.units.note_operands(expr);
        match expr {
            Expr::Lit(literal) => self.literal(expr, &literal.lit),
            Expr::Path(path) => self.path(path),
            Expr::Binary(binary) => {
                self.binary(binary, self.may_inline().then(|| NodeId::of_expr(expr)).flatten())
            }
            Expr::Unary(unary) => self.unary(unary),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Assign(assign) => {
                let val = self.value(&assign.right)?;
                self.assign_to(&assign.left, val, assign.eq_token.span).map(|()| UNIT)
            }
            Expr::Field(field) => {
                let base = self.expr(&field.base, None)?;
                self.at(field.member.span());
                self.guess_read(&base, Projection::Field, &field.attrs);
                self.field(base, &field.member)
            }
            Expr::Index(index) => self.index(index),
            Expr::Reference(borrow) => self.borrow(borrow),
            Expr::Tuple(tuple) => {
                let types = match written {
                    Some(Type::Tuple(types)) => types.elems.iter().collect(),
                    _ => Vec::new(),
                };
                let parts = tuple
                    .elems
                    .iter()
                    .enumerate()
                    .map(|(at, part)| self.value_as(part, types.get(at).copied()));
                parts.collect::<Flow<_>>().map(Val::Tuple)
            }
            Expr::Array(_) | Expr::Repeat(_) => self.sequence(expr, Container::Array),
            Expr::Struct(record) => self.record(record),
            Expr::Range(range) => {
                let mut bound = |bound: &Option<Box<Expr>>| {
                    let val = bound.as_deref().map(|bound| self.value(bound)).transpose()?;
                    val.map(|val| self.pin("bound", val, false)).transpose()
                };
                let start = bound(&range.start)?;
                let end = bound(&range.end)?;
                let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
                Ok(Val::Range(Rc::new(Range { start, end, inclusive })))
            }
            Expr::Closure(closure) => self.closure(closure),
            Expr::Call(call) => self.call(call, written),
            Expr::MethodCall(call) => self.method_call(call, written, demand),
            Expr::Macro(call) => self.macro_call(call),
            Expr::Block(block) => self.block_expr(block, written),
            Expr::If(choice) => self.if_expr(choice, written),
            Expr::Match(choice) => self.match_expr(choice, written),
            Expr::ForLoop(each) => self.checkpointed(&each.attrs, |this| this.for_loop(each)),
            Expr::While(repeat) => self.checkpointed(&repeat.attrs, |this| {
                this.repeat(repeat.label.as_ref(), Some(&repeat.cond), &repeat.body)
            }),
            Expr::Loop(repeat) => self
                .checkpointed(&repeat.attrs, |this| this.repeat(repeat.label.as_ref(), None, &repeat.body)),
            Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => self.jump(expr),
            Expr::Try(attempt) => self.question_mark(attempt),
            Expr::Unsafe(_) | Expr::RawAddr(_) => {
                self.at(expr.span());
                self.refuse(
                    "derivatives cannot be followed through `unsafe` code or raw pointers; move this into a \
                     function with a custom rule, `#[autodiff(vjp = .., jvp = ..)]`",
                )
            }
            _ => {
                self.at(expr.span());
                self.refuse(
                    "this kind of expression cannot be differentiated; compute it \
                     before any differentiated value is used in it",
                )
            }
        }
    }

    fn literal(&mut self, expr: &Expr, literal: &syn::Lit) -> Flow<Val> {
        let (digits, suffix, unsuffixed) = match literal {
            syn::Lit::Int(number) => (number.base10_digits(), number.suffix(), Kind::Int(None)),
            syn::Lit::Float(number) => (number.base10_digits(), number.suffix(), Kind::Float(None)),
            syn::Lit::Bool(holds) if self.env.in_library => return Ok(Val::Flag(holds.value)),
            syn::Lit::Bool(holds) => return Ok(Val::Ssa(self.b.bool(holds.value))),
            _ => return self.opaque(expr, None, Licence::Anything).map(Val::Ssa),
        };
        let ty = self.types().add(primitive(suffix).unwrap_or(unsuffixed));
        Ok(Val::Ssa(self.b.constant(Const::Number(digits.into()), ty)))
    }

    fn path(&mut self, path: &syn::ExprPath) -> Flow<Val> {
        let Some(last) = path.path.segments.last() else { return Ok(UNIT) };
        let name = last.ident.to_string();
        self.at(last.ident.span());
        if let Some(val) = path.path.get_ident().and_then(|_| self.env.get(&name)) {
            return Ok(val.clone());
        }
        if path.path.is_ident("None") {
            return Ok(Val::variant(Family::Option, false, UNIT));
        }
        if let Some(table) = self.table_at(path)? {
            return Ok(table);
        }
        let resolved = self.resolved(path).map(|(_, kind)| kind);
        let seems_function = is_variable(&last.ident) || ["Some", "Ok", "Err"].contains(&&*name);
        if resolved.as_ref().map_or(seems_function, |kind| *kind == ItemKind::Function) {
            return Ok(Val::Function(Rc::new(path.clone())));
        }
        // Each use of a variant or of a generic constant may have a type of its own.
        let is_global = resolved == Some(ItemKind::Constant) && self.is_owned_by_type(path) != Some(true);
        if name.chars().any(char::is_lowercase) && !is_global {
            return self.opaque(&Expr::Path(path.clone()), None, Licence::Anything).map(Val::Ssa);
        }
        if is_global
            && let Some(Count::Number(count)) = self.infer().count(&Expr::Path(path_without_id(path)))
        {
            return Ok(Val::Ssa(self.b.usize(count)));
        }
        let global = path_without_id(path);
        let var = match self.variables.globals.get(&global) {
            Some(&var) => var,
            None => {
                let ty =
                    self.type_of_small_constant(path).unwrap_or_else(|| self.infer().constant(&path.path));
                let var = self.new_var(&name, ty, Storage::Global(path.to_token_stream()));
                self.b.function.vars[var].mutable = false;
                self.variables.globals.insert(global, var);
                var
            }
        };
        Ok(Val::Place(self.b.function.place(var)))
    }

    fn index(&mut self, index: &syn::ExprIndex) -> Flow<Val> {
        let base = self.expr(&index.expr, None)?;
        let base = self.temporary(base)?;
        let base = self.referent(base)?;
        self.expect_known_container(&base.0)?;
        let (base, through) = self.container_behind_derefs(base)?;
        if let Some(element) = self.subscripted(&base, &index.index)? {
            return Ok(element);
        }
        let key = self.value(&index.index)?;
        self.at(index.bracket_token.span.join());
        if let Some(entry) = self.entry_by_index(&base, &index.index, &key)? {
            return Ok(entry);
        }
        let is_fixed = matches!(&base, Val::Place(place) if !self.b.function.vars[place.root].mutable);
        let may_write = through != Some(Mutability::Shared) && !is_fixed;
        if let Some(element) = self.inline_index(NodeId::of(&index.attrs), &base, may_write, &key)? {
            return Ok(element);
        }
        if let Some(element) = self.small_index(&base, &key)? {
            return Ok(element);
        }
        self.guess_read(&base, Projection::Index, &index.attrs);
        let is_sequence = matches!(self.kind_of(&base), Kind::Sequence(..));
        // An array of several axes takes these, even if it is iterated over as a sequence.
        let is_subscript = matches!(plain(&index.index), Expr::Array(_) | Expr::Tuple(_))
            || matches!(key, Val::Tuple(_))
            || matches!(self.kind_of(&key), Kind::Tuple(_) | Kind::Sequence(..));
        match key {
            key if let Val::Tuple(borrows) = &base => {
                let index = self.scalar(key, Ty::USIZE)?;
                let len = Val::Ssa(self.b.usize(borrows.len()));
                self.piece_of_library("expect_index", &[Val::Ssa(index), len])?;
                self.pick(borrows, index, 0)
            }
            key if let Val::View(view) = &base => self.view_element(view, key, false),
            Val::Range(range) if is_sequence || self.is_tainted(&base) => {
                let (start, len) = self.span_of(&range, base.clone())?;
                self.window(base, start, len, true)
            }
            key if is_sequence
                && !is_subscript
                && !self.is_array(&base)
                && !matches!(self.kind_of(&key), Kind::Iterator) =>
            {
                let key = self.scalar(key, Ty::USIZE)?;
                self.element(base, key, true)
            }
            key => {
                let is_range = matches!(key, Val::Range(_));
                let key = self.materialize(key)?;
                if is_range {
                    let ty = self.ty(key);
                    self.types().presume(ty, Kind::Iterator);
                }
                self.locate(base, key)
            }
        }
    }

    /// The start and the length of `range`, as an index into `sequence`.
    pub(super) fn span_of(&mut self, range: &Range, sequence: Val) -> Flow<(Value, Value)> {
        let start = match &range.start {
            Some(start) => self.scalar(start.clone(), Ty::USIZE)?,
            None => self.b.usize(0),
        };
        let mut end = match &range.end {
            Some(end) => self.scalar(end.clone(), Ty::USIZE)?,
            None => self.len(sequence)?,
        };
        if range.inclusive {
            let one = self.b.usize(1);
            end = self.b.wrapping(Binary::Add, end, one);
        }
        Ok((start, self.b.wrapping(Binary::Sub, end, start)))
    }

    fn borrow(&mut self, borrow: &syn::ExprReference) -> Flow<Val> {
        let mutability = borrow.mutability.map_or(Mutability::Shared, |_| Mutability::Unique);
        let target = match self.expr(&borrow.expr, None)? {
            val @ (Val::Ssa(_) | Val::Tuple(_) | Val::Variant(_))
                if !self.env.in_library && mutability == Mutability::Unique && val.is_data() =>
            {
                Val::Place(self.in_memory(val)?)
            }
            val => self.temporary(val)?,
        };
        if let (Val::Place(place), Expr::Index(_), false) =
            (&target, plain(&borrow.expr), self.env.in_library)
            && !matches!(place.path.last(), Some(Step::Range(..)))
        {
            self.check_bounds(place);
        }
        let target = if mutability == Mutability::Unique { self.for_writing(target) } else { target };
        Ok(target.borrowed(mutability))
    }

    fn assign_to(&mut self, target: &Expr, val: Val, span: Span) -> Flow<()> {
        let parts = match plain(target) {
            Expr::Infer(_) => return Ok(()),
            Expr::Tuple(tuple) => &tuple.elems,
            Expr::Array(array) => &array.elems,
            place => {
                let place = self.by_form(place, None, Demand::Any)?;
                let place = self.for_writing(place);
                self.at(span);
                return if arithmetic::is_immutable(target, &place) {
                    Ok(())
                } else {
                    self.assign(place, val)
                };
            }
        };
        let whole = self.pin("assigned", val, false)?;
        for (at, part) in parts.iter().enumerate() {
            let val = if let Expr::Tuple(_) = plain(target) {
                self.field(whole.clone(), &position(at))?
            } else {
                let index = self.b.usize(at);
                self.element(whole.clone(), index, false)?
            };
            let val = self.read(val)?;
            self.assign_to(part, val, span)?;
        }
        Ok(())
    }

    fn closure(&mut self, closure: &syn::ExprClosure) -> Flow<Val> {
        self.capture_by_move(closure, self.env.clone())
    }

    /// A `move` closure takes its own copy of the variables in `env` that it names.
    pub(super) fn capture_by_move(&mut self, closure: &syn::ExprClosure, mut env: Env) -> Flow<Val> {
        if closure.capture.is_some() {
            // Only what can still change has to be copied.
            for (name, val, _) in free_variables(&Expr::Closure(closure.clone()), &env).0 {
                match &val {
                    Val::Place(place) if self.b.function.vars[place.root].mutable => {
                        env.bind(&name, Val::Place(self.variable(&name, val.clone(), true, None)?));
                    }
                    Val::Cell(_) => {
                        let copy = self.variable_cell(&name, None);
                        self.assign_cell(copy, val)?;
                        env.bind(name, Val::Cell(copy));
                    }
                    Val::Closure(inner) => {
                        env.bind(name, self.capture_by_move(&inner.syntax, inner.env.clone())?)
                    }
                    _ => {}
                }
            }
        }
        Ok(Val::Closure(Rc::new(Closure { syntax: closure.clone(), env })))
    }
}
