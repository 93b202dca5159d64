//! Summaries and plots.

use crate::*;

pub fn trace(entries: impl IntoIterator<Item = (Address, f64)>) -> TreeTrace {
    let mut trace = TreeTrace::new();
    for (address, x) in entries {
        trace.insert_choice(address, Choice { value: Value::Real(x), score: 0.0, role: Role::Sampled });
    }
    trace
}

/// Three chains of 101 draws: a slow series that each chain has elsewhere, an antithetic one, and one with
/// ties.
pub fn series() -> Draws {
    let chain = |id: i32| -> Vec<_> {
        let (mut slow, mut antithetic) = (0.0, 0.0);
        let step = |t: i32| {
            let noise = f64::from((t * t * 37 + t * 11 + id * 59) % 211) / 211.0 - 0.5;
            (slow, antithetic) = (0.8 * slow + noise + 0.05 * f64::from(id), noise - 0.5 * antithetic);
            let columns = [("slow", slow), ("antithetic", antithetic), ("tied", (3.0 * slow).floor())];
            trace(columns.map(|(name, x)| (Address::new(name), x)))
        };
        (0..101).map(step).collect()
    };
    Draws::from_traces(&[0, 1, 2].map(chain)).unwrap()
}

#[test]
fn the_statistics_are_those_of_arviz() {
    // From ArviZ 0.23.4 and NumPy, on the files that `series().write_csv(..)` writes.
    let known: [(&str, [f64; 10]); 3] = [
        (
            "antithetic",
            [
                0.00094763027307,
                0.34696659174,
                -0.52669221256,
                -0.014773212033,
                0.61915428524,
                0.012727801683,
                0.017657000748,
                743.13637642,
                246.94030723,
                1.0106194829,
            ],
        ),
        (
            "slow",
            [
                0.25780818067,
                0.47776910353,
                -0.52766970159,
                0.29258158946,
                1.0465484879,
                0.071210660474,
                0.037383464348,
                45.192105965,
                76.679374046,
                1.0563380137,
            ],
        ),
        (
            "tied",
            [
                0.26732673267,
                1.4685968149,
                -2.0,
                0.0,
                3.0,
                0.21896563921,
                0.10864154077,
                44.624062529,
                115.67737488,
                1.0568846687,
            ],
        ),
    ];
    let (draws, summary) = (series(), series().summary());
    for (name, known) in known {
        let &Statistics { mean, sd, q5, median, q95, mcse_mean, mcse_sd, ess_bulk, ess_tail, r_hat, .. } =
            summary.get(name).unwrap();
        let found = [mean, sd, q5, median, q95, mcse_mean, mcse_sd, ess_bulk, ess_tail, r_hat];
        approx::assert_relative_eq!(found[..], known[..], max_relative = 1e-9);
        approx::assert_relative_eq!([draws.mean(name), draws.sd(name)][..], known[..2], max_relative = 1e-9);
    }
}

#[test]
fn a_summary_is_a_table_and_poor_mixing_a_warning() {
    let table =
        "             mean     sd      5%     50%    95%  mcse_mean  mcse_sd  ess_bulk  ess_tail  r_hat
antithetic  0.001  0.347  -0.527  -0.015  0.619      0.013    0.018       743       247  1.011
slow        0.258  0.478  -0.528   0.293  1.047      0.071    0.037        45        77  1.056
tied         0.27   1.47   -2.00    0.00   3.00       0.22     0.11        45       116  1.057";
    assert_eq!(series().summary().to_string(), table);
    let [apart, few] = &series().warnings()[..] else { panic!("there should be two warnings") };
    assert!(apart.starts_with("the chains have not mixed") && apart.ends_with("1.057 for `tied`"), "{apart}");
    assert!(few.starts_with("the effective sample size is below 300 in 3 of 3 columns, and 45"), "{few}");
    assert_eq!(
        failure(series().get("sloe")).1,
        "`sloe` is asked for, but matches no choice; the nearest is `slow`"
    );
}

