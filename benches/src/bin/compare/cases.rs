//! The inputs to time. Their check figures come from GradBench's own C++ objectives and
//! hand-written derivatives, run on the same inputs.

use pullback_benches::problems::{gmm::Gmm, llsq::Llsq, lse::Lse};

use crate::peers::Peers;

pub struct Case {
    pub size: &'static str,
    pub generate: fn() -> Box<dyn Peers>,
    pub value: f64,
    /// The sum of the absolute values of the gradient's entries.
    pub gradient_sum: f64,
}

/// Each problem's name, which is also that of its C++ file, and its cases.
pub const PROBLEMS: &[(&str, &[Case])] = &[
    (
        "gmm",
        &[
            Case {
                size: "d=10 k=25 n=1000",
                generate: || Box::new(Gmm::generate(10, 25, 1000)),
                value: -33762.3330828,
                gradient_sum: 55169.844533,
            },
            Case {
                size: "d=32 k=50 n=1000",
                generate: || Box::new(Gmm::generate(32, 50, 1000)),
                value: -302753.514061,
                gradient_sum: 830672.688825,
            },
        ],
    ),
    (
        "llsq",
        &[Case {
            size: "n=16392 m=128",
            generate: || Box::new(Llsq::generate(16392, 128)),
            value: 197194.222493,
            gradient_sum: 742397.761631,
        }],
    ),
    (
        "lse",
        &[
            Case {
                size: "n=160000",
                generate: || Box::new(Lse::generate(160_000)),
                value: 12.5241992545,
                gradient_sum: 1.0,
            },
            Case {
                size: "n=1280000",
                generate: || Box::new(Lse::generate(1_280_000)),
                value: 14.6042530641,
                gradient_sum: 1.0,
            },
        ],
    ),
];
