//! How a function is to be compiled. Passes read this, and none changes it.

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Primal floats may change in their last bits.
    pub is_fast_math: bool,
    /// A derivative of zero times any slope is zero, even if it has vanished.
    pub has_strong_zero: bool,
    /// Each derivative is checked as it is computed.
    pub checks_finite: bool,
    /// Nobody asked for second order, so a callee that lacks it is an error only once it is used.
    pub is_second_implied: bool,
    /// The same holds of any derivative that a callee lacks, in these modes.
    pub is_judged_late: ByMode,
    /// It is a constant closure, in which such a call is an error only if it is given a derivative as it runs.
    pub is_judged_as_it_runs: bool,
    /// And of the calls at these sites, whose error would repeat another.
    pub late_calls: Vec<u32>,
    /// It is a helper that has been read from its file, so an error says in words where it is. For a callee
    /// without a rule those words belong to a type around its bodies, which [`blame_of`] names.
    pub is_read: bool,
    /// What tells the companions of its helpers from those with other options.
    pub helper_tag: String,
    /// It is to build fast, rather than to run fast.
    pub is_for_debugging: bool,
    /// The crate's functions are inlined, and small vectors become arithmetic, wherever that can be done.
    pub inlines: bool,
    /// Those that use what is private to their modules stay calls.
    pub keeps_private: bool,
    /// The functions that the call protocol cannot carry are inlined in any case.
    pub joins_inseparable: bool,
    /// All others stay calls.
    pub keeps_calls: bool,
    /// The crate forbids the lint `unreachable_code`.
    pub forbids_unreachable_code: bool,
    /// The optimisations that are switched off.
    pub without: Vec<Optimisation>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ByMode {
    pub reverse: bool,
    pub forward: bool,
    pub hessian: bool,
}

pub fn blame_of(callee: &proc_macro2::Ident) -> proc_macro2::Ident {
    quote::format_ident!("{}_has_no_derivative", callee, span = proc_macro2::Span::call_site())
}

macro_rules! optimisations {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// What can be switched off, to test that no result depends on it, and to find the one at fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Optimisation {
            $($(#[$doc])* $variant,)*
        }

        impl Optimisation {
            pub const ALL: &[(Self, &str)] = &[$((Self::$variant, $name)),*];
        }
    };
}

optimisations! {
    /// All of `simplify` but the removal of dead code.
    Simplify = "simplify",
    Inline = "inline",
    Split = "split",
    /// A `Vec` for each number of the structs in a `Vec`.
    Sequences = "sequences",
    Fill = "fill",
    /// Loops in place of the steps of an expression on ndarray's arrays.
    Arrays = "arrays",
    Carry = "carry",
    Extremum = "extremum",
    Versions = "versions",
    Fuse = "fuse",
    /// The min-cut's choice to store a value that it could recompute.
    Storing = "storing",
    /// Its choice to recompute one.
    Recomputing = "recomputing",
    Columns = "columns",
    /// Slices in place of the `Vec`s that a loop works on.
    Views = "views",
    Blocks = "blocks",
    Idle = "idle",
    Retire = "retire",
    Vectors = "vectors",
    Packs = "packs",
    Products = "products",
    Searches = "searches",
    Unguarded = "unguarded",
    /// The plainer code for short regions and few loops. Without it, all is printed as in a long function.
    ShortForms = "short_forms",
}

impl Optimisation {
    /// Those that gain nothing without inlining, and so are left out where debug assertions are on.
    pub const NEED_INLINING: [Self; 6] =
        [Self::Arrays, Self::Views, Self::Vectors, Self::Packs, Self::Products, Self::Unguarded];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known)| *known == name).map(|&(optimisation, _)| optimisation)
    }
}
