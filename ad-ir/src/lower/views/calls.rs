//! Notes which calls are ndarray's own, and what that says of the types of their operands and results.

use super::positions::Maker;
use crate::ir::{ArrayCall, Callee, FloatFn, Kind, Op, OpKind, Operator, Pass, Ty, Value};
use crate::lower::Lowerer;
use crate::lower::val::Val;
use pullback_rules::dense::{self, Use};
use syn::Expr;

/// The constructors whose last argument is a list of the elements.
const FROM_LISTS: [&str; 4] = ["from", "from_vec", "from_shape", "from_shape_vec"];

/// How many axes the result of the method `name` has, on an array that has `rank`.
pub fn rank_after(name: &str, rank: Option<usize>) -> Option<usize> {
    match name {
        "row" | "column" | "diag" => Some(1),
        "index_axis" | "sum_axis" => rank?.checked_sub(1),
        "insert_axis" => Some(rank? + 1),
        "t" | "view" | "slice_axis" | "to_owned" | "into_owned" | "clone" | "reversed_axes" => rank,
        _ => None,
    }
}

/// The number in `Axis(0)`.
pub(super) fn axis_number(axis: &Expr) -> Option<usize> {
    let text = quote::ToTokens::to_token_stream(axis).to_string().replace(' ', "");
    text.trim_start_matches("ndarray::").strip_prefix("Axis(")?.strip_suffix(')')?.parse().ok()
}

