//! The `Trace` trait through a second implementation, and `TreeTrace` printed and stored.

use crate::*;
use pullback::probabilistic;

#[probabilistic]
fn point(centre: f64, label: &str) -> f64 {
    let x = sample!("x", Normal::new(centre, 1.0));
    record!("label", label);
    x
}

#[probabilistic]
fn cloud(y: &[f64]) -> (usize, f64) {
    let count = sample!("count", Poisson::new(2.0));
    let shares = sample!("shares", Dirichlet::new(&[1.0, 2.0]));
    let mut sum = 0.0;
    for i in 0..count {
        sum += call!(("point", i), point(shares[0], "a \"b\""));
    }
    observe!("y", Normal::new(sum, 1.0), y[0]);
    (count, sum)
}

fn given() -> Choices {
    Choices::new().with("count", 1).with("shares", [0.25, 0.75]).with(("point", 0, "x"), 1.0)
}

fn example() -> TreeTrace {
    let (mut trace, _) = cloud::generate(&[3.0], &given(), &mut rng()).unwrap();
    cloud::gradients(&[3.0], &mut trace).unwrap();
    trace
}

/// A trace in lists, with its calls behind `dyn`.
#[derive(Default)]
struct Log {
    header: (String, Vec<Value>, Value),
    score: f64,
    choices: Vec<(Address, Choice, Option<Value>)>,
    calls: Vec<(Address, Box<dyn Trace>)>,
    slopes: Vec<(usize, Value)>,
}

impl Trace for Log {
    fn new() -> Self {
        Self::default()
    }
    fn clear(&mut self) {
        *self = Self::new();
    }
    fn choice_addresses(&self) -> Vec<Address> {
        self.choices.iter().map(|entry| entry.0.clone()).collect()
    }
    fn choice(&self, address: &Address) -> Option<Choice> {
        Some(self.choices.iter().find(|entry| entry.0 == *address)?.1.clone())
    }
    fn insert_choice(&mut self, address: Address, choice: Choice) {
        self.choices.push((address, choice, None));
    }
    fn call_addresses(&self) -> Vec<Address> {
        self.calls.iter().map(|entry| entry.0.clone()).collect()
    }
    fn call(&self, address: &Address) -> Option<&dyn Trace> {
        Some(&*self.calls.iter().find(|entry| entry.0 == *address)?.1)
    }
    fn call_mut(&mut self, address: &Address) -> Option<&mut dyn Trace> {
        Some(&mut *self.calls.iter_mut().find(|entry| entry.0 == *address)?.1)
    }
    fn insert_call(&mut self, address: Address) -> &mut dyn Trace {
        &mut *self.calls.push_mut((address, Box::new(Self::new()))).1
    }
    fn score(&self) -> f64 {
        self.score
    }
    fn set_score(&mut self, score: f64) {
        self.score = score;
    }
    fn set_function(&mut self, name: &str) {
        self.header.0 = name.into();
    }
    fn set_arguments(&mut self, arguments: Vec<Value>) {
        self.header.1 = arguments;
    }
    fn set_return_value(&mut self, value: Value) {
        self.header.2 = value;
    }
    fn choice_gradient(&self, address: &Address) -> Option<Value> {
        self.choices.iter().find(|entry| entry.0 == *address)?.2.clone()
    }
    fn set_choice_gradient(&mut self, address: &Address, gradient: Option<Value>) {
        self.choices.iter_mut().find(|entry| entry.0 == *address).unwrap().2 = gradient;
    }
    fn argument_gradient(&self, position: usize) -> Option<Value> {
        Some(self.slopes.iter().rfind(|entry| entry.0 == position)?.1.clone())
    }
    fn set_argument_gradient(&mut self, position: usize, gradient: Value) {
        self.slopes.push((position, gradient));
    }
}

#[test]
fn every_operation_works_on_another_trace_statically_and_through_dyn() {
    let (model, tree, mut log) = (cloud::bind(&[3.0]), example(), Log::new());
    assert_close(model.generate_into(&mut log, &given(), &mut rng()).unwrap(), tree.score());
    assert_eq!(log.header, ("cloud".into(), vec![[3.0].to_value()], (1, 1.0).to_value()));
    assert!(log.has_choice(&Address::new("y")) && log.has_call(&Address::new(("point", 0))));
    assert_eq!((log.choices(), log.score()), (given(), tree.score()));
    cloud::gradients(&[3.0], &mut log).unwrap();
    assert_eq!(log.gradient::<f64>(("point", 0, "x")).unwrap(), 1.25);
    assert_eq!(log.argument_gradient(0), tree.argument_gradient(0));

    let (mut other, more): (Box<dyn Trace>, _) = (Box::new(Log::new()), Choices::new().with("count", 3));
    let (expected, weight, discarded) = model.update(&tree, &more, &mut rng()).unwrap();
    assert_eq!(model.update_into(&mut *other, &log, &more, &mut rng()).unwrap(), (weight, discarded));
    assert_eq!(other.choices(), expected.choices());

    let points = Selection::new().with("point");
    let (expected, weight) = model.regenerate(&expected, &points, &mut rng()).unwrap();
    assert_eq!(model.regenerate_into(&mut log, &*other, &points, &mut rng()).unwrap(), weight);
    assert_eq!(log.choices(), expected.choices());

    model.simulate_into(&mut *other, &mut rng()).unwrap();
    assert_eq!(other.choices(), model.simulate(&mut rng()).unwrap().choices());
}

