//! One call of the function under test, seen as flat lists of floats.

use super::Call;
use crate::tangent::{Differentiable, Leaf, Tangential};
use std::any::Any;
use std::ops::Range;

/// The one non-zero float of a tangent or a seed. It is not 1, so that a rule which ignores its
/// seed is caught, and a power of two, so that dividing by it is exact.
pub(super) const WEIGHT: f64 = -0.5;

/// What a call is to find out. Positions are in the flat inputs or outputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Probe {
    Plain,

    /// Forward mode, along one input.
    Tangent(usize),
    /// Reverse mode, from one output.
    Seed(usize),
    /// Second order, along one input.
    Curvature(usize),
}

/// How a call departs from the usual one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Twist {
    None,
    /// One input is moved to `x`.
    Moved {
        at: usize,
        x: f64,
    },
    /// The probe is the second direction of a batch, whose first is zero.
    Batched,
}

/// A differentiable value, or a slice of them.
pub trait Floats {
    type Shadow: Tangential;
    fn zero_shadow(&self) -> Self::Shadow;
    fn append_to(&self, leaves: &mut Vec<Leaf>);
    fn map_floats(&mut self, map: &mut impl FnMut(f64) -> f64);
}

impl<T: Differentiable> Floats for T {
    type Shadow = T::Tangent;
    fn zero_shadow(&self) -> Self::Shadow {
        self.zero_tangent()
    }
    fn append_to(&self, leaves: &mut Vec<Leaf>) {
        self.__each_float(&mut |leaf| leaves.push(leaf));
    }
    fn map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.__map_floats(map);
    }
}

impl<T: Differentiable> Floats for [T] {
    type Shadow = Vec<T::Tangent>;
    fn zero_shadow(&self) -> Self::Shadow {
        self.iter().map(T::zero_tangent).collect()
    }
    fn append_to(&self, leaves: &mut Vec<Leaf>) {
        self.iter().for_each(|item| item.append_to(leaves));
    }
    fn map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.iter_mut().for_each(|item| item.__map_floats(map));
    }
}

/// Whose floats some are.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Holder {
    Result,
    Parameter(&'static str),
}

/// The floats of several values, end to end.
#[derive(Default)]
pub(super) struct Flat {
    pub leaves: Vec<Leaf>,
    holders: Vec<(Holder, Range<usize>)>,
}

impl Flat {
    fn push(&mut self, holder: Holder, value: &(impl Floats + ?Sized)) -> Range<usize> {
        let start = self.leaves.len();
        value.append_to(&mut self.leaves);
        self.holders.push((holder, start..self.leaves.len()));
        start..self.leaves.len()
    }

    fn range_of(&self, holder: Holder) -> Range<usize> {
        self.holders.iter().find(|(other, _)| *other == holder).map_or(0..0, |(_, range)| range.clone())
    }

    fn holder_of(&self, at: usize) -> (Holder, Range<usize>) {
        let holder = self.holders.iter().find(|(_, range)| range.contains(&at));
        holder.expect("every float has a holder").clone()
    }

    pub fn has_shape_of(&self, other: &Self) -> bool {
        self.holders == other.holders
    }

    pub fn describe(&self, at: usize) -> String {
        match self.holder_of(at) {
            (Holder::Result, range) if range.len() == 1 => "the result".into(),
            (Holder::Result, range) => format!("the result at index {}", at - range.start),
            (Holder::Parameter(name), range) => format!("`{name}` at index {}", at - range.start),
        }
    }
}

/// Directs one call, and keeps what came of it.
pub struct Trial<'a> {
    probe: Probe,
    twist: Twist,
    /// A derivative that is not zero along the direction of a batch that is.
    pub(super) stray: Option<f64>,
    /// The first call, which gives the shapes for all later ones.
    plain: Option<&'a Trial<'a>>,
    pub(super) inputs: Flat,
    pub(super) outputs: Flat,
    /// One for each output in forward mode, and for each input in reverse mode.
    pub(super) derivatives: Vec<f64>,
    /// A zero tangent of the result, whose type only generated code knows.
    zero_seed: Option<Box<dyn Any>>,
}

impl<'a> Trial<'a> {
    pub(super) fn run(probe: Probe, twist: Twist, plain: Option<&'a Self>, call: &mut Call<'_>) -> Self {
        let inputs = Flat::default();
        let outputs = Flat::default();
        let mut trial = Self {
            probe,
            twist,
            stray: None,
            plain,
            inputs,
            outputs,
            derivatives: Vec::new(),
            zero_seed: None,
        };
        trial.derivatives = vec![0.0; trial.derivative_layout().leaves.len()];
        call(&mut trial);
        trial
    }

