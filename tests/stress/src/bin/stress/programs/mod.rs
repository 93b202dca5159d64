//! A made-up program with its options, and the source that tests it.

mod expand;
mod grammar;
mod shrink;
mod tree;

use crate::campaign::{Build, Shrinker, Subject};
use expand::Expander;
use fastrand::Rng;
use grammar::ROWS;
use pullback_ir::Optimisation;
use tree::{Node, words};

#[derive(Clone)]
pub struct Program {
    seed: u64,
    function: Node,
    /// Options of the attribute, beside those for the modes.
    options: Vec<String>,
    /// One attribute covers all functions, so that they can be inlined.
    is_module: bool,
    entries: Vec<&'static str>,
    /// Of the batches.
    width: usize,
}

impl Subject for Program {
    fn new(seed: u64, build: Build) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let statements = rng.usize(2..=8);
        let function =
            Expander::new(rng, statements).symbol("Function", 1).expect("a function needs no variable");
        let (_, optimisation) = Optimisation::ALL[rng.usize(..Optimisation::ALL.len())];
        let options = [
            (rng.u8(..3) == 0, format!("__without({optimisation})")),
            (rng.u8(..12) == 0, "checkpoint".into()),
            (rng.u8(..5) == 0 && build != Build::Debug, "fast_math".into()),
        ];
        let options =
            options.into_iter().filter_map(|(is_chosen, option)| is_chosen.then_some(option)).collect();
        let (is_module, width) = (rng.bool(), [1, 2, 3, 4, 8][rng.usize(..5)]);
        let entries = vec!["vjp", "jvp", "vjp_batch", "jvp_batch", "hvp"];
        let mut program = Self { seed, function, options, is_module, entries, width };
        program.entries.extend((rng.u8(..4) == 0 && !program.has_output()).then_some("pullback"));
        program
    }

    fn name(&self) -> String {
        format!("p{}", self.seed)
    }

    fn listing(&self) -> syn::Result<String> {
        Ok(prettyplease::unparse(&syn::parse_file(&self.annotated())?))
    }

    fn source(&self) -> syn::Result<String> {
        let (out, entries) = (if self.has_output() { "out" } else { "" }, self.entries.join(", "));
        let is_fast_math = self.options.iter().any(|option| option == "fast_math");
        Ok(format!(
            "use pullback::autodiff;\n{}\n\
             pullback_stress::case!({is_fast_math}, [{out}], {}, [{entries}]);\n\n\
             mod oracle {{\nuse pullback_stress::programs::oracle::*;\n{}}}\n",
            self.listing()?,
            self.width,
            crate::oracle::on_duals(&self.items().concat())?,
        ))
    }

    fn shrink(shrinker: &mut Shrinker<Self>) -> anyhow::Result<()> {
        shrinker.run()
    }
}

impl Program {
    fn has_output(&self) -> bool {
        self.function.print(&mut Vec::new()).contains("out: &mut")
    }

    /// The function, its helpers, and the types that they name.
    fn items(&self) -> Vec<String> {
        let mut items = Vec::new();
        let function = self.function.print(&mut items);
        items.push(function);
        for row in ROWS.iter().filter(|row| row.symbol == "Type") {
            if items.iter().any(|item| words(item).any(|word| word == row.theme)) {
                items.insert(0, row.template.into());
            }
        }
        items
    }

    fn annotated(&self) -> String {
        let has = |start: &str| self.entries.iter().any(|entry| entry.starts_with(start));
        let mut options = self.options.clone();
        options.extend(has("jvp").then(|| "forward".into()));
        options.extend((has("vjp") || has("pullback") || has("hvp")).then(|| "reverse".into()));
        options.extend(has("hvp").then(|| "hessian".into()));
        // Entry points that are not called would only cost time.
        let (options, only) = (options.join(", "), self.entries.join(", "));
        let mut items = self.items();
        let last = items.len() - 1;
        for (at, item) in items.iter_mut().enumerate().filter(|(_, item)| !item.starts_with('#')) {
            let own = match (self.is_module, at == last) {
                (true, true) => "#[autodiff(wrt(x, w, a@))]".into(),
                (true, false) => String::new(),
                (false, true) => format!("#[autodiff({options}, __only({only}), wrt(x, w, a@))]"),
                (false, false) => format!("#[autodiff({options}, __only())]"),
            };
            item.insert_str(0, &own.replace('@', if self.has_output() { ", out" } else { "" }));
        }
        let attribute =
            if self.is_module { format!("#[autodiff({options}, __only({only}))]") } else { String::new() };
        format!("{attribute} mod real {{ use pullback_stress::programs::real::*; {} }}", items.concat())
    }
}
