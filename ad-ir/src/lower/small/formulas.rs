//! Lowers an operation by its formula in `pullback-geometry`.
//!
//! A formula that has the crate's bits takes the place of the call. Beside any other the call stays, and gives
//! the value, while the formula gives the derivative.

use super::graphs::Run;
use super::names;
use crate::ir::{
    Const, Constructor, Container, Kind, Mutability, OpKind, Prim, Small, SmallFamily, Storage, Ty, Value,
};
use crate::lower::arrays::operand;
use crate::lower::val::{Family, UNIT, Val};
use crate::lower::{Flow, Lowerer, position};
use proc_macro2::TokenStream;
use pullback_geometry::{Form, Graph, Node, Precision, Presence, Row, Step, Use, traced};
use quote::quote;
use syn::parse_quote;

/// A larger graph is left to the dense rule.
const MOST_STEPS: usize = 1500;

/// An operation as the user wrote it.
pub(super) struct Operation<'a> {
    pub rows: Vec<Row>,
    /// What a constructor makes, and otherwise one of the operands. It says what the floats are.
    pub shape: Small,
    pub operands: &'a [Val],
    /// The crate's own call, on these operands.
    pub call: &'a dyn Fn(&[TokenStream]) -> TokenStream,
}

/// Whether the operand at this position from the end can only be a float, whatever is known of its type.
fn takes_number(name: &str, made: Form, from_end: usize) -> bool {
    use SmallFamily::{Isometry, Quaternion, Rotation, Translation, UnitComplex, Vec};
    match name {
        "new" if matches!(made.family, Vec(_) | Translation | Quaternion) => true,
        "new" | "rotation" => {
            from_end == 0 && made.rows == 2 && matches!(made.family, Isometry(_) | Rotation | UnitComplex)
        }
        "splat" | "from_element" | "repeat" | "from_xyzw" | "from_euler_angles" | "from_angle"
        | "translation" => true,
        "from_euler" => from_end < 3,
        "from_axis_angle" | "lerp" | "slerp" | "scale" | "unscale" | "powf" | "extend" => from_end == 0,
        _ => name.starts_with("from_rotation_") && name.len() == "from_rotation_x".len(),
    }
}

/// The numbers in a graph, which may depend on the width of its floats.
fn constants(block: &pullback_geometry::Block) -> Vec<u64> {
    let of_step = |step: &Step| match step {
        Step::Define(_, Node::Constant(number)) => vec![number.to_bits()],
        Step::Define(..) => Vec::new(),
        Step::Branch { arms, .. } => arms.iter().flat_map(constants).collect(),
    };
    block.steps.iter().flat_map(of_step).collect()
}

