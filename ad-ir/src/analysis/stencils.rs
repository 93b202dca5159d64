//! Finds the loads of neighbouring floats in an innermost loop. One copy of the run saves them all.

use super::{Polynomial, Polynomials};
use crate::hash::HashMap;
use crate::ir::{Binary, Function, OpKind, Place, Read, Region, RegionId, Value};

const WIDEST: i32 = 8;

#[derive(Clone)]
pub struct Stencil {
    pub sequence: Place,
    /// The lowest index in the first iteration.
    pub start: Polynomial,
    /// Each value that is loaded, and how far past the lowest it is.
    pub loads: Vec<(Value, usize)>,
}

/// A sequence, where the first load from it starts, and how far each load is from that one.
type Neighbours = (Place, Polynomial, Vec<(Value, i32)>);

/// The stencils of each loop, by its body.
pub fn stencils(function: &Function) -> HashMap<RegionId, Vec<Stencil>> {
    let mut found = HashMap::default();
    let polynomials = Polynomials::of(function);
    function.body.walk(&mut |op| {
        if op.runs_to_its_limit() && op.regions[0].ops.iter().all(|op| op.regions.is_empty()) {
            found.insert(op.regions[0].id, of_loop(function, &polynomials, &op.regions[0]));
        }
    });
    found
}

fn of_loop(function: &Function, polynomials: &Polynomials, body: &Region) -> Vec<Stencil> {
    let inner = body.definitions();
    let counter = body.params[0];
    let mut groups: Vec<Neighbours> = Vec::new();
    for op in body.ops.iter().filter(|op| matches!(op.kind, OpKind::Load(Read::Move))) {
        let Some((sequence, index)) = op.places[0].float_at(function) else { continue };
        let position = polynomials.inside(index, &inner);
        let start = position.part(|factors| factors != [counter]);
        let is_steady = position.step(counter) == Some(Polynomial::constant(1))
            && start.has_only(|value| !inner.contains(&value))
            && sequence.values().all(|value| !inner.contains(&value))
            && !function.vars[sequence.root].shadow
            && !body.any(&mut |op| op.written(function).any(|place| place.root == sequence.root));
        let near =
            groups.iter_mut().filter(|(known, ..)| known.is_same(&sequence)).find_map(|(_, first, loads)| {
                let offset =
                    start.apply(Binary::Sub, first)?.as_constant().filter(|offset| offset.abs() < WIDEST)?;
                Some((loads, offset))
            });
        match near {
            _ if !is_steady => {}
            Some((loads, offset)) => loads.push((op.results[0], offset)),
            None => groups.push((sequence, start, vec![(op.results[0], 0)])),
        }
    }
    let stencil = |(sequence, first, loads): Neighbours| {
        let lowest = loads.iter().map(|&(_, offset)| offset).min().filter(|_| loads.len() > 1)?;
        let loads =
            loads.into_iter().map(|(value, offset)| (value, offset.abs_diff(lowest) as usize)).collect();
        Some(Stencil { sequence, start: first.apply(Binary::Add, &Polynomial::constant(lowest))?, loads })
    };
    groups.into_iter().filter_map(stencil).collect()
}
