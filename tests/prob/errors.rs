//! Bad input gives an error that names the address.

use crate::*;
use ModelErrorKind::*;
use pullback::probabilistic;

#[probabilistic]
fn line(x: &[f64], y: &[f64], sd: f64) {
    let slope = sample!("slope", Normal::new(0.0, 1.0));
    x.iter().zip(y).enumerate().for_each(|(i, (x, y))| observe!(("y", i), Normal::new(slope * x, sd), y));
}

const X: &[f64] = &[1.0, 2.0];
const NAN: &[f64] = &[1.0, f64::NAN];

#[track_caller]
fn assert_fails<T>(outcome: Result<T, ModelError>, kind: ModelErrorKind, message: &str) {
    assert_eq!(failure(outcome), (kind, message.into()));
}

#[test]
fn constraints_and_selections_have_to_match() {
    let generate = |constraints| line::generate(X, X, 1.0, &constraints, &mut rng());
    assert_fails(
        generate(Choices::new().with("slope", 1)),
        WrongType,
        "`slope` has to be a real number, but is 1",
    );
    assert_fails(
        generate(Choices::new().with(("y", 1), 1.0)),
        UnknownAddress,
        "`y[1]` is constrained, but is an observation, a record or a call; only a `sample!` can be",
    );
    assert_fails(
        line::assess(X, X, 1.0, &Choices::new()),
        MissingChoice,
        "`slope` is sampled, but no value is given for it",
    );

    let (mut trace, _) = generate(Choices::new()).unwrap();
    let (selection, message) =
        (Selection::new().with("slop"), "`slop` is selected, but matches no choice; the nearest is `slope`");
    assert_fails(line::regenerate(X, X, 1.0, &trace, &selection, &mut rng()), UnknownAddress, message);
    assert_fails(line::gradients_of(X, X, 1.0, &mut trace, &selection), UnknownAddress, message);
    assert_eq!(
        failure(line::update(X, X, 1.0, &trace, &Choices::new().with("slop", 1.0), &mut rng())).0,
        UnknownAddress
    );
    assert_eq!(failure(trace.get::<bool>("slope")).0, WrongType);
    assert_eq!(trace.get::<f64>(("y", 2)).unwrap_err().address(), Some(&Address::new(("y", 2))));
}

#[test]
fn bad_data_is_traced_to_its_address_and_its_argument() {
    let cases = [
        (
            X,
            X,
            -1.0,
            InvalidParameter,
            "`y[0]` has an invalid parameter: `sd` of `Normal` has to be positive and finite, but is -1.0",
        ),
        (
            X,
            NAN,
            1.0,
            NotANumber,
            "`y[1]` has no density at the value NaN; leave out data that are missing (the argument `y[1]` is NaN)",
        ),
        (
            NAN,
            X,
            1.0,
            InvalidParameter,
            "`y[1]` has an invalid parameter: `mean` of `Normal` has to be finite, but is NaN (the argument `x[1]` is NaN)",
        ),
    ];
    for (x, y, sd, kind, message) in cases {
        assert_fails(line::simulate(x, y, sd, &mut rng()), kind, message);
        let density = line::log_density(x, y, sd);
        assert_fails(
            density.check(),
            NoStartingPoint,
            &format!("none of 100 random points is a finite start: {message}"),
        );
        assert_eq!(value_and_grad(&density, &[0.5]).0, f64::NEG_INFINITY);
    }
}

#[probabilistic]
fn faulty(fault: &str) {
    let x = sample!("x", Flat::new());
    match fault {
        "discrete" => _ = sample!(("coin", 3), Bernoulli::new(0.5)),
        "outside" => observe!("wait", Exponential::new(x.exp()), -1.0),
        "negative count" => observe!("n", Poisson::new(x.exp()), -1),
        "short vector" => observe!("v", Dirichlet::new(&[1.0, 1.0, 1.0]), [0.5, 0.5]),
        "steep" => factor!((x - x).sqrt()),
        "nan" => factor!((-x.exp()).ln()),
        "clash" => {
            sample!("v", Iid::new(Normal::new(0.0, 1.0), 2));
            sample!(("v", 1), Normal::new(0.0, 1.0));
        }
        "one side" if x > 0.0 => _ = sample!("extra", Normal::new(0.0, 1.0)),
        "far side" if x > 5.0 => _ = sample!("extra", Normal::new(0.0, 1.0)),
        "far swap" if x > 5.0 => _ = sample!("extra", Normal::new(0.0, 1.0)),
        "far swap" | "far loss" if x <= 5.0 => _ = sample!("usual", Normal::new(0.0, 1.0)),
        _ => {}
    }
}

#[test]
fn a_log_density_says_which_address_is_at_fault() {
    let cases = [
        ("discrete", DiscreteChoice, "`coin[3]` is a discrete choice"),
        ("outside", NoStartingPoint, "`wait` has probability zero at the value -1.0"),
        ("negative count", WrongType, "`n` has to be an integer from 0, but is -1"),
        ("short vector", WrongType, "`v` has to be a vector of length 3, but is [0.5, 0.5]"),
        ("steep", NoStartingPoint, "`x` has no finite gradient"),
        ("nan", NoStartingPoint, "the `factor!` on line "),
        ("clash", RepeatedAddress, "`v[1]` is used twice"),
        ("one side", VaryingLayout, "`extra` is there, or has its length, only for some values"),
    ];
    for (fault, kind, words) in cases {
        let (found, message) = failure(faulty::log_density(fault).check());
        assert!(found == kind && message.contains(words), "{fault}: {found:?}, {message}");
    }
}

#[test]
fn a_layout_that_changes_far_away_is_caught_when_it_does() {
    for (fault, address) in [("far side", "`extra`"), ("far swap", "`usual`"), ("far loss", "`usual`")] {
        let density = faulty::log_density(fault);
        density.check().unwrap();
        let far = std::panic::AssertUnwindSafe(|| value_and_grad(&density, &vec![6.0; density.dim()]));
        let message = std::panic::catch_unwind(far).unwrap_err().downcast::<String>().unwrap();
        assert!(message.starts_with(address), "{fault}: {message}");
    }
}

#[test]
fn an_improper_prior_has_to_be_constrained() {
    let message = "`x` has a distribution that cannot be drawn from; constrain it";
    assert_fails(faulty::simulate("", &mut rng()), MissingChoice, message);
    let impossible =
        importance_sampling(&faulty::bind("outside"), &Choices::new().with("x", 0.0), 3, &mut rng());
    assert_fails(
        impossible,
        Impossible,
        "the weights of 3 particles sum to 0: in one, `wait` has probability zero at the value -1.0",
    );
}

#[probabilistic]
fn endless() {
    if sample!("x", Uniform::new(0.0, 1.0)) < 0.99 {
        call!(0, endless());
    }
}

#[probabilistic(no_gradients)]
fn unending(p: f64) {
    sample!("coin", Bernoulli::new(p));
    call!("next", unending(p));
}

#[probabilistic(no_gradients)]
fn fussy(sd: f64) {
    sample!("x", Normal::new(0.0, sd));
    assert!(sd > 0.0);
    sample!("y", Normal::new(0.0, sd));
}

#[test]
fn what_a_run_does_after_its_error_does_not_hide_it() {
    assert_eq!(failure(unending::simulate(2.0, &mut rng())).0, InvalidParameter);
    assert_eq!(failure(fussy::simulate(-1.0, &mut rng())).0, InvalidParameter);
}

#[test]
fn a_recursion_that_ends_on_a_sampled_value_is_refused() {
    assert_eq!(failure(endless::log_density().check()).0, VaryingLayout);
}
