//! Writes the kernel that a list of choices leads to.

const VARIABLES: [&str; 3] = ["i", "j", "k"];
const FORMATS: [&[&str]; 4] = [
    &[],
    &["SparseVec<f64>"],
    &["Csr<f64>", "Csr<f64>", "Csc<f64>", "Dcsr<f64>", "Coo<f64>", "Bsr<f64, 2, 2>", "Bsr<f64, 1, 2>"],
    &["Csf<f64, 3>"],
];
const DENSE: [&str; 4] = ["f64", "Vec<f64>", "Array2<f64>", "Array3<f64>"];

/// Code with `«sparse¦dense»` wherever the two spellings differ.
type Code = String;

struct Tensor {
    name: String,
    ty: &'static str,
    /// Each subscript, and the length of its dimension.
    subscripts: Vec<(String, String)>,
}

impl Tensor {
    fn index(&self) -> String {
        self.subscripts.iter().map(|(subscript, _)| &**subscript).collect::<Vec<_>>().join(", ")
    }

    fn shape(&self) -> String {
        self.subscripts.iter().map(|(_, len)| &**len).collect::<Vec<_>>().join(", ")
    }

    fn flat(&self) -> String {
        self.subscripts
            .iter()
            .fold("0".into(), |outer, (subscript, len)| format!("({outer}) * ({len}) + ({subscript})"))
    }

    fn element(&self) -> Code {
        let (name, index, flat) = (&self.name, self.index(), self.flat());
        match self.ty {
            "f64" => format!("«{name}¦{name}[0]»"),
            "Vec<f64>" => format!("{name}[{index}]"),
            _ => format!("«{name}[[{index}]]¦{name}[{flat}]»"),
        }
    }
}

/// One kernel in its three spellings, and the call of its judge.
pub struct Texts {
    pub kernel: String,
    /// Without the attributes.
    pub written: String,
    /// Over flat slices.
    pub dense: String,
    pub case: String,
}

pub struct Writer<'a> {
    choices: std::slice::Iter<'a, u8>,
    operands: Vec<Tensor>,
}

impl<'a> Writer<'a> {
    pub fn new(choices: &'a [u8]) -> Self {
        Self { choices: choices.iter(), operands: Vec::new() }
    }

