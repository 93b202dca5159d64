//! Trait objects, stored closures and maps at entry points, in every mode.

use crate::{panic_message, with_tape_bytes};
use pullback::{Differentiable, Flatten, autodiff};
use std::collections::{BTreeMap, HashMap};

#[autodiff(reverse, forward, hessian)]
trait Term {
    fn at(&self, t: f64) -> f64;
}

#[derive(Differentiable)]
struct Square {
    weight: f64,
}

#[autodiff(reverse, forward, hessian)]
impl Term for Square {
    fn at(&self, t: f64) -> f64 {
        self.weight * t * t
    }
}

struct Unannotated;

impl Term for Unannotated {
    fn at(&self, t: f64) -> f64 {
        t
    }
}

#[autodiff]
fn evaluate(term: &dyn Term, t: f64) -> f64 {
    term.at(t)
}

#[autodiff]
fn total(terms: &[Box<dyn Term>], t: f64) -> f64 {
    terms.iter().map(|term| term.at(t)).sum()
}

/// `x[0] * x[1]^2 + x[0] * x[1]`
#[autodiff(reverse, forward, hessian)]
fn through_all(x: &[f64]) -> f64 {
    let by_name = HashMap::from([("weight", x[0]), ("time", x[1])]);
    let weight = by_name["weight"];
    let term: Box<dyn Term> = Box::new(Square { weight });
    let lines: Vec<Box<dyn Fn(f64) -> f64>> = vec![Box::new(move |t| weight * t)];
    term.at(by_name["time"]) + lines[0](x[1])
}

#[test]
fn an_object_has_the_tangent_of_its_type() {
    let (of_term, of_t) = evaluate::grad(&Square { weight: 2.0 }, 3.0);
    assert_eq!((of_term.of::<Square>().unwrap().weight, of_t), (9.0, 12.0));
    assert!(of_term.of::<f64>().is_none());
    assert_eq!(evaluate::jvp(&Square { weight: 2.0 }, 3.0, &of_term, 1.0), (18.0, 93.0));

    let terms: [Box<dyn Term>; 2] = [Box::new(Square { weight: 2.0 }), Box::new(Square { weight: 5.0 })];
    let (of_terms, of_t) = total::grad(&terms, 3.0);
    assert_eq!((of_terms.to_flat(), of_t), (vec![9.0, 9.0], 42.0));
}

#[test]
fn batches_and_second_order_go_through() {
    let x = [2.0, 3.0];
    assert_eq!(through_all::jvp_batch(&x, [&[1.0, 0.0], &[0.0, 1.0]]), (24.0, [12.0, 14.0]));
    assert_eq!(through_all::vjp_batch(&x, [1.0, 2.0]).1, [[12.0, 14.0], [24.0, 28.0]]);
    assert_eq!(through_all::hvp(&x, &[0.0, 1.0]), [7.0, 4.0]);
}

#[test]
fn what_has_no_derivative_panics_by_name() {
    assert!(
        panic_message(|| evaluate::grad(&Unannotated, 1.0)).contains("Unannotated` through a trait object")
    );
    let wide = || through_all::jvp_batch(&[2.0, 3.0], [&[1.0, 0.0]; 5]);
    assert!(panic_message(wide).contains("these 5 directions"));

    #[autodiff]
    fn first(stages: &[Box<dyn Fn(f64) -> f64>], t: f64) -> f64 {
        stages[0](t)
    }
    let plain = || first::grad(&[Box::new(|t| t * t)], 1.0);
    assert!(panic_message(plain).contains("made outside differentiated code"));
}

#[autodiff]
fn settle(balances: &mut BTreeMap<String, f64>, rate: f64) {
    let closed = balances.remove("old").unwrap_or(0.0);
    balances.insert("new".to_string(), closed * rate);
    *balances.get_mut("kept").unwrap() *= rate;
}

#[test]
fn a_changed_map_has_a_tangent_with_its_new_keys() {
    let map =
        |entries: [(&str, f64); 2]| BTreeMap::from(entries.map(|(key, value)| (key.to_string(), value)));
    let mut balances = map([("old", 2.0), ("kept", 5.0)]);
    let mut tangent = map([("old", 1.0), ("kept", 0.0)]);
    settle::jvp(&mut balances, 3.0, 10.0, &mut tangent);
    assert_eq!(balances, map([("new", 6.0), ("kept", 15.0)]));
    assert_eq!(tangent, map([("new", 23.0), ("kept", 50.0)]));
}

#[autodiff]
fn lookups(map: &HashMap<usize, f64>) -> f64 {
    map[&1] * map[&2]
}

#[test]
fn a_lookup_costs_the_same_in_any_map() {
    let map = |len: usize| (0..len).map(|key| (key, key as f64)).collect::<HashMap<_, _>>();
    let (gradient, small) = with_tape_bytes(|| lookups::grad(&map(3)));
    assert_eq!(gradient, HashMap::from([(0, 0.0), (1, 2.0), (2, 1.0)]));
    assert_eq!(with_tape_bytes(|| lookups::grad(&map(3000))).1, small);
    assert!(panic_message(|| lookups::jvp(&map(3), &map(4))).contains("key"));
}

#[test]
fn a_checkpoint_restores_a_map() {
    #[autodiff]
    fn grow(rate: f64) -> f64 {
        let mut by_step = BTreeMap::from([(0, rate)]);
        #[checkpoint(2)]
        for step in 0..9 {
            let last = by_step.remove(&step).unwrap();
            by_step.insert(step + 1, last * rate);
        }
        by_step[&9]
    }
    assert_eq!(grow::grad(2.0), 10.0 * 512.0);
}

#[test]
fn a_checkpoint_calls_an_object_again() {
    #[autodiff]
    fn iterate(term: &dyn Term, mut t: f64) -> f64 {
        #[checkpoint(2)]
        for _ in 0..4 {
            t = term.at(t);
        }
        t
    }
    let (of_term, of_t) = iterate::grad(&Square { weight: 1.0 }, 1.0);
    assert_eq!((of_term.to_flat(), of_t), (vec![15.0], 16.0));
}
