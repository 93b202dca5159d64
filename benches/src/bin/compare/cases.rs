//! The inputs to time. Their check figures come from GradBench's own programs, run on the same inputs.
//! Those of ba and of the small ode come from complex-step differentiation of the formulas.

use pullback_benches::workload::{Modes, Size};

pub struct Problem {
    /// Also the name of its C++ file.
    pub name: &'static str,
    /// Macros that each select another spelling of the C++.
    pub spellings: &'static [&'static str],
    pub cases: &'static [Case],
}

pub struct Case {
    pub size: Size,
    pub figures: Figures,
    /// Otherwise it is only checked.
    pub timed: bool,
}

/// Sums of the absolute values of the right answers.
pub struct Figures {
    /// Zero where there is no plain function.
    pub objective: f64,
    pub derivative: f64,
}

const fn case(size: Size, objective: f64, derivative: f64) -> Case {
    Case { size, figures: Figures { objective, derivative }, timed: true }
}

const fn particle(pair: usize) -> Case {
    case(Size::Particle(Modes::ALL[pair]), 0.0, 0.207191874649)
}

const fn saddle(pair: usize) -> Case {
    case(Size::Saddle(Modes::ALL[pair]), 0.0, 3.29852993046e-5)
}

/// GradBench's largest inputs, where those are much larger. The tools are held only to each other there.
pub const LARGEST: [(&str, Size); 3] = [
    ("gmm", Size::Gmm { d: 64, k: 100, n: 1000 }),
    ("ht", Size::Ht { vertices: 10_000, triangles: 1084, points: 51_200 }),
    ("kmeans", Size::Kmeans { k: 1000, n: 10_000, d: 16 }),
];

pub const PROBLEMS: &[Problem] = &[
    Problem {
        name: "gmm",
        spellings: &["DENSE", "DENSE_TRIANGLE"],
        cases: &[
            case(Size::Gmm { d: 10, k: 25, n: 1000 }, 33762.3330828, 55169.844533),
            case(Size::Gmm { d: 32, k: 50, n: 1000 }, 302753.514061, 830672.688825),
        ],
    },
    Problem {
        name: "ba",
        spellings: &["BATCHED"],
        cases: &[case(Size::Ba { n: 49, m: 7776, p: 31843 }, 29821.9129249, 196827.724455)],
    },
    Problem {
        name: "ht",
        spellings: &["WIDTH=7", "WIDTH=14"],
        cases: &[
            case(Size::Ht { vertices: 544, triangles: 1084, points: 100 }, 194.301982963, 1044.59811271),
            case(Size::Ht { vertices: 10_000, triangles: 1084, points: 800 }, 1495.9634191, 8406.52717544),
        ],
    },
    Problem {
        name: "lstm",
        spellings: &[],
        cases: &[
            case(Size::Lstm { layers: 2, length: 1024, width: 14 }, 1.37272563377, 0.299751773747),
            case(Size::Lstm { layers: 4, length: 4096, width: 14 }, 1.39220817267, 0.467860750472),
        ],
    },
    Problem {
        name: "kmeans",
        spellings: &["NEAREST_FIRST"],
        cases: &[case(Size::Kmeans { k: 100, n: 10_000, d: 16 }, 10631.3515387, 161.829865231)],
    },
    Problem {
        name: "llsq",
        spellings: &[],
        cases: &[case(Size::Llsq { n: 16392, m: 128 }, 197194.222493, 742397.761631)],
    },
    Problem {
        name: "lse",
        spellings: &[],
        cases: &[
            case(Size::Lse { n: 160_000 }, 12.5241992545, 1.0),
            case(Size::Lse { n: 1_280_000 }, 14.6042530641, 1.0),
        ],
    },
    Problem {
        name: "ode",
        spellings: &[],
        cases: &[
            // With more than four equations for each step the gradient is zero, which would hide a fault.
            Case { timed: false, ..case(Size::Ode { n: 20, steps: 10 }, 1.33459084596, 2.77983661154e-18) },
            case(Size::Ode { n: 1000, steps: 100 }, 1.33459192395, 0.0),
            case(Size::Ode { n: 10_000, steps: 100 }, 1.33459192395, 0.0),
        ],
    },
    Problem {
        name: "det",
        spellings: &[],
        cases: &[case(Size::Det { ell: 9 }, 0.00220951870202, 0.552056053332)],
    },
    Problem {
        name: "particle",
        spellings: &["BATCHED"],
        cases: &[particle(0), particle(1), particle(2), particle(3)],
    },
    Problem { name: "saddle", spellings: &["BATCHED"], cases: &[saddle(0), saddle(1), saddle(2), saddle(3)] },
];
