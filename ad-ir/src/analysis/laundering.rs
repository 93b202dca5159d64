//! Refuses a float that is made again from the bits or the text of a differentiated one.
//!
//! Code without a derivative may turn a differentiated value into an integer, and a print into text. Both
//! count as constants. In `f64::from_bits(magnitude_bits(x))` the float comes back, and its derivative does
//! not.

use crate::hash::{HashMap, HashSet};
use crate::ir::{Callee, Function, Op, OpKind, Origin, Prim};
use crate::names::DECODERS;
use crate::syntax::{last_name, mentions};

const FORMATTERS: [&str; 3] = ["format", "write", "writeln"];

/// Needs the types that `elaborate` finds, and state that is still in variables.
pub fn refuse_laundering(function: &Function) -> syn::Result<()> {
    let mut ops = Vec::new();
    function.body.walk(&mut |op| ops.extend((!stops_gradient(op)).then_some(op)));
    let flow = Flow { function, ops };
    if let Some(op) = flow.float_from_bits() {
        let advice = "these bits come from a call that is given a differentiated value, whose derivative \
                      they have lost; pass that call `stop_gradient(..)` if this is meant, or give the whole \
                      computation a custom rule";
        return Err(syn::Error::new(op.span, advice));
    }
    if let Some(op) = flow.float_from_text() {
        let advice = "this float is made of text in which a differentiated value has lost its derivative; \
                      format `stop_gradient(..)` if that is meant";
        return Err(syn::Error::new(op.span, advice));
    }
    Ok(())
}

struct Flow<'a> {
    function: &'a Function,
    ops: Vec<&'a Op>,
}

impl Flow<'_> {
    fn float_from_bits(&self) -> Option<&Op> {
        let function = self.function;
        self.ops.iter().find(|op| decodes(op))?;
        // What arithmetic makes of a float, by a cast or a comparison, is not its bits.
        let keeps_bits = |op: &Op| match op.kind {
            OpKind::Prim(Prim::Coerce) => true,
            OpKind::Prim(_) => !function.types.is_float(function.ty(op.args[0])),
            _ => true,
        };
        let encoders = self.ops.iter().filter(|op| is_foreign(op) && self.sees_derivatives(op));
        let bits = self.spread(encoders.flat_map(|op| outputs(function, op)).collect(), keeps_bits);
        self.ops.iter().copied().find(|op| decodes(op) && reads(op, &bits))
    }

    fn float_from_text(&self) -> Option<&Op> {
        let function = self.function;
        let formatters = self.ops.iter().filter(|op| formats(op) && self.sees_derivatives(op));
        let formatted: Vec<_> = formatters.flat_map(|op| outputs(function, op)).collect();
        formatted.first()?;
        let keeps_text =
            |op: &Op| !self.sees_derivatives(op) && !op.results.iter().any(|&it| function.is_scalar(it));
        let text = self.spread(formatted, keeps_text);
        // What a call changes with the text, as it does a log, is taken to be text still.
        let is_parser = |op: &Op| is_foreign(op) && !formats(op) && reads(op, &text);
        let parsed = self.ops.iter().filter(|op| is_parser(op)).flat_map(|op| &op.results);
        let parsed = self.spread(parsed.copied().map(Origin::Value).collect(), keeps_text);
        self.ops.iter().copied().find(|op| {
            let gives_float = op.results.iter().any(|&result| function.types.is_float(function.ty(result)));
            match &op.kind {
                OpKind::Load(_) | OpKind::Prim(Prim::Coerce) => gives_float && reads(op, &parsed),
                OpKind::Call(call) if matches!(call.callee, Callee::Operator(_)) => {
                    self.sees_derivatives(op) && reads(op, &parsed)
                }
                _ => gives_float && is_parser(op),
            }
        })
    }

    fn sees_derivatives(&self, op: &Op) -> bool {
        inputs(op).any(|input| is_tainted(self.function, input))
    }

    /// What the holders that are `pending` reach, by way of the operations that they `pass`.
    fn spread(&self, mut pending: Vec<Origin>, passes: impl Fn(&Op) -> bool) -> HashSet<Origin> {
        let mut edges = HashMap::<Origin, Vec<Origin>>::default();
        for op in self.ops.iter().filter(|op| passes(op)) {
            let outputs = outputs(self.function, op);
            inputs(op).for_each(|input| edges.entry(input).or_default().extend(&outputs));
        }
        let mut reached = HashSet::default();
        while let Some(holder) = pending.pop() {
            if reached.insert(holder) {
                pending.extend(edges.get(&holder).into_iter().flatten());
            }
        }
        reached
    }
}

fn is_foreign(op: &Op) -> bool {
    matches!(op.kind, OpKind::Call(_) | OpKind::Opaque(_))
}

fn reads(op: &Op, holders: &HashSet<Origin>) -> bool {
    inputs(op).any(|input| holders.contains(&input))
}

fn is_tainted(function: &Function, holder: Origin) -> bool {
    let (tainted, ty) = match holder {
        Origin::Value(value) => (function.values[value].tainted, function.ty(value)),
        Origin::Var(var) => (function.vars[var].tainted, function.vars[var].ty),
    };
    tainted && function.types.may_hold_floats(ty)
}

fn inputs(op: &Op) -> impl Iterator<Item = Origin> {
    let places = op.places.iter().map(|place| Origin::Var(place.root));
    op.args.iter().copied().map(Origin::Value).chain(places)
}

fn outputs(function: &Function, op: &Op) -> Vec<Origin> {
    let changed = op.written(function).filter(|_| !matches!(op.kind, OpKind::Load(_) | OpKind::Unpack(..)));
    let changed = changed.map(|place| Origin::Var(place.root));
    op.results.iter().copied().map(Origin::Value).chain(changed).collect()
}

fn decodes(op: &Op) -> bool {
    let is_decoder = |name: &syn::Ident| DECODERS.iter().any(|decoder| name == decoder);
    match &op.kind {
        OpKind::Opaque(opaque) => mentions(&opaque.expr, is_decoder),
        OpKind::Call(call) => match &call.callee {
            Callee::Function(path) | Callee::Associated { path, .. } => mentions(path, is_decoder),
            _ => false,
        },
        _ => false,
    }
}

fn formats(op: &Op) -> bool {
    let OpKind::Opaque(opaque) = &op.kind else { return false };
    matches!(&opaque.expr, syn::Expr::Macro(call) if FORMATTERS.contains(&&*last_name(&call.mac.path)))
}

fn stops_gradient(op: &Op) -> bool {
    let OpKind::Opaque(opaque) = &op.kind else { return false };
    let syn::Expr::Call(call) = &opaque.expr else { return false };
    let is_of_name = call.args.iter().all(|arg| matches!(arg, syn::Expr::Path(_)));
    is_of_name && matches!(&*call.func, syn::Expr::Path(path) if last_name(&path.path) == "stop_gradient")
}
