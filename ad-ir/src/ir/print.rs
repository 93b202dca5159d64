//! The text form, for tests and for debugging. Values are numbered in the order they appear.

use super::{Callee, Const, Function, Label, Loop, Op, OpKind, Operator, Place, Prim, Region, Step, Value};
use crate::hash::HashMap;
use crate::syntax::last_name;
use quote::ToTokens;
use std::fmt::{self, Display, Formatter};

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let mut printer =
            Printer { function: self, names: HashMap::default(), count: 0, text: String::new() };
        printer.region(&self.body, 0, "return");
        out.write_str(&printer.text)
    }
}

struct Printer<'a> {
    function: &'a Function,
    names: HashMap<Value, String>,
    count: usize,
    text: String,
}

impl Printer<'_> {
    fn line(&mut self, depth: usize, line: &str) {
        self.text += &format!("{}{}\n", "  ".repeat(depth), line.trim_end());
    }

    fn value(&mut self, value: Value) -> String {
        let count = &mut self.count;
        let fresh = || {
            *count += 1;
            format!("%{count}")
        };
        self.names.entry(value).or_insert_with(fresh).clone()
    }

    fn values(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    fn place(&mut self, place: &Place) -> String {
        let mut text = self.function.vars[place.root].name.to_string();
        for step in &place.path {
            text += &match step {
                Step::Field(member) => format!(".{}", member.to_token_stream()),
                Step::Variant(path, member) => {
                    format!(".{}.{}", last_name(path), member.to_token_stream())
                }
                Step::Payload => ".payload".into(),
                Step::Index(index, _) | Step::Located(index, ..) => format!("[{}]", self.value(*index)),
                Step::Range(start, len) => format!("[{}; {}]", self.value(*start), self.value(*len)),
                Step::Deref => ".*".into(),
                Step::Run(_) | Step::Elements(_) => "[..]".into(),
                Step::Axis(_, at) => format!(".axis({at})"),
            };
        }
        text
    }

    fn region(&mut self, region: &Region, depth: usize, terminator: &str) {
        for op in &region.ops {
            self.op(op, depth);
        }
        if !region.yields.is_empty() {
            let yields = self.values(&region.yields);
            self.line(depth, &format!("{terminator} {yields}"));
        }
    }

    fn op(&mut self, op: &Op, depth: usize) {
        if let OpKind::Const(constant) = &op.kind {
            let text = match constant {
                Const::Number(digits) | Const::Real(digits) => digits.to_string(),
                Const::Bool(holds) => holds.to_string(),
                other => format!("{other:?}").to_lowercase(),
            };
            self.names.insert(op.results[0], text);
            return;
        }
        let mut line = self.values(&op.results);
        if !line.is_empty() {
            line += " = ";
        }
        let mut operands: Vec<_> = op.places.iter().map(|place| self.place(place)).collect();
        operands.extend(op.args.iter().map(|&arg| self.value(arg)));
        line += format!("{} {}", mnemonic(&op.kind), operands.join(", ")).trim_end();
        for region in &op.regions {
            let params = self.values(&region.params);
            let params = if params.is_empty() { params } else { format!("|{params}|") };
            self.line(depth, &format!("{line} {{ {params}"));
            self.region(region, depth + 1, "yield");
            line = "} else".into();
        }
        self.line(depth, if op.regions.is_empty() { &line } else { "}" });
    }
}

/// A word or two that names the operation.
pub(crate) fn mnemonic(kind: &OpKind) -> String {
    let word =
        |debug: String| debug.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default().to_lowercase();
    match kind {
        OpKind::Prim(Prim::Binary(op) | Prim::Wrapping(op)) => op.name().into(),
        OpKind::Prim(Prim::Float(function)) => function.name().into(),
        OpKind::Prim(Prim::Int(function)) => function.name().into(),
        OpKind::Prim(Prim::Test(predicate)) => predicate.name().into(),
        OpKind::Prim(prim) => word(format!("{prim:?}")),
        OpKind::Opaque(opaque) => format!("opaque `{}`", opaque.expr.to_token_stream()),
        OpKind::Call(call) => {
            let name = match &call.callee {
                Callee::Function(path) | Callee::Associated { path, .. } => last_name(&path.path),
                Callee::Method(name, _) | Callee::Callback(name) => name.to_string(),
                Callee::Operator(Operator::Binary(op)) => op.symbol().into(),
                Callee::Operator(Operator::Assign(op)) => format!("{}=", op.symbol()),
                Callee::Operator(Operator::Neg) => "-".into(),
                Callee::Conversion(way, _) => format!("{way:?}"),
                Callee::Stored => "stored".into(),
                Callee::Exchange => "exchange".into(),
                Callee::Dense(rule, _) => rule.to_string(),
            };
            format!("{} `{name}`", word(format!("{:?}", call.phase)).replace("plain", "call"))
        }
        OpKind::Construct(constructor) => word(format!("{constructor:?}")),
        OpKind::Query(query) => word(format!("{query:?}")),
        OpKind::Reshape(reshape) => word(format!("{reshape:?}")),
        OpKind::Tape(tape) => word(format!("{tape:?}")),
        OpKind::Loop(Loop { reversed: true, .. }) => "reversed loop".into(),
        OpKind::Block(Label(label)) => format!("block '{label}"),
        OpKind::Exit(Label(label)) => format!("exit '{label}"),
        other => word(format!("{other:?}")),
    }
}
