//! A made-up program with its options, and the source that tests it.

mod expand;
mod grammar;
mod shrink;
mod tree;

use crate::campaign::{Build, Shrinker, Subject};
use expand::Expander;
use fastrand::Rng;
use grammar::{CLASHES, ROWS, weighted};
use pullback_ir::Optimisation;
use pullback_stress::Precision;
use pullback_stress::programs::case::Rounding;
use tree::{Item, Node, words};

/// Most programs are short, since a long one costs more than its parts would and is no likelier to fail.
const STATEMENTS: [(u32, usize); 6] = [(34, 1), (34, 2), (18, 3), (9, 4), (3, 6), (2, 8)];

/// Each mode is a body to compile, so a program has few. Forward mode is first, since it shows a tie's
/// shares.
const ENTRIES: [(u32, &[&str]); 9] = [
    (34, &["vjp"]),
    (14, &["jvp", "vjp"]),
    (10, &["jvp"]),
    (10, &["jvp_batch"]),
    (10, &["vjp_batch"]),
    (5, &["pullback"]),
    (13, &["hvp"]),
    (3, &["jvp_batch", "vjp_batch"]),
    (1, &["jvp", "jvp_batch", "vjp", "vjp_batch", "hvp"]),
];

/// For the programs about ties, where the modes have to agree with each other, and second order takes sides.
const ENTRIES_AT_TIES: [(u32, &[&str]); 3] =
    [(4, &["jvp", "vjp"]), (1, &["jvp_batch", "vjp_batch"]), (3, &["hvp"])];

#[derive(Clone)]
pub struct Program {
    seed: u64,
    theme: &'static str,
    function: Node,
    /// Its floats are `f32`.
    is_single: bool,
    /// Options of the attribute, beside those for the modes.
    options: Vec<String>,
    /// One attribute covers all functions, so that they can be inlined.
    is_module: bool,
    /// Where none does, functions and inherent methods have none of their own.
    is_bare: bool,
    entries: Vec<&'static str>,
    /// Of the batches.
    width: usize,
}

impl Subject for Program {
    const COMMAND: &str = "programs";

    fn new(seed: u64, build: Build) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let theme = grammar::main_theme(rng);
        let statements = weighted(rng, &STATEMENTS);
        let function = Expander::new(rng, theme, statements)
            .symbol("Function", 1)
            .expect("a function needs no variable");
        let (_, optimisation) = Optimisation::ALL[rng.usize(..Optimisation::ALL.len())];
        let options = [
            (rng.u8(..3) == 0, format!("__without({optimisation})")),
            (rng.u8(..12) == 0, "checkpoint".into()),
            (rng.u8(..5) == 0 && build != Build::Debug, "fast_math".into()),
        ];
        let mut program = Self {
            seed,
            theme,
            function,
            is_single: rng.u8(..5) == 0,
            options: options
                .into_iter()
                .filter_map(|(is_chosen, option)| is_chosen.then_some(option))
                .collect(),
            is_module: rng.bool(),
            is_bare: rng.bool(),
            entries: weighted(rng, if theme == "ties" { &ENTRIES_AT_TIES } else { &ENTRIES }).into(),
            width: [1, 2, 3, 4, 8][rng.usize(..5)],
        };
        if program.has_output() && program.entries == ["pullback"] {
            program.entries = vec!["vjp"];
        }
        program
    }

    fn seed(&self) -> u64 {
        self.seed
    }

    fn theme(&self) -> &'static str {
        self.theme
    }

    fn family(&self) -> &'static str {
        if grammar::is_exclusive(self.theme) { self.theme } else { "" }
    }

    fn may_be_refused(&self) -> bool {
        self.theme == CLASHES
    }

    fn listing(&self) -> syn::Result<String> {
        Ok(prettyplease::unparse(&syn::parse_file(&self.annotated().replace('†', ""))?))
    }

    fn source(&self) -> syn::Result<String> {
        let out = if self.has_output() { "out" } else { "" };
        Ok(format!(
            "{}\npullback_stress::case!({}, {}, {:?}, {:?}, [{out}], {}, [{}]);\n",
            self.listing()?,
            self.seed,
            self.prelude(),
            self.precision(),
            self.rounding(),
            self.width,
            self.entries.join(", "),
        ))
    }

    fn oracle(&self) -> syn::Result<String> {
        let items: String = self.items().into_iter().map(|item| item.text).collect();
        let items = crate::oracle::on_duals(&items.replace('†', "_of_duals"), self.precision())?;
        Ok(format!("use pullback_stress::programs::oracle::*;\n{items}"))
    }

    fn shrink(shrinker: &mut Shrinker<Self>) -> anyhow::Result<()> {
        shrinker.run()
    }
}