#[test]
fn gradients_can_be_limited_to_a_selection() {
    let mut trace = example();
    assert_eq!(trace.gradient::<Vec<f64>>("shares").unwrap(), [0.75, 1.0 / 0.75]);
    assert!(trace.gradient::<f64>("count").is_err());
    cloud::gradients_of(&[4.0], &mut trace, &Selection::new().with("point")).unwrap();
    assert_eq!(trace.gradient::<f64>(("point", 0, "x")).unwrap(), 2.25);
    assert!(trace.gradient::<Vec<f64>>("shares").is_err());
}

#[test]
fn a_tree_prints_as_its_calls() {
    let printed = r#"cloud([3.0]) = [1, 1.0]  (score -5.0205)
  gradient by argument 0: [-2.0]
  count = 1  (score -1.3069)
  shares = [0.25, 0.75]  (score 0.4055, gradient [0.75, 1.3333333333333333])
  y = 3.0  (observed, score -2.9189)
  point[0]: point(0.25, "a \"b\"") = 1.0  (score -1.2002)
    label = "a \"b\""  (recorded)
    x = 1.0  (score -1.2002, gradient 1.25)
"#;
    assert_eq!(example().to_string(), printed);
}

struct Unknown;

#[probabilistic(no_gradients)]
fn nested(depth: usize, _unknown: &Unknown) -> bool {
    record!(u64::MAX, (f64::INFINITY, -0.0, 5e-324, ()));
    observe!("never", Bernoulli::new(0.0), depth == 0);
    sample!("x", Cauchy::new(0.0, 1.0)) > 0.0 && depth == 0
        || depth > 0 && call!(-1, nested(depth - 1, &Unknown))
}

#[test]
fn a_stored_trace_comes_back_exactly() {
    let trace = nested::simulate(200, &Unknown, &mut rng()).unwrap();
    let back: TreeTrace = serde_json::from_str(&serde_json::to_string(&trace).unwrap()).unwrap();
    assert_eq!(back.score(), f64::NEG_INFINITY);
    assert_eq!(format!("{back:?}"), format!("{trace:?}"));
}

const VERSION_1: &str = include_str!("fixtures/trace-1.json");

#[test]
fn version_1_still_opens_and_others_are_named() {
    let stored: TreeTrace = serde_json::from_str(VERSION_1).unwrap();
    assert_eq!(stored.to_string(), example().to_string());
    assert_eq!(serde_json::to_string_pretty(&stored).unwrap(), VERSION_1.trim_end());

    let refusal =
        |from, to| serde_json::from_str::<TreeTrace>(&VERSION_1.replace(from, to)).unwrap_err().to_string();
    assert!(refusal(r#""version": 1"#, r#""version": 2"#).starts_with("this trace has format version 2"));
    assert!(refusal(r#""caller": 0"#, r#""caller": 1"#).starts_with("this trace is damaged"));
}

#[test]
fn a_stored_trace_nests_at_most_10_000_calls_deep() {
    let chain = |depth: usize| {
        let mut trace = TreeTrace::new();
        (0..depth).fold(&mut trace as &mut dyn Trace, |caller, _| caller.insert_call(Address::new("inner")));
        trace
    };
    let stored = serde_json::to_string(&chain(10_000)).unwrap();
    assert_eq!(serde_json::to_string(&serde_json::from_str::<TreeTrace>(&stored).unwrap()).unwrap(), stored);

    let last = &stored[stored.rfind("{\"caller\"").unwrap()..];
    let deeper = [stored.strip_suffix("]}").unwrap(), ",", &last.replace("9999", "10000")].concat();
    for error in
        [serde_json::from_str::<TreeTrace>(&deeper).err(), serde_json::to_string(&chain(10_001)).err()]
    {
        assert!(error.unwrap().to_string().contains("at most 10000 calls deep"));
    }
}
