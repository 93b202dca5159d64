//! The optimisations that can be switched off, to test that no result depends on one, and to find the one at fault.

macro_rules! optimisations {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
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
    Split = "split",
    Extremum = "extremum",
    Versions = "versions",
    Fuse = "fuse",
    /// The min-cut's choice to store a value that it could recompute.
    Storing = "storing",
    /// Its choice to recompute one.
    Recomputing = "recomputing",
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
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known)| *known == name).map(|&(optimisation, _)| optimisation)
    }
}