pub fn awkward() -> Draws {
    let mut addresses = vec![Address::new("=1+1,\n<b>&"), Address::new("lp__"), Address::new("draw")];
    addresses.extend([Address::new(("year", 2020)), Address::new(("year", -1)), Address::new("year_2020")]);
    addresses.extend([0, 1].map(|i| Address::new(("group", i, "mean", 0))));
    let values = [0.1, f64::INFINITY, 1e-300, f64::NAN, -0.0, 3.0, 1e21, 2.5];
    let row = |shift: f64| trace(addresses.iter().cloned().zip(values.map(|x| x + shift)));
    let partial =
        trace(addresses.iter().cloned().chain([Address::new("sometimes")]).map(|address| (address, 7.0)));
    Draws::from_traces(&[[row(-0.0), row(1.0), partial]]).unwrap()
}

/// Two chains with the same draws of `x`.
fn repeated(draws: &[f64]) -> Draws {
    let chain: Vec<_> = draws.iter().map(|&x| trace([(Address::new("x"), x)])).collect();
    Draws::from_traces(&[&chain, &chain]).unwrap()
}

#[test]
fn a_choice_that_never_moved_has_no_effective_size() {
    let draws = repeated(&[0.1; 300]);
    let summary = draws.summary();
    let x = summary.get("x").unwrap();
    assert_eq!([x.mean, x.sd, x.median, draws.mean("x"), draws.sd("x")], [0.1, 0.0, 0.1, 0.1, 0.0]);
    assert!([x.ess_bulk, x.ess_tail, x.r_hat, x.mcse_mean].iter().all(|statistic| statistic.is_nan()));
    assert!(summary.to_string().contains("x  0.100  0.00  0.100"), "{summary}");
    let [stuck] = &draws.warnings()[..] else { panic!("there should be one warning") };
    assert!(stuck.starts_with("the draws never moved in 1 of 1 columns, such as `x`"), "{stuck}");

    let mut nearly = [0.1; 300];
    nearly[..5].fill(0.0);
    assert!(repeated(&nearly).summary().get("x").unwrap().ess_tail.is_nan());
}

#[test]
fn a_recorded_constant_is_no_warning() {
    let mut trace = TreeTrace::new();
    trace.insert_choice(
        Address::new("k"),
        Choice { value: Value::Real(3e-5), score: 0.0, role: Role::Recorded },
    );
    let draws = Draws::from_traces(&[vec![trace; 10]]).unwrap();
    assert_eq!(draws.warnings(), [""; 0]);
    assert!(draws.summary().to_string().contains("k  0.0000300"), "{}", draws.summary());
}

#[test]
fn quantiles_are_nan_whatever_the_sign_of_a_nan_draw() {
    for nan in [f64::NAN, -f64::NAN] {
        let draws = repeated(&[1.0, nan, 2.0, 3.0, 4.0, 5.0]);
        let summary = draws.summary();
        let x = summary.get("x").unwrap();
        assert!([x.mean, x.q5, x.median, x.q95].iter().all(|statistic| statistic.is_nan()));
        assert!(draws.warnings()[0].starts_with("some draws are NaN or infinite in 1 of 1 columns"));
    }
}

#[test]
fn statistics_scale_with_the_draws() {
    let chain = series().get("slow").unwrap().remove(0);
    let statistics = |unit: f64| {
        let scaled: Vec<_> = chain.iter().map(|x| x * unit).collect();
        let x = *repeated(&scaled).summary().get("x").unwrap();
        [x.mean / unit, x.sd / unit, x.mcse_mean / unit, x.mcse_sd / unit, x.ess_bulk]
    };
    for unit in [1e-250, 1e307] {
        approx::assert_relative_eq!(statistics(unit)[..], statistics(1.0)[..], max_relative = 1e-10);
    }
}

#[test]
fn a_plot_has_two_lines_for_each_chain_and_column() {
    let svg = series().plot(&Selection::new().with("slow").with("tied")).unwrap();
    assert_eq!(svg.matches("<polyline").count(), 2 * 3 * 2);

    let svg = awkward().plot(&Selection::all()).unwrap();
    assert!(
        svg.contains("&lt;b&gt;&amp;")
            && !svg.contains("<b>")
            && !svg.contains("NaN")
            && !svg.contains("inf")
    );
    assert_eq!(failure(series().plot(&Selection::new().with("fast"))).0, ModelErrorKind::UnknownAddress);
}