    pub fn is_forward(&self) -> bool {
        matches!(self.probe, Probe::Tangent(_))
    }

    pub fn is_reverse(&self) -> bool {
        matches!(self.probe, Probe::Seed(_))
    }

    pub fn is_second(&self) -> bool {
        matches!(self.probe, Probe::Curvature(_))
    }

    pub fn is_batched(&self) -> bool {
        self.twist == Twist::Batched
    }

    /// Takes note of derivatives along the zero direction.
    pub fn still(&mut self, shadow: &impl Floats) {
        let mut leaves = Vec::new();
        shadow.append_to(&mut leaves);
        self.stray = self.stray.or(leaves.iter().map(|leaf| leaf.value).find(|&slope| slope != 0.0));
    }

    /// Whether the input at this flat position is the initial content of an output.
    pub(super) fn is_output(&self, input: usize) -> bool {
        self.outputs.holders.iter().any(|(holder, _)| *holder == self.inputs.holder_of(input).0)
    }

    /// Takes note of a differentiated argument, and moves one of its floats if that is the probe.
    pub fn argument(&mut self, name: &'static str, value: &mut (impl Floats + ?Sized)) {
        let range = self.inputs.push(Holder::Parameter(name), value);
        if let Twist::Moved { at, x } = self.twist {
            set_float(value, range, at, x);
        }
    }

    pub fn tangent<T: Floats + ?Sized>(&self, name: &'static str, value: &T) -> T::Shadow {
        let mut tangent = value.zero_shadow();
        if let Probe::Tangent(at) | Probe::Curvature(at) = self.probe {
            set_float(&mut tangent, self.inputs.range_of(Holder::Parameter(name)), at, WEIGHT);
        }
        tangent
    }

    /// The seed of a `&mut` output.
    pub fn seed<T: Floats + ?Sized>(&self, name: &'static str, value: &T) -> T::Shadow {
        self.seeded(Holder::Parameter(name), value.zero_shadow())
    }

    pub fn zero_seed<S: Tangential>(&self) -> S {
        let zero = self.plain().zero_seed.as_ref().and_then(|zero| zero.downcast_ref::<S>());
        zero.expect("a seed is a tangent of the result").clone()
    }

    pub fn result_seed<S: Tangential>(&self) -> S {
        self.seeded(Holder::Result, self.zero_seed())
    }

    pub fn result(&mut self, result: &impl Floats) {
        self.outputs.push(Holder::Result, result);
        if self.plain.is_none() {
            self.zero_seed = Some(Box::new(result.zero_shadow()));
        }
    }

    /// Takes note of what the call left in a `&mut` parameter.
    pub fn output(&mut self, name: &'static str, value: &(impl Floats + ?Sized)) {
        self.outputs.push(Holder::Parameter(name), value);
    }

    pub fn result_tangent(&mut self, tangent: &impl Floats) {
        self.keep_derivative(Holder::Result, tangent);
    }

    /// Takes note of an output's tangent, or of an input's adjoint.
    pub fn derivative(&mut self, name: &'static str, shadow: &impl Floats) {
        self.keep_derivative(Holder::Parameter(name), shadow);
    }

    /// A shadow is passed in the shape that its parameter has before the call, so it has no room
    /// for the seed of an output that the function resizes.
    pub(super) fn can_seed(&self, output: usize) -> bool {
        let (holder, range) = self.outputs.holder_of(output);
        holder == Holder::Result || self.inputs.range_of(holder).len() == range.len()
    }

    fn plain(&self) -> &Self {
        self.plain.unwrap_or(self)
    }

    fn derivative_layout(&self) -> &Flat {
        if self.is_reverse() || self.is_second() { &self.plain().inputs } else { &self.plain().outputs }
    }

    fn seeded<S: Tangential>(&self, holder: Holder, mut seed: S) -> S {
        if let Probe::Seed(at) = self.probe {
            set_float(&mut seed, self.plain().outputs.range_of(holder), at, WEIGHT);
        }
        seed
    }

    fn keep_derivative(&mut self, holder: Holder, shadow: &impl Floats) {
        let range = self.derivative_layout().range_of(holder);
        let mut leaves = Vec::new();
        shadow.append_to(&mut leaves);
        for (derivative, leaf) in self.derivatives[range].iter_mut().zip(leaves) {
            *derivative = leaf.value;
        }
    }
}

/// Sets the float at the flat position `at`, if it is among `value`'s, which fill `range`.
fn set_float(value: &mut (impl Floats + ?Sized), mut range: Range<usize>, at: usize, to: f64) {
    if range.contains(&at) {
        value.map_floats(&mut |old| if range.next() == Some(at) { to } else { old });
    }
}
