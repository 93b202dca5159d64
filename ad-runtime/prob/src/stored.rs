//! The stored form of a [`TreeTrace`]. Every later release has to read every version written here.
//!
//! Calls are a flat list, since parsers limit nesting and models recurse. Numbers are decimal strings,
//! since JSON has no infinity, and parsers may round floats or narrow integers.

use super::address::{Address, Key};
use super::trace::{Choice, Role};
use super::tree::TreeTrace;
use super::value::Value;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt::{Debug, Display};
use std::str::FromStr;

const VERSION: u32 = 1;
/// Printing, comparing and cloning a trace recurse.
const DEEPEST_CALL: usize = 10_000;

#[derive(Serialize, Deserialize)]
#[serde(rename = "TreeTrace")]
struct Stored {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    /// The model first, and each call after its caller.
    calls: Vec<Call>,
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(D::Error::custom(format_args!(
            "this trace has format version {other}, and this release of pullback reads version {VERSION}"
        ))),
    }
}

#[derive(Serialize, Deserialize)]
struct Call {
    caller: Option<usize>,
    address: Vec<Step>,
    function: String,
    arguments: Vec<Datum>,
    result: Datum,
    score: Exact<f64>,
    choices: Vec<Entry>,
    choice_gradients: Vec<(Vec<Step>, Datum)>,
    argument_gradients: Vec<(usize, Datum)>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    address: Vec<Step>,
    #[serde(with = "StoredRole")]
    role: Role,
    value: Datum,
    score: Exact<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Role", rename_all = "lowercase")]
enum StoredRole {
    Sampled,
    Observed,
    Recorded,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Step {
    Index(Exact<i128>),
    Name(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Datum {
    Unit,
    Bool(bool),
    Int(Exact<i128>),
    Real(Exact<f64>),
    Vector(Vec<Exact<f64>>),
    Text(String),
    List(Vec<Datum>),
    Opaque(String),
}

/// A number as the shortest text that parses back to it.
struct Exact<T>(T);

impl<T: Debug> Serialize for Exact<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!("{:?}", self.0))
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Exact<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map(Self).map_err(|error| D::Error::custom(format_args!("{text:?}: {error}")))
    }
}

fn steps(address: &Address) -> Vec<Step> {
    let step = |key: &Key| match key {
        Key::Index(index) => Step::Index(Exact(*index)),
        Key::Name(name) => Step::Name(name.to_string()),
    };
    address.0.iter().map(step).collect()
}

fn address(steps: Vec<Step>) -> Address {
    let key = |step| match step {
        Step::Index(Exact(index)) => Key::Index(index),
        Step::Name(name) => Key::Name(name.into()),
    };
    Address(steps.into_iter().map(key).collect())
}

fn datum(value: &Value) -> Datum {
    match value {
        Value::Unit => Datum::Unit,
        Value::Bool(holds) => Datum::Bool(*holds),
        Value::Int(integer) => Datum::Int(Exact(*integer)),
        Value::Real(real) => Datum::Real(Exact(*real)),
        Value::Vector(reals) => Datum::Vector(reals.iter().copied().map(Exact).collect()),
        Value::Text(text) => Datum::Text(text.clone()),
        Value::List(parts) => Datum::List(parts.iter().map(datum).collect()),
        Value::Opaque(name) => Datum::Opaque(name.clone()),
    }
}

fn value(datum: Datum) -> Value {
    match datum {
        Datum::Unit => Value::Unit,
        Datum::Bool(holds) => Value::Bool(holds),
        Datum::Int(Exact(integer)) => Value::Int(integer),
        Datum::Real(Exact(real)) => Value::Real(real),
        Datum::Vector(reals) => Value::Vector(reals.into_iter().map(|Exact(real)| real).collect()),
        Datum::Text(text) => Value::Text(text),
        Datum::List(parts) => Value::List(parts.into_iter().map(value).collect()),
        Datum::Opaque(name) => Value::Opaque(name),
    }
}

fn flatten(trace: &TreeTrace) -> Vec<Call> {
    let root = Address::default();
    let mut calls = Vec::new();
    let mut pending = vec![(trace, None, &root)];
    while let Some((trace, caller, at)) = pending.pop() {
        pending.extend(trace.calls.iter().rev().map(|(at, call)| (&**call, Some(calls.len()), at)));
        calls.push(call(trace, caller, at));
    }
    calls
}

fn check_depth(calls: &[Call]) -> Result<(), String> {
    let mut depths = Vec::new();
    for call in calls {
        match call.caller.and_then(|caller| depths.get(caller)) {
            Some(&DEEPEST_CALL) => {
                return Err(format!("a stored trace nests at most {DEEPEST_CALL} calls deep"));
            }
            above => depths.push(above.map_or(0, |depth| depth + 1)),
        }
    }
    Ok(())
}

fn call(trace: &TreeTrace, caller: Option<usize>, at: &Address) -> Call {
    let entry = |(at, choice): (&Address, &Choice)| Entry {
        address: steps(at),
        role: choice.role,
        value: datum(&choice.value),
        score: Exact(choice.score),
    };
    Call {
        caller,
        address: steps(at),
        function: trace.function.clone(),
        arguments: trace.arguments.iter().map(datum).collect(),
        result: datum(&trace.return_value),
        score: Exact(trace.score),
        choices: trace.choices.iter().map(entry).collect(),
        choice_gradients: trace
            .choice_gradients
            .iter()
            .map(|(at, slope)| (steps(at), datum(slope)))
            .collect(),
        argument_gradients: trace.argument_gradients.iter().map(|(&at, slope)| (at, datum(slope))).collect(),
    }
}

/// `None` unless the calls form one tree, with no address twice in a call.
fn assemble(calls: Vec<Call>) -> Option<TreeTrace> {
    let mut traces = Vec::new();
    for call in calls {
        let choice = |Entry { address: at, role, value: held, score }| {
            (address(at), Choice { value: value(held), score: score.0, role })
        };
        let count = call.choices.len();
        let trace = TreeTrace {
            function: call.function,
            arguments: call.arguments.into_iter().map(value).collect(),
            return_value: value(call.result),
            score: call.score.0,
            choices: call.choices.into_iter().map(choice).collect(),
            calls: Default::default(),
            maker: Default::default(),
            choice_gradients: call
                .choice_gradients
                .into_iter()
                .map(|(at, g)| (address(at), value(g)))
                .collect(),
            argument_gradients: call.argument_gradients.into_iter().map(|(at, g)| (at, value(g))).collect(),
        };
        (trace.choices.len() == count).then(|| traces.push((call.caller, address(call.address), trace)))?;
    }
    loop {
        let (caller, at, trace) = traces.pop()?;
        let Some(caller) = caller else { return traces.is_empty().then_some(trace) };
        if traces.get_mut(caller)?.2.calls.insert(at, trace.into()).is_some() {
            return None;
        }
    }
}

impl Serialize for TreeTrace {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let calls = flatten(self);
        check_depth(&calls).map_err(serde::ser::Error::custom)?;
        Stored { version: VERSION, calls }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for TreeTrace {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let calls = Stored::deserialize(deserializer)?.calls;
        check_depth(&calls).map_err(D::Error::custom)?;
        assemble(calls).ok_or_else(|| {
            D::Error::custom("this trace is damaged: its calls are no tree, or an address is repeated")
        })
    }
}
