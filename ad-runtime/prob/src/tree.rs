//! The default trace.

use super::address::Address;
use super::trace::{Choice, Role, Trace};
use super::value::Value;
use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt;
use std::mem::take;
use std::sync::Arc;

/// A trace as a tree of calls, in the order of addresses. With the `serde` feature it can be stored.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// # use pullback::rand::{SeedableRng, rngs::StdRng};
/// # let mut rng = StdRng::seed_from_u64(1);
/// #[probabilistic]
/// fn noisy(y: f64) {
///     let x = sample!("x", Normal::new(0.0, 1.0));
///     observe!("y", Normal::new(x, 1.0), y);
/// }
///
/// let (mut trace, _) = noisy::generate(3.0, &Choices::new().with("x", 1.0), &mut rng)?;
/// noisy::gradients(3.0, &mut trace)?;
/// assert_eq!((trace.get("x")?, trace.gradient("x")?), (1.0, 1.0));
/// println!("{trace}");
/// # Ok::<(), ModelError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TreeTrace {
    pub(super) function: String,
    pub(super) arguments: Vec<Value>,
    pub(super) return_value: Value,
    pub(super) score: f64,
    pub(super) choices: BTreeMap<Address, Choice>,
    pub(super) calls: BTreeMap<Address, Arc<TreeTrace>>,
    pub(super) choice_gradients: BTreeMap<Address, Value>,
    pub(super) argument_gradients: BTreeMap<usize, Value>,
    pub(super) maker: Maker,
}

/// The model that made a trace, as long as nothing has changed the trace since. It is no part of its value.
#[derive(Clone, Copy, Default)]
pub(super) struct Maker(pub Option<TypeId>);

impl PartialEq for Maker {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Maker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("_")
    }
}

impl TreeTrace {
    /// The log joint density of the run.
    pub fn score(&self) -> f64 {
        self.score
    }

    /// The name of the model.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// The arguments of the model.
    pub fn arguments(&self) -> &[Value] {
        &self.arguments
    }

    /// The result of the model.
    pub fn return_value(&self) -> &Value {
        &self.return_value
    }

    /// Replaces what `target` holds with this run.
    pub(super) fn move_into(mut self, target: &mut dyn Trace) {
        if let Some(tree) = target.__as_tree_mut() {
            *tree = self;
            return;
        }
        target.clear();
        target.set_function(&self.function);
        target.set_arguments(take(&mut self.arguments));
        take(&mut self.choices)
            .into_iter()
            .for_each(|(address, choice)| target.insert_choice(address, choice));
        take(&mut self.calls)
            .into_iter()
            .for_each(|(address, call)| Arc::unwrap_or_clone(call).move_into(target.insert_call(address)));
        target.set_return_value(take(&mut self.return_value));
        target.set_score(self.score);
    }

    fn print(&self, f: &mut fmt::Formatter<'_>, indent: &str) -> fmt::Result {
        let arguments: Vec<_> = self.arguments.iter().map(Value::to_string).collect();
        let Self { function, return_value, score, .. } = self;
        writeln!(f, "{function}({}) = {return_value}  (score {score:.4})", arguments.join(", "))?;
        for (position, gradient) in &self.argument_gradients {
            writeln!(f, "{indent}gradient by argument {position}: {gradient}")?;
        }
        for (address, Choice { value, score, role }) in &self.choices {
            let gradient =
                self.choice_gradients.get(address).map(|gradient| format!(", gradient {gradient}"));
            let note = match role {
                Role::Sampled => format!("score {score:.4}{}", gradient.unwrap_or_default()),
                Role::Observed => format!("observed, score {score:.4}"),
                Role::Recorded => "recorded".into(),
            };
            writeln!(f, "{indent}{address} = {value}  ({note})")?;
        }
        self.calls.iter().try_for_each(|(address, call)| {
            write!(f, "{indent}{address}: ")?;
            call.print(f, &format!("{indent}  "))
        })
    }
}

/// A stored trace may be deeper than the stack of the thread that reads it.
impl Drop for TreeTrace {
    fn drop(&mut self) {
        let mut pending = Vec::from_iter(take(&mut self.calls).into_values());
        while let Some(call) = pending.pop() {
            if let Some(mut call) = Arc::into_inner(call) {
                pending.extend(take(&mut call.calls).into_values());
            }
        }
    }
}

impl fmt::Display for TreeTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print(f, "  ")
    }
}

/// A call that no other trace shares, and that no later run will take for the model's own.
fn changeable(call: &mut Arc<TreeTrace>) -> &mut TreeTrace {
    let call = Arc::make_mut(call);
    call.maker = Maker(None);
    call
}

impl Trace for TreeTrace {
    fn new() -> Self {
        Self::default()
    }

    fn clear(&mut self) {
        *self = Self::default();
    }

    fn choice_addresses(&self) -> Vec<Address> {
        self.choices.keys().cloned().collect()
    }

    fn choice(&self, address: &Address) -> Option<Choice> {
        self.choices.get(address).cloned()
    }

    fn insert_choice(&mut self, address: Address, choice: Choice) {
        self.choices.insert(address, choice);
    }

    fn call_addresses(&self) -> Vec<Address> {
        self.calls.keys().cloned().collect()
    }

    fn call(&self, address: &Address) -> Option<&dyn Trace> {
        Some(&**self.calls.get(address)?)
    }

    fn call_mut(&mut self, address: &Address) -> Option<&mut dyn Trace> {
        Some(changeable(self.calls.get_mut(address)?))
    }

    fn insert_call(&mut self, address: Address) -> &mut dyn Trace {
        let call = changeable(self.calls.entry(address).or_default());
        call.clear();
        call
    }

    fn score(&self) -> f64 {
        self.score
    }

    fn set_score(&mut self, score: f64) {
        self.score = score;
    }

    fn set_function(&mut self, name: &str) {
        self.function = name.into();
    }

    fn set_arguments(&mut self, arguments: Vec<Value>) {
        self.arguments = arguments;
    }

    fn set_return_value(&mut self, value: Value) {
        self.return_value = value;
    }

    fn choice_gradient(&self, address: &Address) -> Option<Value> {
        self.choice_gradients.get(address).cloned()
    }

    fn set_choice_gradient(&mut self, address: &Address, gradient: Option<Value>) {
        match gradient {
            Some(gradient) => self.choice_gradients.insert(address.clone(), gradient),
            None => self.choice_gradients.remove(address),
        };
    }

    fn argument_gradient(&self, position: usize) -> Option<Value> {
        self.argument_gradients.get(&position).cloned()
    }

    fn set_argument_gradient(&mut self, position: usize, gradient: Value) {
        self.argument_gradients.insert(position, gradient);
    }

    fn __as_tree(&self) -> Option<&TreeTrace> {
        Some(self)
    }

    fn __as_tree_mut(&mut self) -> Option<&mut TreeTrace> {
        Some(self)
    }
}
