//! `#[derive(Differentiable)]` on every shape of type.

#![forbid(unsafe_code)]
#![deny(warnings)]
#![allow(dead_code, reason = "some variants are here only to shape their tangents")]

use num_traits::Float;
use pullback::__runtime::{Flag, One, Shadow, ShadowOf, Zero, gathered, into_shadow, name, part, part_mut};
use pullback::{Differentiable, Tangent};
use std::marker::PhantomData;

type Meters = f64;
type Count = usize;

/// Neither `Differentiable` nor `Clone`.
struct Handle;

#[derive(Clone, Copy, Differentiable)]
struct Point {
    x: Meters,
    r#type: f32,
}

#[derive(Differentiable)]
struct Unit;

#[derive(Differentiable)]
struct Logged(Vec<f64>, #[autodiff(skip)] Handle, Count);

#[derive(Clone, Differentiable)]
enum Network {
    Parallel(Box<Network>, Box<Self>),
    Resistor { ohms: f64 },
    Series(Vec<Network>),
    Open,
}

#[derive(Differentiable)]
struct Samples<'a, T, const N: usize>
where
    T: Copy,
{
    borrowed: &'a [T],
    owned: [(T, f64); N],
    label: &'a str,
}

fn is_inert<T: Differentiable>() -> bool {
    <<ShadowOf<T, One> as Shadow>::Inert as Flag>::HOLDS
}

#[test]
fn a_tangent_has_the_same_fields() {
    let tangent = Point { x: 1.0, r#type: 2.0 }.zero_tangent();
    let copy = tangent;
    assert_eq!(tangent, PointTangent { x: 0.0, r#type: 0.0 });
    assert_eq!(copy, PointTangent::default());
    assert_eq!(Unit.zero_tangent(), UnitTangent);
}

#[test]
fn a_skipped_field_needs_no_traits() {
    assert_eq!(Logged(vec![1.0, 2.0], Handle, 3).zero_tangent(), LoggedTangent(vec![0.0; 2], Zero, Zero));
}

#[test]
fn a_zero_tangent_has_the_variants_of_its_value() {
    let branch = Network::Series(vec![Network::Resistor { ohms: 2.0 }]);
    let network = Network::Parallel(Box::new(branch), Box::new(Network::Open));
    let branch = NetworkTangent::Series(vec![NetworkTangent::Resistor { ohms: 0.0 }]);
    assert_eq!(
        network.zero_tangent(),
        NetworkTangent::Parallel(Box::new(branch), Box::new(NetworkTangent::Open))
    );
}

#[test]
fn a_tangent_outlives_what_its_value_borrows() {
    let tangent: SamplesTangent<f32, 1> = {
        let borrowed = vec![1.0_f32, 2.0];
        Samples { borrowed: &borrowed, owned: [(3.0, 4.0)], label: "probe" }.zero_tangent()
    };
    assert_eq!(tangent, SamplesTangent { borrowed: vec![0.0; 2], owned: [(0.0, 0.0)], label: Zero });
}

#[test]
fn writing_to_another_variant_replaces_the_shadow() {
    const RESISTOR: u64 = name("Resistor");
    let open = || into_shadow(One, &[NetworkTangent::Open]);
    let mut shadow = open();
    assert_eq!(part::<RESISTOR, { name("ohms") }, _>(Some(&shadow)), None);
    *part_mut::<RESISTOR, { name("ohms") }, _>(&mut shadow) += 2.0;
    shadow.add_shadow(open());
    assert_eq!(part::<RESISTOR, { name("ohms") }, _>(Some(&shadow)), Some(&2.0));

    let mut point = into_shadow(One, &[PointTangent::default()]);
    *part_mut::<7, { name("type") }, _>(&mut point) += 1.0;
    assert_eq!(gathered(point, PointTangent::default()).r#type, 1.0);
}

mod recursive {
    use super::*;

    type Children = Vec<Node>;

    #[derive(Differentiable)]
    struct Node {
        weight: Meters,
        children: Children,
    }

    #[derive(Differentiable)]
    enum Expression {
        Sum(Box<Operands>),
        Number(Meters),
    }

    #[derive(Differentiable)]
    struct Operands(Expression, Expression);

    #[derive(Differentiable)]
    enum Tree<T> {
        Fork(Box<Tree<T>>, Box<Self>),
        Leaf(T),
    }

    #[derive(Differentiable)]
    struct List<T>(T, Option<Box<List<T>>>);

    #[test]
    fn the_default_does_not_recurse() {
        assert_eq!(NetworkTangent::default(), NetworkTangent::Resistor { ohms: 0.0 });
        assert_eq!(ExpressionTangent::default(), ExpressionTangent::Number(0.0));
        assert_eq!(TreeTangent::default(), Tree::Leaf(1.0).zero_tangent());
        assert_eq!(ListTangent::default(), List(1.0, None).zero_tangent());
    }

    #[test]
    fn floats_are_found_through_recursion() {
        assert!(!is_inert::<Node>() && !is_inert::<Expression>() && !is_inert::<Operands>());
        assert!(!is_inert::<Tree<f64>>() && is_inert::<Tree<u8>>());
    }
}

pub mod generic {
    use super::*;

    pub trait Kernel {
        type State;
    }
    impl Kernel for Point {
        type State = Vec<f32>;
    }

    #[derive(Differentiable)]
    struct Layer<T: Float>(Vec<T>);

    #[derive(Differentiable)]
    struct Twice<T>(T, T);

    #[derive(Differentiable)]
    enum Mode {
        Fast,
        Exact(Count),
    }

    /// Public, with fields of private types.
    #[derive(Differentiable)]
    pub struct Model<T: Float, U = f64> {
        layers: Vec<Layer<T>>,
        pair: Twice<U>,
        mode: Mode,
    }

    #[derive(Differentiable)]
    pub struct Settings {
        mode: Mode,
        sizes: Vec<Count>,
    }

    #[derive(Differentiable)]
    struct Filter<K: Kernel>(K, K::State);

    #[derive(Differentiable)]
    #[autodiff(crate = pullback)]
    struct Quantity<U>(f64, PhantomData<U>);

    #[test]
    fn a_parameter_needs_no_more_than_differentiable() {
        fn zero<T: Differentiable>(pair: &Twice<T>) -> TwiceTangent<Tangent<T>> {
            pair.zero_tangent()
        }
        let local = 1.0;
        assert_eq!(zero(&Twice(&local, &local)), TwiceTangent(0.0, 0.0));
        assert_eq!(Quantity::<Handle>(1.0, PhantomData).zero_tangent().0, 0.0);
    }

    #[test]
    fn bounded_parameters_reach_nested_types() {
        let model = Model { layers: vec![Layer(vec![1.0_f32])], pair: Twice(1.0, 2.0), mode: Mode::Fast };
        assert_eq!(model.zero_tangent().layers, [LayerTangent(vec![0.0])]);
        assert_eq!(Filter(Point { x: 1.0, r#type: 2.0 }, vec![3.0]).zero_tangent().1, [0.0]);
    }

    #[test]
    fn only_a_type_without_floats_is_inert() {
        assert!(is_inert::<Settings>() && is_inert::<Unit>() && is_inert::<Twice<Mode>>());
        assert!(!is_inert::<Point>() && !is_inert::<Model<f32, u8>>() && !is_inert::<Twice<f32>>());
    }
}

mod gradients {
    use super::*;
    use pullback::autodiff;

    #[autodiff]
    fn area(point: &Point) -> f64 {
        point.x * point.r#type as f64
    }

    #[autodiff]
    fn conductance(network: &Network) -> f64 {
        match network {
            Network::Resistor { ohms } => 1.0 / ohms,
            Network::Parallel(left, right) => conductance(left) + conductance(right),
            Network::Series(_) | Network::Open => 0.0,
        }
    }

    #[test]
    fn a_gradient_is_a_tangent() {
        assert_eq!(area::grad(&Point { x: 2.0, r#type: 3.0 }), PointTangent { x: 3.0, r#type: 2.0 });
    }

    #[test]
    fn a_gradient_has_the_shape_of_its_argument_even_where_it_is_zero() {
        let network = Network::Parallel(Box::new(Network::Resistor { ohms: 2.0 }), Box::new(Network::Open));
        let (left, right) = (NetworkTangent::Resistor { ohms: -0.25 }, NetworkTangent::Open);
        assert_eq!(conductance::grad(&network), NetworkTangent::Parallel(Box::new(left), Box::new(right)));
    }
}
