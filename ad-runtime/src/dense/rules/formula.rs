//! The formulas of `pullback-geometry`, as rules.
//!
//! A formula's graph is evaluated at the operands, which leaves an edge for each partial on the way that is
//! taken. Derivatives then go along the edges, or against them.

use super::direction::{Direction, sign};
use super::float;
use super::pointwise::Pointwise;
use crate::buffers::Buffer;
use crate::dense::linear::{Call, Linear, Reads, Term};
use crate::dense::number::Number;
use crate::dense::operand::Family;
use crate::dense::track::Track;
use crate::tangent::{No, name};
use pullback_geometry::{self as geometry, Alignment, Block, Comparison, Form, Function, Graph, Id, Node};
use pullback_geometry::{Precision, Rotor, Row, Step, Use};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A thread keeps so many graphs of each operation, and none with more ids than this.
const MOST_KEPT: usize = 32;
const LARGEST_KEPT: usize = 4096;

/// The formula whose name has this hash. One that `IS_INFORMED` needs the value of the plain call.
pub enum ByFormula<const NAME: u64, const IS_INFORMED: bool> {}

pub type Distance = ByFormula<{ name("distance") }, false>;
pub type SquaredDistance = ByFormula<{ name("distance_squared") }, false>;
pub type Center = ByFormula<{ name("center") }, false>;

impl<const NAME: u64, const IS_INFORMED: bool> Linear for ByFormula<NAME, IS_INFORMED> {
    type Writes = No;
    const READS: Reads = if IS_INFORMED { Reads::Everything } else { Reads::Operands };
    const HAS_KINKS: bool = true;

    #[inline]
    fn flow<T: Track>(call: &Call<'_, T>) {
        differentiate(call, NAME);
    }
}

#[inline(never)]
fn differentiate<T: Track>(call: &Call<'_, T>, name: u64) {
    let given = || call.operands.iter().filter(|operand| operand.family != Family::Unread);
    let mut forms = Buffer::collect([form_of(&call.result)].into_iter());
    given().for_each(|operand| forms.push(form_of(operand)));
    let is_single = T::EPSILON > f64::EPSILON;
    let graph = graph_of(name, &forms, if is_single { Precision::Single } else { Precision::Double });

    let inputs = || {
        let operands = given().filter(|operand| !operand.family.is_setting());
        operands.flat_map(|operand| (0..operand.len()).map(move |at| (operand, at))).enumerate()
    };
    let mut run = Run {
        values: Buffer::collect((0..graph.len).map(|_| T::Number::of(0.0))),
        edges: Buffer::default(),
        value: call.result.floats.first().map_or(f64::NAN, |value| value.value()),
        is_single,
        takes_every_way: T::IS_PATTERN,
    };
    inputs().for_each(|(id, (operand, at))| run.values[id] = operand.floats[at]);
    run.block(&graph.body);

    let mut slopes = Buffer::collect((0..graph.len).map(|_| None));
    let outputs = || graph.body.yields.iter().map(|&id| id as usize).enumerate();
    if T::IS_REVERSE {
        outputs().for_each(|(at, id)| add(&mut slopes[id], call.result.track.read(at)));
        run.edges.iter().rev().for_each(|edge| edge.pass::<T>(&mut slopes, edge.to, edge.from));
        inputs().for_each(|(id, (operand, at))| {
            slopes[id].into_iter().for_each(|it| operand.track.increase(at, it))
        });
    } else {
        inputs().for_each(|(id, (operand, at))| slopes[id] = operand.track.read(at));
        run.edges.iter().for_each(|edge| edge.pass::<T>(&mut slopes, edge.from, edge.to));
        outputs()
            .for_each(|(at, id)| slopes[id].into_iter().for_each(|it| call.result.track.increase(at, it)));
    }
}

/// `None` is a true zero, which no slope can turn into a NaN.
#[inline]
fn add<N: Number>(sum: &mut Option<N>, term: Option<N>) {
    if let Some(term) = term {
        *sum = Some(sum.map_or(term, |sum| sum + term));
    }
}