impl Lowerer<'_> {
    /// The type of the elements, if `ty` is known to be one of ndarray's arrays.
    fn ndarray_element(&self, ty: Ty) -> Option<Ty> {
        let (maker, element) = self.inference.dynamic_array(&self.b.function.types, ty)?;
        (maker == Maker::Ndarray).then_some(element)
    }

    pub(in crate::lower) fn is_ndarray(&self, val: &Val) -> bool {
        self.dynamic_array(val).is_some_and(|(maker, _)| maker == Maker::Ndarray)
    }

    pub(in crate::lower) fn rank(&self, val: &Val) -> Option<usize> {
        self.inference.rank(&self.b.function.types, self.type_of(val)?)
    }

    pub(super) fn has_namesake(&self, name: &str, args: usize) -> bool {
        self.source.sight.is_some_and(|sight| !sight.methods_named(name, args, None).is_empty())
    }

    /// The user's tokens that have just given `value`.
    pub(super) fn tokens_of(&mut self, value: Value) -> Option<&Expr> {
        self.b.current().ops.iter().rev().find_map(|op| match &op.kind {
            OpKind::Opaque(opaque) if op.results == [value] => Some(&opaque.expr),
            _ => None,
        })
    }

    /// Says what the call is that has just been made, if `array` is one of ndarray's.
    pub(in crate::lower) fn note_call_on(&mut self, array: &Val, call: ArrayCall) {
        if self.is_ndarray(array) {
            self.note_last_call(call);
        }
    }

    fn note_last_call(&mut self, call: ArrayCall) {
        let site = self.b.last().call().map(|call| call.site);
        let calls = &mut self.b.function.array_calls;
        calls.runtime.get_or_insert_with(|| self.source.runtime.clone());
        calls.by_site.extend(site.map(|site| (site, call)));
    }

    /// Looks at the call that has just been made, which is given a derivative.
    pub(in crate::lower) fn note_array_call(&mut self) {
        if !self.inference.has_dynamic_arrays() {
            return;
        }
        let op = self.b.last().clone();
        let Some(call) = op.call().filter(|_| op.regions.is_empty()) else { return };
        let operands: Option<Vec<_>> =
            call.arguments.iter().map(|it| self.type_passed(&op, &it.pass)).collect();
        let Some(operands) = operands.filter(|operands| (1..=3).contains(&operands.len())) else { return };
        let result = self.ty(op.results[0]);
        match &call.callee {
            Callee::Operator(operator) => self.note_operator(*operator, &operands, result),
            Callee::Method(name, _) => self.note_method(&name.to_string(), &op, &operands, result),
            Callee::Associated { path, .. }
                if FROM_LISTS.contains(&&*crate::syntax::last_name(&path.path)) =>
            {
                let array = if let Kind::Result(array, _) = self.kind(result) { array } else { result };
                let item = operands.last().and_then(|&list| self.b.function.types.element(list));
                if let Some((element, item)) = self.ndarray_element(array).zip(item)
                    && self.types().is_float(item)
                {
                    self.types().unify(element, item);
                }
            }
            _ => {}
        }
    }

    fn type_passed(&self, op: &Op, pass: &Pass) -> Option<Ty> {
        match *pass {
            Pass::Value(at) => Some(self.ty(op.args[at])),
            Pass::Borrow(at, _) => Some(op.places[at].ty),
            _ => None,
        }
    }

    /// Notes a call whose `operands` are arrays and numbers of one float, as far as they are either.
    fn note_own(&mut self, operands: &[Ty]) {
        let Some(element) = operands.iter().find_map(|&ty| self.ndarray_element(ty)) else { return };
        // An array of complex numbers takes real operands too.
        if self.types().is_unknown(element) && !self.may_be_real(element) {
            return;
        }
        let mut arrays = 0;
        for (at, &ty) in operands.iter().enumerate() {
            let own = self.ndarray_element(ty).inspect(|_| arrays |= 1 << at).unwrap_or(ty);
            let may_be_float = self.types().is_float(own) || own != ty && self.types().is_unknown(own);
            if may_be_float && (self.types().is_float(element) || self.types().is_unknown(element)) {
                self.types().unify(element, own);
            }
        }
        self.note_last_call(ArrayCall::Own { arrays, element });
    }

    fn note_operator(&mut self, operator: Operator, operands: &[Ty], result: Ty) {
        self.note_own(operands);
        let types = &self.b.function.types;
        let rank = |&ty: &Ty| if types.is_scalar(ty) { Some(0) } else { self.inference.rank(types, ty) };
        let ranks: Option<Vec<_>> = operands.iter().map(rank).collect();
        if !matches!(operator, Operator::Assign(_)) && self.ndarray_element(result).is_some() {
            self.inference.note_rank(result, ranks.and_then(|ranks| ranks.into_iter().max()));
        }
    }

    fn note_method(&mut self, name: &str, op: &Op, operands: &[Ty], result: Ty) {
        let Some(element) = self.ndarray_element(operands[0]) else { return };
        if self.has_namesake(name, operands.len() - 1) {
            return;
        }
        let rank = |this: &Self, at: usize| this.inference.rank(&this.b.function.types, operands[at]);
        let is_pointwise = name == "pow2" || FloatFn::method(name).is_some() && dense::has(name, Use::Reads);
        // `None` for a number, or else the rank of an array.
        let given = match (name, operands) {
            ("insert_axis", [_, _]) => {
                let axis = op.args.first().and_then(|&axis| self.tokens_of(axis)).and_then(axis_number);
                if axis.is_some_and(|axis| axis > 0 && rank(self, 0).is_none_or(|rank| rank == axis)) {
                    self.note_last_call(ArrayCall::Column);
                }
                return;
            }
            ("assign" | "fill" | "scaled_add", _) => return self.note_own(operands),
            ("sum", [_]) => None,
            ("dot", &[_, other]) if self.ndarray_element(other).is_some() => {
                match [0, 1].map(|at| rank(self, at)) {
                    [Some(1), Some(1)] => None,
                    [Some(2), Some(other @ 1..)] | [Some(other @ 1..), Some(2)] => Some(Some(other)),
                    [Some(2), _] | [_, Some(2)] => Some(None),
                    _ => return,
                }
            }
            _ if is_pointwise => Some(rank(self, 0)),
            _ => return,
        };
        self.note_own(operands);
        let found = given.map_or(element, |_| self.infer().array(Some(element)));
        self.types().unify(result, found);
        self.inference.note_rank(result, given.flatten());
    }
}