impl Program {
    fn has_output(&self) -> bool {
        self.function.print(&mut Vec::new()).contains("out: &mut")
    }

    fn mentions(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.items().iter().flat_map(|item| words(&item.text)).any(is_wanted)
    }

    fn prelude(&self) -> &'static str {
        if self.is_single { "single" } else { "double" }
    }

    fn precision(&self) -> Precision {
        match self.is_single {
            true => Precision::Single,
            false if self.mentions(|word| word == "f32") => Precision::Mixed,
            false => Precision::Double,
        }
    }

    fn rounding(&self) -> Rounding {
        let is_array = |word: &str| ["Array", "Vector", "Matrix"].iter().any(|name| word.contains(name));
        if self.options.iter().any(|option| option == "fast_math") || self.theme == "rayon" {
            Rounding::Free
        } else if self.mentions(is_array) {
            Rounding::OtherInOracle
        } else {
            Rounding::Exact
        }
    }

    /// The types that it names, its helpers, and last the function.
    fn items(&self) -> Vec<Item> {
        let mut items = Vec::new();
        let text = self.function.print(&mut items);
        items.push(Item { text, is_outside: false });
        for row in ROWS.iter().filter(|row| row.symbol == "Type") {
            if items.iter().any(|item| words(&item.text).any(|word| word == row.theme)) {
                items.insert(0, Item { text: row.template.into(), is_outside: false });
            }
        }
        for item in items.iter_mut().filter(|_| self.is_single) {
            let pieces: Vec<_> = item.text.split("f32").map(|piece| piece.replace("f64", "f32")).collect();
            item.text = pieces.join("f64");
        }
        items
    }

    fn modes(&self) -> Vec<&'static str> {
        let has = |start: &str| self.entries.iter().any(|entry| entry.starts_with(start));
        let modes = [
            (has("jvp"), "forward"),
            (has("vjp") || has("pullback") || has("hvp"), "reverse"),
            (has("hvp"), "hessian"),
        ];
        modes.into_iter().filter_map(|(is_needed, mode)| is_needed.then_some(mode)).collect()
    }

    fn annotated(&self) -> String {
        let modes = self.modes().join(", ");
        let options: String = self.options.iter().map(|option| format!("{option}, ")).collect();
        let options = options + &modes;
        // Entry points that are not called would only cost time.
        let only = format!("__only({})", self.entries.join(", "));
        let wrt = if self.has_output() { "wrt(x, w, a, out)" } else { "wrt(x, w, a)" };

        let mut outside = format!("use pullback_stress::programs::{}::*;", self.prelude());
        let mut inside = String::from("use super::*;");
        if self.theme == "rayon" {
            inside += "use rayon::prelude::*;";
        }
        // A trait without entry points is taken for the runtime's, and has no objects.
        let no_entries = if self.mentions(|word| word == "dyn") { "" } else { ", __only()" };
        let items = self.items();
        for (at, Item { text, is_outside }) in items.iter().enumerate() {
            if *is_outside {
                outside += &text.replace("autodiff(..", &format!("autodiff({modes}{no_entries}"));
                continue;
            }
            inside += &match (self.is_module, at + 1 == items.len()) {
                _ if text.starts_with('#') => String::new(),
                (true, true) => format!("#[autodiff({wrt})]"),
                (true, false) => String::new(),
                (false, true) => format!("#[autodiff({options}, {only}, {wrt})]"),
                (false, false) if self.is_bare && can_be_bare(text) => String::new(),
                (false, false) => format!("#[autodiff({options}, __only())]"),
            };
            inside += text;
        }
        let attribute =
            if self.is_module { format!("#[autodiff({options}, {only})]") } else { String::new() };
        format!("{outside} {attribute} mod real {{ {inside} }}")
    }
}

/// A trait and its impls need the attribute, and so does a loop's mark.
fn can_be_bare(item: &str) -> bool {
    let header = item.split('{').next().unwrap_or_default();
    !words(header).any(|word| word == "trait" || word == "for") && !item.contains("#[checkpoint")
}