fn form_of<T: Track>(term: &Term<'_, T>) -> Form {
    use geometry::Family as Of;
    let [columns, rows, ..] = term.shape.lengths;
    let motion = |family, in_the_plane| Form::column(family, if rows == in_the_plane { 2 } else { 3 });
    let family = match term.family {
        Family::Scalar => return Form::NUMBER,
        Family::Integers => return Form::column(Of::Setting(term.floats[0].index()), 1),
        Family::Isometry => return motion(Of::Isometry(Rotor::Unit), 4),
        Family::IsometryMatrix => return motion(Of::Isometry(Rotor::Matrix), 6),
        Family::Similarity => return motion(Of::Similarity(Rotor::Unit), 5),
        Family::SimilarityMatrix => return motion(Of::Similarity(Rotor::Matrix), 7),
        Family::Matrix => Of::Matrix,
        Family::Point => Of::Point,
        Family::Direction => Of::Direction,
        Family::Complex => Of::Complex,
        Family::Quaternion => Of::Quaternion,
        Family::Versor => Of::Versor,
        Family::UnitComplex => Of::UnitComplex,
        Family::Rotation => Of::Rotation,
        Family::Translation => Of::Translation,
        Family::Transform => Of::ProjectiveTransform,
        Family::AffineTransform => Of::AffineTransform,
        Family::Perspective => Of::Perspective,
        Family::Orthographic => Of::Orthographic,
        Family::Scale => Of::Scale,
        Family::Dual => Of::Dual,
        Family::UnitDual => Of::UnitDual,
        Family::Vec => Of::Vec(Alignment::Plain),
        Family::Mat => Of::Mat(Alignment::Plain),
        Family::Quat => Of::Quat,
        Family::Affine => Of::Affine(Alignment::Plain),
        _ => return Form::column(Of::List, term.len()),
    };
    Form { family, rows, columns }
}

/// What a thread knows of one operation.
struct Known {
    rows: Vec<Row>,
    graphs: Vec<(Vec<Form>, Precision, Rc<Graph>)>,
}

impl Known {
    fn new(hash: u64) -> Self {
        let key =
            |row: &Row| name(&format!("{}{}", if row.usage == Use::Makes { "::" } else { "" }, row.name));
        Self {
            rows: geometry::rows().iter().filter(|row| key(row) == hash).copied().collect(),
            graphs: Vec::new(),
        }
    }

    /// `forms` starts with that of the result.
    fn graph(&mut self, forms: &[Form], precision: Precision) -> Rc<Graph> {
        if let Some((.., graph)) = self.graphs.iter().find(|known| known.0 == forms && known.1 == precision) {
            return graph.clone();
        }
        let Row { name, usage, .. } = self.rows[0];
        let operands = &forms[usize::from(usage != Use::Makes)..];
        let Some((_, graph)) = geometry::traced(self.rows.iter().copied(), operands, precision) else {
            panic!("`{name}` has no derivative for {operands:?}");
        };
        let graph = Rc::new(graph);
        if graph.len <= LARGEST_KEPT {
            self.graphs.truncate(MOST_KEPT - 1);
            self.graphs.insert(0, (forms.to_vec(), precision, graph.clone()));
        }
        graph
    }
}

fn graph_of(name: u64, forms: &[Form], precision: Precision) -> Rc<Graph> {
    thread_local! {
        static KNOWN: RefCell<BTreeMap<u64, Known>> = const { RefCell::new(BTreeMap::new()) };
    }
    let kept = KNOWN.try_with(|known| {
        known.borrow_mut().entry(name).or_insert_with(|| Known::new(name)).graph(forms, precision)
    });
    kept.unwrap_or_else(|_| Known::new(name).graph(forms, precision))
}

#[derive(Clone, Copy)]
struct Edge<N> {
    from: Id,
    to: Id,
    partial: N,
}

impl<N: Number> Edge<N> {
    #[inline]
    fn pass<T: Track>(&self, slopes: &mut [Option<N>], source: Id, target: Id) {
        let term =
            slopes[source as usize].map(|slope| if T::IS_PATTERN { slope } else { slope * self.partial });
        add(&mut slopes[target as usize], term);
    }
}

/// One evaluation of a graph.
struct Run<N> {
    /// A test is 1 or 0.
    values: Buffer<N>,
    edges: Buffer<Edge<N>>,
    /// That of the plain call.
    value: f64,
    /// Each value is then rounded as the crate's was, so that both take the same branches.
    is_single: bool,
    takes_every_way: bool,
}

impl<N: Number> Run<N> {
    fn at(&self, id: Id) -> N {
        self.values[id as usize]
    }

