//! Products with a function's Jacobian, from the modes that its entry point has.
//!
//! Forward mode seeds columns and reverse mode rows, so here a *source* is whichever is seeded, and a *sink*
//! is the other.

use pullback_runtime::jacobian::agreement::tolerance;
use pullback_runtime::jacobian::{Columns, Pass, Task};
use pullback_runtime::protocol::{Recording, spread_all};
use pullback_runtime::tangent::{Directions, Flatten, Tangential};

pub(super) const CAUSE: &str = "a sparse Jacobian in forward mode runs the function several times";

/// What a source is seeded with, along a direction.
pub(super) type Seeds<'a> = &'a dyn Fn(usize, usize) -> f64;

/// The sinks' derivatives along each direction of one pass.
pub(super) type Found = Vec<Vec<f64>>;

/// Products with the Jacobian, or with its transpose.
pub(super) struct Side<'a> {
    pub sources: usize,
    pub width: usize,
    pub pass: Box<dyn FnMut(Seeds) -> Found + 'a>,
}

/// The ways that an entry point has to multiply by its function's Jacobian.
pub struct Products<'a> {
    pub(super) columns: Option<Side<'a>>,
    pub(super) rows: Option<Side<'a>>,
    /// For the coarsest float among the inputs and the results.
    pub(super) tolerance: f64,
}

fn seeded<T: Tangential>(zeros: &T, width: usize, seeds: Seeds) -> Vec<T> {
    let along = |direction| {
        let mut tangent = zeros.clone();
        let mut sources = 0..;
        tangent.__map_floats(&mut |_| sources.next().map_or(0.0, |source| seeds(source, direction)));
        tangent
    };
    (0..width).map(along).collect()
}

/// A task that goes by colours.
pub trait Coloured {
    type Along: Directions;
    type Output;

    fn prefers_rows(&self) -> bool;

    #[track_caller]
    fn finish(self, products: Products) -> Self::Output;
}

/// A coloured task, as an entry point takes it.
pub struct ByColours<T>(pub T);

impl<T: Coloured> Task for ByColours<T> {
    type Along = T::Along;
    type Output = T::Output;

    fn wants_rows(&self, _: &impl Tangential, can_repeat: bool) -> bool {
        self.0.prefers_rows() || !can_repeat
    }

    fn by_rows<S: Tangential, G: Tangential>(self, recording: Recording<S, G, T::Along>) -> T::Output {
        let mut products = Products::new();
        products.add_rows(recording);
        self.0.finish(products)
    }

    fn by_columns<G: Tangential>(
        self,
        zeros: &G,
        can_repeat: bool,
        pass: impl Pass<G, T::Along>,
    ) -> T::Output {
        let mut products = Products::new();
        products.add_columns(zeros, can_repeat, pass);
        self.0.finish(products)
    }

    fn by_either<S: Tangential, G: Tangential>(
        self,
        recording: Option<Recording<S, G, T::Along>>,
        zeros: &G,
        can_repeat: bool,
        pass: impl Pass<G, T::Along>,
    ) -> T::Output {
        let mut products = Products::new();
        recording.into_iter().for_each(|recording| products.add_rows(recording));
        products.add_columns(zeros, can_repeat, pass);
        self.0.finish(products)
    }
}

impl<'a> Products<'a> {
    fn new() -> Self {
        Self { columns: None, rows: None, tolerance: 0.0 }
    }

    fn note_precision(&mut self, zeros: &impl Tangential) {
        self.tolerance = self.tolerance.max(tolerance(zeros));
    }

    fn add_rows<S: Tangential, G: Tangential, D: Directions>(&mut self, recording: Recording<S, G, D>) {
        self.note_precision(&recording.zero_gradients);
        self.note_precision(&recording.zero_seed);
        let sources = recording.zero_seed.flat_len();
        let pass = move |seeds: Seeds| {
            recording
                .pull_back(&seeded(&recording.zero_seed, D::WIDTH, seeds))
                .map(|it| it.to_flat())
                .collect()
        };
        self.rows = Some(Side { sources, width: D::WIDTH, pass: Box::new(pass) });
    }

    /// `pass` is told whether to run on the arguments themselves, which one run has to, or on copies.
    #[track_caller]
    fn add_columns<G: Tangential, D: Directions>(
        &mut self,
        zeros: &'a G,
        can_repeat: bool,
        mut pass: impl Pass<G, D> + 'a,
    ) {
        if !can_repeat {
            return assert!(
                self.rows.is_some(),
                "{CAUSE}, so what it takes by value or `&mut` must be `Clone`"
            );
        }
        self.note_precision(zeros);
        let mut has_run = self.rows.is_some();
        let mut first = None;
        let pass = move |seeds: Seeds| {
            let mut columns = Columns::default();
            let tangents = spread_all::<G, D>(&seeded(zeros, D::WIDTH, seeds));
            pass(&tangents, &mut columns, !std::mem::replace(&mut has_run, true));
            let bits: Vec<_> =
                columns.values.iter().map(|value| (!value.is_nan()).then(|| value.to_bits())).collect();
            assert!(*first.get_or_insert_with(|| bits.clone()) == bits, "{CAUSE}, but its value changed");
            columns.slopes
        };
        self.columns = Some(Side { sources: zeros.flat_len(), width: D::WIDTH, pass: Box::new(pass) });
    }
}

impl Side<'_> {
    /// One pass, along the directions from `first` on.
    pub fn batch(&mut self, first: usize, seeds: Seeds) -> Found {
        (self.pass)(&|source, direction| seeds(source, first + direction))
    }
}