impl Lowerer<'_> {
    pub(super) fn by_formula(&mut self, operation: &Operation) -> Flow<Option<Val>> {
        let Operation { shape, operands, .. } = *operation;
        let Some(forms) = self.forms(operation) else { return Ok(None) };
        let Some((row, graph)) = self.graph(operation, &forms) else { return Ok(None) };
        let forms = &forms[forms.len() - operands.len()..];
        let is_tainted = operands.iter().any(|it| self.is_tainted(it));
        if is_tainted {
            self.expect_feature(shape);
        }
        if row.usage == Use::Shares {
            return Ok(self
                .wrapped(&operands[0], graph.parts[0].family)?
                .map(|it| it.borrowed(Mutability::Shared)));
        }
        let mut floats = Vec::new();
        for (val, &form) in operands.iter().zip(forms) {
            floats.push(self.floats_in(val, form, shape)?);
        }
        let mut run = Run::new(&graph, shape.element, &floats.concat());
        // Constants of glam's need no feature, and so may be of a version that rounds otherwise.
        let is_exact =
            graph.is_exact && (is_tainted || !shape.family.is_of_glam() || graph.body.steps.is_empty());
        let yields = &graph.body.yields;
        let result = match (is_exact, graph.presence) {
            (true, Presence::If(test)) => {
                let holds = self.evaluate(&mut run, &[test])?[0];
                self.optional(holds, &mut |this| {
                    this.evaluate(&mut run, yields).map(|it| this.packed(&graph, shape, &it))
                })?
            }
            (true, _) => self.evaluate(&mut run, yields).map(|it| self.packed(&graph, shape, &it))?,
            (false, presence) => {
                let ty = self.type_of_parts(&graph, shape);
                let is_optional = presence != Presence::Always;
                let whole = if is_optional { self.types().add(Kind::Option(ty)) } else { ty };
                let plain = self.plain_call(operation, row, forms, &floats, whole)?;
                let mut informed = |this: &mut Self, plain| match is_tainted {
                    true => this.with_slopes(plain, &graph, shape, &mut run),
                    false => Ok(Val::Ssa(plain)),
                };
                match is_optional && is_tainted {
                    true => {
                        let holds = self.harmless(quote!(__0.is_some()), &[plain], Ty::BOOL)?;
                        self.optional(holds, &mut |this| {
                            this.harmless(quote!(__0.unwrap()), &[plain], ty)
                                .and_then(|it| informed(this, it))
                        })?
                    }
                    false => informed(self, plain)?,
                }
            }
        };
        if row.usage != Use::Writes {
            return Ok(Some(result));
        }
        let (target, _) = self.referent(operands[0].clone())?;
        self.assign(target, result).map(|()| Some(UNIT))
    }

    /// Those of the operands, after that of what a constructor makes.
    fn forms(&mut self, operation: &Operation) -> Option<Vec<Form>> {
        let Operation { shape, operands, .. } = *operation;
        let &Row { name, usage, .. } = operation.rows.first()?;
        let mut forms = Vec::from_iter((usage == Use::Makes).then(|| shape.form()));
        let mut elements = Vec::new();
        for (at, val) in operands.iter().enumerate() {
            let mut ty = self.type_as_value(val);
            while let Kind::Ref(target) = self.kind(ty) {
                ty = target;
            }
            let setting = self.setting_in(val);
            let types = &self.b.function.types;
            let (form, element) = match (types.small(ty), self.kind(ty)) {
                (Some(small), _) => (small.form(), small.element),
                (_, Kind::Float(_)) => (Form::NUMBER, ty),
                (_, Kind::Sequence(Container::Array, item)) if types.is_float(item) => {
                    (Form::column(SmallFamily::List, types.length(ty)?), item)
                }
                _ if let Some(setting) = setting => {
                    (Form::column(SmallFamily::Setting(setting), 1), shape.element)
                }
                (_, Kind::Unknown | Kind::Owned)
                    if val.is_data() && takes_number(name, shape.form(), operands.len() - 1 - at) =>
                {
                    (Form::NUMBER, shape.element)
                }
                _ => return None,
            };
            forms.push(form);
            elements.push(element);
        }
        elements.into_iter().for_each(|element| self.types().unify(shape.element, element));
        self.types().is_float(shape.element).then_some(forms)
    }

    /// The number that `val` is, or the position of the variant of `EulerRot`, if that has just been written.
    pub(super) fn setting_in(&mut self, val: &Val) -> Option<usize> {
        let &Val::Ssa(value) = val else { return None };
        if self.b.function.types.is_float(self.ty(value)) || self.small_of(val).is_some() {
            return None;
        }
        let op = self.b.current().ops.iter().rev().find(|op| op.results == [value])?.clone();
        match (&op.kind, self.kind(self.ty(value))) {
            (OpKind::Const(Const::Number(digits)), Kind::Int(_)) => digits.parse().ok(),
            (OpKind::Load(_), _)
                if let Storage::Global(path) = &self.b.function.vars[op.places[0].root].storage =>
            {
                names::euler_order(&syn::parse2(path.clone()).ok()?)
            }
            (OpKind::Opaque(opaque), _) if let syn::Expr::Path(path) = &opaque.expr => {
                names::euler_order(&path.path)
            }
            _ => None,
        }
    }

    fn graph(&mut self, operation: &Operation, forms: &[Form]) -> Option<(Row, Graph)> {
        let trace = |precision| traced(operation.rows.iter().copied(), forms, precision);
        let (row, graph) = match self.kind(operation.shape.element) {
            Kind::F32 => trace(Precision::Single)?,
            Kind::F64 => trace(Precision::Double)?,
            _ => {
                let (row, mut graph) = trace(Precision::Double)?;
                graph.is_exact &= constants(&graph.body) == constants(&trace(Precision::Single)?.1.body);
                (row, graph)
            }
        };
        let can_be_built = |form: &Form| match form.family {
            SmallFamily::Number | SmallFamily::List => true,
            SmallFamily::Matrix | SmallFamily::View => (1..=names::MOST_ELEMENTS).contains(&form.count()),
            _ => !form.fields().is_empty(),
        };
        (graph.len <= MOST_STEPS && graph.parts.iter().all(can_be_built)).then_some((row, graph))
    }

    /// Arithmetic would compile where the dense rule, which a debug build takes, does not.
    fn expect_feature(&mut self, shape: Small) {
        let ty = self.small_type(shape);
        let runtime = self.source.runtime;
        if let Some(spelled) = self.infer().spell(ty).filter(|_| self.source.signature.floats.is_empty()) {
            self.inference.claim(quote!(#runtime::dense::expect_operand(#runtime::key::<#spelled>());));
        }
    }

    /// The floats of an operand.
    fn floats_in(&mut self, val: &Val, form: Form, shape: Small) -> Flow<Vec<Value>> {
        match form.family {
            SmallFamily::Setting(_) => Ok(Vec::new()),
            SmallFamily::Number => Ok(vec![self.scalar(val.clone(), shape.element)?]),
            SmallFamily::List => {
                let list = self.temporary(val.clone())?;
                let (list, _) = self.referent(list)?;
                let item = |at| {
                    let index = self.b.usize(at);
                    self.element(list.clone(), index, false).and_then(|it| self.scalar(it, shape.element))
                };
                (0..form.rows).map(item).collect()
            }
            _ => self.elements_of(val, shape.with_form(form)),
        }
    }

    fn type_of_part(&mut self, form: Form, shape: Small) -> Ty {
        match form.family {
            SmallFamily::Number => shape.element,
            SmallFamily::List => self.types().array_of(shape.element, Some(form.count())),
            _ => self.small_type(shape.with_form(form)),
        }
    }

    fn type_of_parts(&mut self, graph: &Graph, shape: Small) -> Ty {
        let parts: Vec<_> = graph.parts.iter().map(|&form| self.type_of_part(form, shape)).collect();
        if let [only] = parts[..] { only } else { self.types().add(Kind::Tuple(parts)) }
    }

    fn made_part(&mut self, form: Form, shape: Small, floats: &[Value]) -> Value {
        match form.family {
            SmallFamily::Number => floats[0],
            SmallFamily::List => {
                let ty = self.type_of_part(form, shape);
                self.construct_as(Constructor::Array, floats, ty)
            }
            _ => self.built(shape.with_form(form), floats.into()),
        }
    }

    /// The result of a graph, of its floats.
    fn packed(&mut self, graph: &Graph, shape: Small, mut floats: &[Value]) -> Val {
        let part = |form: &Form| {
            Val::Ssa(self.made_part(*form, shape, floats.split_off(..form.count()).expect("it yields them")))
        };
        let mut parts: Vec<_> = graph.parts.iter().map(part).collect();
        if parts.len() == 1 { parts.remove(0) } else { Val::Tuple(parts) }
    }

    fn optional(&mut self, holds: Value, payload: &mut dyn FnMut(&mut Self) -> Flow<Val>) -> Flow<Val> {
        self.branch(Val::Ssa(holds), &mut |this, holds| {
            Ok(Val::variant(Family::Option, holds, if holds { payload(this)? } else { UNIT }))
        })
    }

    /// `code`, which has no effect but that it may panic, as a constant.
    fn harmless(&mut self, code: TokenStream, operands: &[Value], ty: Ty) -> Flow<Value> {
        let runtime = self.source.runtime;
        let names: Vec<_> = (0..operands.len()).map(|at| operand(at).to_string()).collect();
        let given: Vec<_> = names.iter().zip(operands).map(|(name, &it)| (&**name, Val::Ssa(it))).collect();
        let value = self.native(parse_quote!(#runtime::stop_gradient(#code)), &given, ty)?;
        self.b.last().traps = true;
        Ok(value)
    }

    /// The crate's own result. It is given copies, so that no variable has to stay whole for it.
    fn plain_call(
        &mut self,
        operation: &Operation,
        row: Row,
        forms: &[Form],
        floats: &[Vec<Value>],
        ty: Ty,
    ) -> Flow<Value> {
        let mut copies = Vec::new();
        let mut passed = Vec::new();
        for (at, (val, &form)) in operation.operands.iter().zip(forms).enumerate() {
            copies.push(match form.family {
                SmallFamily::Setting(_) => self.materialize(val.clone())?,
                _ => self.made_part(form, operation.shape, &floats[at]),
            });
            let name = operand(at);
            let written = self.type_as_value(val);
            passed.push(if let Kind::Ref(_) = self.kind(written) { quote!(&#name) } else { quote!(#name) });
        }
        if row.usage != Use::Writes {
            return self.harmless((operation.call)(&passed), &copies, ty);
        }
        passed[0] = quote!(__changed);
        let call = (operation.call)(&passed);
        self.harmless(quote!({ let mut __changed = __0; #call; __changed }), &copies, ty)
    }

    /// `plain`, with the derivative of the graph.
    fn with_slopes(&mut self, plain: Value, graph: &Graph, shape: Small, run: &mut Run) -> Flow<Val> {
        let whole = self.temporary(Val::Ssa(plain))?;
        let mut values = Vec::new();
        for (at, &form) in graph.parts.iter().enumerate() {
            let part = if graph.parts.len() == 1 {
                whole.clone()
            } else {
                self.field(whole.clone(), &position(at))?
            };
            values.extend(self.floats_in(&part, form, shape)?);
        }
        run.given = Some(values[0]);
        let carriers = self.evaluate(run, &graph.body.yields)?;
        for (value, carrier) in values.iter_mut().zip(carriers) {
            *value = self.b.prim(Prim::Alike, &[*value, carrier], shape.element);
        }
        Ok(self.packed(graph, shape, &values))
    }
}
