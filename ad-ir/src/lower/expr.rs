//! Expressions and statements, by their form.

use super::constant::{Licence, diverges, free_variables};
use super::scope::ELSEWHERE;
use super::*;
use crate::names::is_variable;
use crate::syntax::limits::{DEEPEST, MOST_VALUES};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Stmt, Type};

/// Constants of `std::f64::consts` that are imported so often that their names are enough.
const FLOAT_CONSTANTS: [&str; 9] =
    ["PI", "TAU", "SQRT_2", "LN_2", "LN_10", "FRAC_PI_2", "FRAC_PI_4", "FRAC_1_PI", "FRAC_1_SQRT_2"];

/// Whether it names a place, which must not be copied where it may be written or borrowed.
fn is_projection(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::Field(_) | Expr::Index(_) | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), .. })
    )
}

impl Lowerer<'_> {
    /// The value of `expr`, read now.
    pub(super) fn value(&mut self, expr: &Expr) -> Flow<Val> {
        self.value_as(expr, None)
    }

    pub(super) fn value_as(&mut self, expr: &Expr, written: Option<&Type>) -> Flow<Val> {
        let expr = plain(expr);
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
        if self.nesting >= DEEPEST {
            return self.refuse(format!(
                "`#[autodiff]` follows expressions {DEEPEST} deep, and this is deeper; name some of its parts with `let`"
            ));
        }
        if self.b.function.values.len() > MOST_VALUES {
            return self.refuse(format!(
                "with its closures inlined, this function has more than {MOST_VALUES} operations; move part of it to \
                 another `#[autodiff]` function"
            ));
        }
        self.refuse_conditional(expr)?;
        let expr = plain(expr);
        self.nesting += 1;
        let result = if !is_projection(expr) && self.is_opaque(expr) {
            self.at(expr.span());
            self.constant_code(expr, written).map(Val::Ssa)
        } else {
            self.by_form(expr, written)
        };
        self.nesting -= 1;
        result
    }

    fn is_opaque(&self, expr: &Expr) -> bool {
        !self.env.in_library && !self.is_transparent(expr) && !diverges(expr) && self.is_constant(expr)
    }

    fn by_form(&mut self, expr: &Expr, written: Option<&Type>) -> Flow<Val> {
        match expr {
            Expr::Lit(literal) => self.literal(expr, &literal.lit),
            Expr::Path(path) => self.path(path),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Assign(assign) => {
                let val = self.value(&assign.right)?;
                self.assign_to(&assign.left, val, assign.eq_token.span).map(|()| UNIT)
            }
            Expr::Field(field) => {
                let base = self.expr(&field.base, None)?;
                self.at(field.member.span());
                self.guess_read(&base, ".", field.member.span());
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
                let (start, end) = (bound(&range.start)?, bound(&range.end)?);
                let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
                Ok(Val::Range(Rc::new(Range { start, end, inclusive })))
            }
            Expr::Closure(closure) => self.closure(closure),
            Expr::Call(call) => self.call(call, written),
            Expr::MethodCall(call) => self.method_call(call, written),
            Expr::Macro(call) => self.macro_call(&call.mac),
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
                self.refuse("this kind of expression cannot be differentiated; compute it before any differentiated value is used in it")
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
        let ty = self.types().add(written::primitive(suffix).unwrap_or(unsuffixed));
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
        if is_variable(&last.ident) || ["Some", "Ok", "Err"].contains(&&*name) {
            return Ok(Val::Function(Rc::new(path.clone())));
        }
        // Each use of a variant or of a generic constant may have a type of its own.
        if name.chars().any(char::is_lowercase) {
            return self.opaque(&Expr::Path(path.clone()), None, Licence::Anything).map(Val::Ssa);
        }
        let text = path.to_token_stream().to_string();
        if !self.globals.contains_key(&text) {
            let ty = self.constant_type(&path.path, &name);
            let var = self.new_var(&name, ty, Storage::Global(path.to_token_stream()));
            self.b.function.vars[var].mutable = false;
            self.globals.insert(text.clone(), var);
        }
        Ok(Val::Place(self.b.function.place(self.globals[&text])))
    }

    fn constant_type(&mut self, path: &syn::Path, name: &str) -> Ty {
        let local = self.b.function.items.iter().find_map(|item| match item {
            syn::Item::Const(constant) if constant.ident == name => Some((*constant.ty).clone()),
            _ => None,
        });
        let declared = local.or_else(|| self.source.scope.constants.get(name).cloned());
        let owner = path.segments.iter().find_map(|part| written::primitive(&part.ident.to_string()));
        let is_count = ["BITS", "RADIX", "DIGITS", "_EXP"].iter().any(|end| name.ends_with(end));
        let kind = match (declared.filter(|_| path.segments.len() == 1), owner) {
            (Some(declared), _) => return self.written_type(&declared),
            (None, Some(_)) if is_count => Kind::Int(None),
            (None, Some(kind)) => kind,
            (None, None) if path.segments.len() == 1 && FLOAT_CONSTANTS.contains(&name) => Kind::Float(None),
            (None, None) => Kind::Unknown,
        };
        self.types().add(kind)
    }

    fn index(&mut self, index: &syn::ExprIndex) -> Flow<Val> {
        let base = self.expr(&index.expr, None)?;
        let base = self.pin("temporary", base, true)?;
        let (base, _) = self.referent(base)?;
        let key = self.value(&index.index)?;
        self.at(index.bracket_token.span.join());
        self.guess_read(&base, "[]", index.bracket_token.span.join());
        let is_sequence = matches!(self.kind_of(&base), Kind::Sequence(..));
        // An array of several axes takes these, even if it is iterated over as a sequence.
        let is_subscript = matches!(plain(&index.index), Expr::Array(_) | Expr::Tuple(_))
            || matches!(key, Val::Tuple(_))
            || matches!(self.kind_of(&key), Kind::Tuple(_) | Kind::Sequence(..));
        match key {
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
                let key = self.materialize(key)?;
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
            val => self.pin("temporary", val, true)?,
        };
        if let (Val::Place(place), Expr::Index(_), false) =
            (&target, plain(&borrow.expr), self.env.in_library)
            && !matches!(place.path.last(), Some(Step::Range(..)))
        {
            self.check_bounds(place);
        }
        Ok(target.borrowed(mutability))
    }

    fn assign_to(&mut self, target: &Expr, val: Val, span: Span) -> Flow<()> {
        let parts = match plain(target) {
            Expr::Infer(_) => return Ok(()),
            Expr::Tuple(tuple) => &tuple.elems,
            Expr::Array(array) => &array.elems,
            place => {
                let place = self.by_form(place, None)?;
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

    /// `[a, b]` or `[a; n]`, or the same inside `vec!`.
    pub(super) fn sequence(&mut self, expr: &Expr, container: Container) -> Flow<Val> {
        let (item, is_vec) = (self.types().unknown(), container == Container::Vec);
        let mut args = Vec::new();
        let mut push_item = |this: &mut Self, expr: &Expr| {
            let val = this.value(expr)?;
            let value = this.materialize(val)?;
            let ty = this.ty(value);
            this.types().unify(item, ty);
            args.push(value);
            Ok(())
        };
        let constructor = match expr {
            Expr::Repeat(repeat) => {
                push_item(self, &repeat.expr)?;
                let len = self.value(&repeat.len)?;
                args.push(self.scalar(len, Ty::USIZE)?);
                if is_vec {
                    Constructor::RepeatVec
                } else {
                    Constructor::RepeatArray(repeat.len.to_token_stream())
                }
            }
            Expr::Array(array) => {
                array.elems.iter().try_for_each(|expr| push_item(self, expr))?;
                if is_vec { Constructor::Vec } else { Constructor::Array }
            }
            _ => return self.value(expr),
        };
        Ok(Val::Ssa(self.construct(constructor, &args, Kind::Sequence(container, item))))
    }

    pub(super) fn record_type(&mut self, path: &syn::Path) -> Ty {
        let name = last_name(path);
        let ty = match path.segments.len() {
            1 => self.named_type(&name),
            _ => self.types().unknown(),
        };
        // Whatever it is, it is no number.
        self.types()
            .presume(ty, Kind::Named(if path.segments.len() == 1 { name.into() } else { ELSEWHERE.into() }));
        ty
    }

    fn record(&mut self, record: &syn::ExprStruct) -> Flow<Val> {
        let ty = self.record_type(&record.path);
        let mut fields = Vec::new();
        for field in &record.fields {
            self.refuse_conditional(field)?;
            let val = self.value(&field.expr)?;
            fields.push((field.member.clone(), self.materialize(val)?));
        }
        self.at(record.path.span());
        let Some(rest) = &record.rest else {
            return Ok(self.build_record(&record.path, fields, Syntax::Braces));
        };
        // The struct's name has to stay beside a constant base, which may get its type from it.
        let path = &record.path;
        let is_constant = self.is_opaque(rest);
        let rest = if is_constant {
            self.value(&syn::parse_quote!(#path { ..#rest }))?
        } else {
            self.expr(rest, None)?
        };
        let rest = self.read_as(rest, Read::Duplicate)?;
        let place = self.variable("updated", rest, true, None)?;
        self.types().unify(ty, place.ty);
        for (member, value) in fields {
            let field = self.field(Val::Place(place.clone()), &member)?;
            self.assign(field, Val::Ssa(value))?;
        }
        self.read(Val::Place(place))
    }

    pub(super) fn build_record(
        &mut self,
        path: &syn::Path,
        fields: Vec<(syn::Member, Value)>,
        syntax: Syntax,
    ) -> Val {
        let ty = self.record_type(path);
        let (members, args): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        Val::Ssa(self.construct(
            Constructor::Record(Rc::new(path.clone()), members.into(), syntax),
            &args,
            self.kind(ty),
        ))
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

    pub(super) fn block(&mut self, block: &syn::Block, written: Option<&Type>) -> Flow<Val> {
        for statement in &block.stmts {
            if let Stmt::Item(item) = statement {
                self.hoist(item)?;
            }
        }
        self.scoped(|this| {
            for (at, statement) in block.stmts.iter().enumerate() {
                let is_last = at + 1 == block.stmts.len();
                if !matches!(statement, Stmt::Item(_)) {
                    this.refuse_conditional(statement)?;
                }
                match statement {
                    Stmt::Item(_) => {}
                    Stmt::Local(local) => this.local(local)?,
                    Stmt::Expr(tail, None) if is_last => {
                        return this.with_temporaries(tail, |this| this.value_as(tail, written));
                    }
                    Stmt::Expr(expr, _) => {
                        _ = this.with_temporaries(expr, |this| this.expr(expr, None).map(|_| UNIT))?
                    }
                    Stmt::Macro(call) => {
                        let expr = Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.mac.clone() });
                        let val = this.value(&expr)?;
                        if is_last && call.semi_token.is_none() {
                            return Ok(val);
                        }
                    }
                }
            }
            Ok(UNIT)
        })
    }

    /// A `let` with no value.
    fn defer(&mut self, pattern: &syn::Pat, written: Option<&Type>) {
        if let (syn::Pat::Tuple(patterns), Some(Type::Tuple(types))) = (pattern, written) {
            return patterns
                .elems
                .iter()
                .zip(&types.elems)
                .for_each(|(pattern, ty)| self.defer(pattern, Some(ty)));
        }
        for binding in crate::names::bindings(pattern) {
            let cell = self.variable_cell(
                &binding.ident.to_string(),
                written.filter(|_| matches!(pattern, syn::Pat::Ident(_))),
            );
            self.env.bind(&binding.ident, Val::Cell(cell));
        }
    }

    fn local(&mut self, local: &syn::Local) -> Flow<()> {
        let (pattern, written) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            pattern => (pattern, None),
        };
        self.at(local.let_token.span);
        let Some(init) = &local.init else {
            self.defer(pattern, written);
            return Ok(());
        };
        let is_read = matches!(pattern, syn::Pat::Ident(name) if name.by_ref.is_none());
        let mut val = if is_read {
            self.with_temporaries(&init.expr, |this| this.value_as(&init.expr, written))?
        } else {
            self.expr(&init.expr, written)?
        };
        if let Some((_, otherwise)) = &init.diverge {
            val = self.pin("matched", val, true)?;
            let matches = self.test(pattern, val.clone())?;
            self.branch(matches, &mut |this, holds| {
                if holds { Ok(UNIT) } else { this.value(otherwise).and_then(|_| this.impossible()) }
            })?;
        }
        self.bind(&local.pat, val)
    }
}