    fn below(&mut self, limit: usize) -> usize {
        self.choices.next().map_or(0, |&choice| usize::from(choice) % limit)
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn shuffle(&mut self, variables: &mut [&str]) {
        (1..variables.len()).for_each(|at| variables.swap(at, at - self.below(at + 1)));
    }

    fn subscripts(&mut self, variables: &[&str], rank: usize) -> Vec<(String, String)> {
        let mut shuffled = variables.to_vec();
        self.shuffle(&mut shuffled);
        let subscript = |variable: &&str| {
            let other = self.pick(variables);
            match self.below(24) {
                6 => (format!("{variable} + {other}"), format!("n{variable} + n{other}")),
                1 => (format!("{variable} + 1"), format!("n{variable} + 2")),
                2 => (format!("2 * {variable}"), format!("2 * n{variable}")),
                3 => (format!("n{variable} - 1 - {variable}"), format!("n{variable}")),
                4 => ("1".into(), "2".into()),
                5 => (other.into(), format!("n{other}")),
                _ => (variable.to_string(), format!("n{variable}")),
            }
        };
        shuffled.iter().cycle().take(rank).map(subscript).collect()
    }

    fn operand(&mut self, variables: &[&str], is_sparse: bool) -> &Tensor {
        let rank = self.pick(&[1, 2, 2, 2, 2, 3]).min(variables.len().max(2));
        let ty = if is_sparse { self.pick(FORMATS[rank]) } else { DENSE[rank] };
        let tensor = Tensor {
            name: format!("t{}", self.operands.len()),
            ty,
            subscripts: self.subscripts(variables, rank),
        };
        self.operands.push_mut(tensor)
    }

    /// An expression that is zero where all its sparse operands are absent.
    fn preserving(&mut self, variables: &[&str], size: usize) -> Code {
        if size <= 1 {
            return self.operand(variables, true).element();
        }
        let left = 1 + self.below(size - 1);
        let (first, right) = (self.preserving(variables, left), size - left);
        match self.below(10) {
            0..=2 => format!("({first} {} {})", self.pick(&["+", "-"]), self.preserving(variables, right)),
            3..=5 => format!("({first} * {})", self.any(variables, right)),
            6 => format!("({first} / ({} * 0.1f64).exp())", self.any(variables, right)),
            7 => format!("{first}.{}({})", self.pick(&["max", "min"]), self.preserving(variables, right)),
            8 => format!("(if {} > 0.1 {{ {first} }} else {{ 0.0 }})", self.any(variables, right)),
            _ => format!("{first}.{}", self.pick(&["sin()", "abs()", "tanh()", "powi(2)", "exp_m1()"])),
        }
    }

    fn any(&mut self, variables: &[&str], size: usize) -> Code {
        match self.below(10) {
            0 => "alpha".into(),
            1 => format!("({} as f64 + 0.5)", self.pick(variables)),
            2 | 3 => self.operand(variables, false).element(),
            4 => format!("{}.cos()", self.preserving(variables, size)),
            5 => format!("({} + {})", self.preserving(variables, size), self.any(variables, 1)),
            _ => self.preserving(variables, size),
        }
    }

    fn guarded(&mut self, variables: &[&str], statement: impl FnOnce(&mut Self, &str) -> Code) -> Code {
        let (one, other) = (self.pick(variables), self.pick(variables));
        let (test, factor) = match self.below(12) {
            4 | 5 => {
                let mask = self.operand(variables, true);
                let (name, index, flat) = (&mask.name, mask.index(), mask.flat());
                (
                    format!(
                        "if «let Some(w) = {name}.get([{index}]) {{¦{name}_mask[{flat}] {{ let w = {name}[{flat}];»"
                    ),
                    " * w.exp()",
                )
            }
            2 => (format!("if {} > -0.2 {{", self.any(variables, 1)), ""),
            3 if one != other => (format!("if {one} {} {other} {{", self.pick(&["==", "!=", "<="])), ""),
            _ => ("{".into(), ""),
        };
        format!("{test} {} }}", statement(self, factor))
    }

    fn update(
        &mut self,
        target: &str,
        variables: &[&str],
        is_sparse: bool,
        may_fold: bool,
        may_assign: bool,
    ) -> Code {
        self.guarded(variables, |this, factor| {
            let size = 1 + this.below(4);
            let value =
                if is_sparse { this.preserving(variables, size) } else { this.any(variables, size) } + factor;
            match this.below(10) {
                1 | 7 if may_fold => {
                    format!("{target} = f64::{}({target}, {value});", this.pick(&["max", "min"]))
                }
                2 if may_fold && !is_sparse => format!("{target} = 0.5 * {target} - {value};"),
                3 if may_fold && !is_sparse => format!("{target} *= {value};"),
                4..=6 if may_assign => format!("{target} = {value};"),
                _ => format!("{target} {}= {value};", this.pick(&["+", "+", "-"])),
            }
        })
    }

    fn looped(&mut self, variables: &[&str], body: Code) -> Code {
        variables.iter().enumerate().rfold(body, |body, (depth, variable)| {
            let own = (variable.to_string(), format!("n{variable}"));
            let measured = self.operands.iter().filter(|it| it.ty != "Vec<f64>").find_map(|tensor| {
                let at = tensor.subscripts.iter().position(|subscript| *subscript == own)?;
                Some(format!("«{}.shape()[{at}]¦n{variable}»", tensor.name))
            });
            let end = measured.filter(|_| self.below(4) > 0).unwrap_or(own.1);
            let range = match (self.below(14), variables[..depth].last()) {
                (1 | 4, _) => format!("1..{end}"),
                (2, Some(outer)) => format!("{outer}..{end}"),
                (3, Some(outer)) => format!("0..({outer} + 1).min({end})"),
                _ => format!("0..{end}"),
            };
            format!("for {variable} in {range} {{ {body} }}")
        })
    }

    fn nest(&mut self, result: &Tensor, kept: &[&str], mut variables: Vec<&str>, is_first: bool) -> Code {
        let (target, is_sparse) = (result.element(), !DENSE.contains(&result.ty));
        let reduced: Vec<_> = variables.iter().copied().filter(|it| !kept.contains(it)).collect();
        if !kept.is_empty() && !reduced.is_empty() && self.below(3) == 1 {
            let update = self.update("s", &variables, is_sparse, true, false);
            let (start, inner) =
                (if is_sparse { "0.0" } else { self.pick(&["0.0", "0.25"]) }, self.looped(&reduced, update));
            let factor = self.any(kept, 1);
            return self
                .looped(kept, format!("let mut s: f64 = {start}; {inner} {target} += s.sin() * {factor};"));
        }
        self.shuffle(&mut variables);
        let update = self.update(
            &target,
            &variables,
            is_sparse,
            is_first || !is_sparse || reduced.is_empty(),
            reduced.is_empty(),
        );
        self.looped(&variables, update)
    }

    pub fn texts(mut self) -> Texts {
        let mut variables = VARIABLES[..self.pick(&[1, 2, 2, 2, 3, 3])].to_vec();
        self.shuffle(&mut variables);
        let rank = self.pick(&[0, 1, 2, 2, 2, 3]).min(variables.len());
        let ty = if rank > 0 && self.below(2) == 1 { self.pick(FORMATS[rank]) } else { DENSE[rank] };
        let kept = &variables[..rank];
        let result = Tensor {
            name: "out".into(),
            ty,
            subscripts: kept.iter().map(|it| (it.to_string(), format!("n{it}"))).collect(),
        };
        let count = self.pick(&[1, 1, 1, 2]);
        let nests: Code = (0..count).map(|at| self.nest(&result, kept, variables.clone(), at == 0)).collect();

        let (shape, len) =
            (result.shape(), kept.iter().fold("1".to_string(), |len, it| format!("{len} * n{it}")));
        let start = if DENSE.contains(&ty) { self.pick(&["0.0", "0.75"]) } else { "0.0" };
        let made = match ty {
            "f64" => start.into(),
            "Vec<f64>" => format!("vec![{start}; {shape}]"),
            _ if DENSE.contains(&ty) => format!("{}::from_elem([{shape}], {start})", &ty[..6]),
            _ => format!("{}::zeros([{shape}])", ty.replace('<', "::<")),
        };
        let body = format!("let mut out: «{ty} = {made}¦Vec<f64> = vec![{start}; {len}]»; {nests} out");
        let each = |text: &dyn Fn(&Tensor) -> String| self.operands.iter().map(text).collect::<String>();
        let parameters = each(&|it| format!("{0}: «&{1}¦&[f64], {0}_mask: &[bool]», ", it.name, it.ty));
        let signature =
            format!("({parameters} alpha: f64, ni: usize, nj: usize, nk: usize) -> «{ty}¦Vec<f64>»");
        let [sparse, dense] = [0, 1].map(|side| spelled(&format!("{signature} {{ {body} }}"), side));
        let operands = each(&|it| format!("{0} {0}_tan {0}_grad: {1} [{2}], ", it.name, it.ty, it.shape()));
        let options = self.pick(&["", "", "", "(parallel)"]);
        let block = if sparse.contains("Bsr") { 2 } else { 1 };
        Texts {
            kernel: format!("#[autodiff] #[sparse_kernel{options}] fn kernel{sparse}"),
            written: format!("fn written{sparse}"),
            dense: format!("pub fn dense{dense}"),
            case: format!("pullback_stress::kernel_case!({block}; ni nj nk; {operands} => {ty} [{shape}]);"),
        }
    }
}

fn spelled(code: &str, side: usize) -> String {
    let choose = |(at, part): (usize, &str)| {
        if at % 2 == 0 { part } else { part.split('¦').nth(side).unwrap() }.to_owned()
    };
    code.split(['«', '»']).enumerate().map(choose).collect()
}
