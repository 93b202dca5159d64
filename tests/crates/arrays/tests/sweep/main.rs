//! The array rules against high-precision values, at zeros, ties, tails and both ends of the range.
//!
//! `reference.py` writes `reference.txt`, and describes its lines.

mod exact;
mod patterns;
mod programs;

/// How many roundings a derivative may be off by, as a share of the largest that it comes with.
const ROUNDINGS: f64 = 64.0;

struct Case<'a> {
    family: &'a str,
    name: &'a str,
    outer: &'a str,
    precision: &'a str,
    /// What the conditioning of the case multiplies the tolerance by.
    slack: f64,
    point: Vec<f64>,
    gradient: Vec<f64>,
    /// Empty where there is no second derivative.
    direction: Vec<f64>,
    hvp: Vec<f64>,
}

impl<'a> Case<'a> {
    fn parse(line: &'a str) -> Self {
        let mut fields = line.split('|').map(str::split_whitespace);
        let head: Vec<_> = fields.next().unwrap().collect();
        let &[family, name, outer, precision, slack] = &head[..] else { panic!("a bad line: {line}") };
        let mut floats = || fields.next().into_iter().flatten().map(|float| float.parse().unwrap()).collect();
        Self {
            family,
            name,
            outer,
            precision,
            slack: slack.parse().unwrap(),
            point: floats(),
            gradient: floats(),
            direction: floats(),
            hvp: floats(),
        }
    }

    /// What is wrong with the derivatives that one mode found.
    fn fault(&self, mode: &str, found: &[f64], expected: &[f64], epsilon: f64) -> Option<String> {
        let largest = expected.iter().fold(0.0, |most, value| value.abs().max(most));
        let tolerance = ROUNDINGS * self.slack * epsilon * if largest == 0.0 { 1.0 } else { largest };
        let agrees =
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= tolerance);
        let Self { family, name, outer, point, .. } = self;
        (!agrees).then(|| format!("{family} {name} {outer} at {point:?}: {mode} {found:?}, not {expected:?}"))
    }
}

macro_rules! sweeps {
    ($($test:ident $module:ident $float:ident)*) => {$(
        #[test]
        fn $test() {
            use programs::$module::program;

            let narrow = |floats: &[f64]| floats.iter().map(|&x| x as $float).collect::<Vec<_>>();
            let widen = |floats: Vec<$float>| floats.into_iter().map(f64::from).collect::<Vec<_>>();
            let cases = include_str!("reference.txt").lines().map(Case::parse);
            let cases: Vec<_> = cases.filter(|case| ["both", stringify!($float)].contains(&case.precision)).collect();
            assert!(!cases.is_empty());
            let mut faults = Vec::new();
            for case in &cases {
                let Case { family, name, outer, .. } = *case;
                let x = narrow(&case.point);
                let epsilon = $float::EPSILON.into();
                let gradient = widen(program::grad(family, name, outer, &x));
                faults.extend(case.fault("grad", &gradient, &case.gradient, epsilon));
                let unit = |at: usize| (0..x.len()).map(|other| $float::from(other == at)).collect::<Vec<_>>();
                let tangents = (0..x.len()).map(|at| program::jvp(family, name, outer, &x, &unit(at)).1);
                faults.extend(case.fault("jvp", &widen(tangents.collect()), &case.gradient, epsilon));
                if !case.direction.is_empty() {
                    let hvp = widen(program::hvp(family, name, outer, &x, &narrow(&case.direction)));
                    faults.extend(case.fault("hvp", &hvp, &case.hvp, epsilon));
                }
            }
            assert!(faults.is_empty(), "{} faults in {} cases:\n{}", faults.len(), cases.len(), faults.join("\n"));
        }
    )*};
}

sweeps!(f64_agrees_with_the_reference double f64 f32_agrees_with_the_reference single f32);