    /// Gives `to` its value, and a partial by each of some ids.
    #[inline]
    fn set(&mut self, to: Id, value: f64, partials: &[(Id, N)]) {
        let mut tangent = 0.0;
        for &(from, partial) in partials {
            tangent += if N::HAS_TANGENT { self.at(from).tangent().times(partial.value()) } else { 0.0 };
            self.edges.push(Edge { from, to, partial });
        }
        self.values[to as usize] =
            N::with_tangent(if self.is_single { f64::from(value as f32) } else { value }, tangent);
    }

    fn block(&mut self, block: &Block) {
        for step in &block.steps {
            match step {
                Step::Define(id, node) => self.define(*id, node),
                Step::Branch { test, arms, first } => {
                    let taken = usize::from(self.at(*test).value() == 0.0);
                    for arm in if self.takes_every_way { &arms[..] } else { &arms[taken..=taken] } {
                        self.block(arm);
                        (*first..).zip(&arm.yields).for_each(|(to, &from)| {
                            self.set(to, self.at(from).value(), &[(from, N::of(1.0))])
                        });
                    }
                }
            }
        }
    }

    fn define(&mut self, id: Id, node: &Node) {
        match *node {
            Node::Constant(value) => self.set(id, value, &[]),
            Node::Value => self.set(id, self.value, &[]),
            Node::Alike([value, slopes]) => self.set(id, self.at(value).value(), &[(slopes, N::of(1.0))]),
            Node::Compare(comparison, operands) => {
                let [a, b] = operands.map(|operand| self.at(operand).value());
                let holds = match comparison {
                    Comparison::Less => a < b,
                    Comparison::AtMost => a <= b,
                    Comparison::Equal => a == b,
                    Comparison::Unequal => a != b,
                    Comparison::Both => a != 0.0 && b != 0.0,
                };
                self.set(id, holds.into(), &[]);
            }
            Node::Apply(function, [a, b]) => {
                let (value, [by_first, by_second]) = apply(function, self.at(a), self.at(b));
                let count = if matches!(function, Function::Signum | Function::Floor | Function::Trunc) {
                    0
                } else {
                    function.arity()
                };
                self.set(id, value, &[(a, by_first), (b, by_second)][..count]);
            }
            Node::Length { square, ref parts, .. } => {
                let length = self.at(square).value().sqrt();
                let direction = Direction::new(parts.len(), |at| self.at(parts[at]), Some(length));
                let slopes =
                    parts.iter().enumerate().map(|(at, &part)| (part, direction.at(at, self.at(part))));
                self.set(id, length, &Buffer::collect(slopes));
            }
        }
    }
}

/// The value of a function, and its partials.
#[inline]
fn apply<N: Number>(function: Function, a: N, b: N) -> (f64, [N; 2]) {
    fn by<P: Pointwise, N: Number>(value: f64, a: N, b: N) -> (f64, [N; 2]) {
        (value, [0, P::ARITY - 1].map(|by| P::partial(by, [a, b, b], N::of(value), 1.0)))
    }

    let [x, y] = [a.value(), b.value()];
    let one = N::of(1.0);
    // A tie goes by halves.
    let shares = |lead: N| [0.5 + 0.5 * sign(lead), 0.5 - 0.5 * sign(lead)].map(N::of);
    match function {
        Function::Add => (x + y, [one, one]),
        Function::Sub => (x - y, [one, -one]),
        Function::Mul => (x * y, [b, a]),
        Function::Div => (x / y, [one / b, -(a / b) / b]),
        Function::Neg => (-x, [-one; 2]),
        Function::Signum => (x.signum(), [one; 2]),
        Function::Floor => (x.floor(), [one; 2]),
        Function::Trunc => (x.trunc(), [one; 2]),
        Function::Min => (x.min(y), shares(b - a)),
        Function::Max => (x.max(y), shares(a - b)),
        Function::Atan2 => (x.atan2(y), [b, -a].map(|side| side / (a * a + b * b))),
        Function::Abs => by::<float::abs, N>(x.abs(), a, b),
        Function::Sqrt => by::<float::sqrt, N>(x.sqrt(), a, b),
        Function::Exp => by::<float::exp, N>(x.exp(), a, b),
        Function::Ln => by::<float::ln, N>(x.ln(), a, b),
        Function::Powf => by::<float::powf, N>(x.powf(y), a, b),
        Function::Sin => by::<float::sin, N>(x.sin(), a, b),
        Function::Cos => by::<float::cos, N>(x.cos(), a, b),
        Function::Asin => by::<float::asin, N>(x.asin(), a, b),
        Function::Acos => by::<float::acos, N>(x.acos(), a, b),
    }
}
