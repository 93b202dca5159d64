//! The names of choices.

use std::borrow::Cow;
use std::fmt;

/// One step of an address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key<'a> {
    /// An integer. It is wide enough for every `i64` and every `u64`.
    Index(i128),
    /// A string.
    Name(Cow<'a, str>),
}

impl Key<'_> {
    pub(super) fn into_owned(self) -> Key<'static> {
        match self {
            Self::Index(index) => Key::Index(index),
            Self::Name(name) => Key::Name(name.into_owned().into()),
        }
    }
}

/// A path of strings and integers. Nesting does not count: `(("a", 1), "y")` is `("a", 1, "y")`.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!(Address::new((("a", 1), "y")).to_string(), "a[1].y");
/// ```
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub(super) Vec<Key<'static>>);

impl Address {
    /// The address that a string, an integer or a tuple of them stands for.
    pub fn new(address: impl ToAddress) -> Self {
        let mut keys = Vec::new();
        address.each_key(&mut |key| keys.push(key.into_owned()));
        Self(keys)
    }

    /// Its steps, outermost first.
    pub fn keys(&self) -> &[Key<'static>] {
        &self.0
    }

    /// What follows `prefix`, if this starts with it.
    pub fn strip_prefix(&self, prefix: &Self) -> Option<Self> {
        self.0.strip_prefix(&prefix.0[..]).map(|rest| Self(rest.to_vec()))
    }
}

/// So that a map of addresses can be asked about the start of one.
impl std::borrow::Borrow<[Key<'static>]> for Address {
    fn borrow(&self) -> &[Key<'static>] {
        &self.0
    }
}

/// Written as an expression would be, such as `group[3].mean`.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let step = |(at, key): (usize, &Key)| match key {
            Key::Index(index) => format!("[{index}]"),
            Key::Name(name) if !is_word(name) => format!("[{name:?}]"),
            Key::Name(name) if at == 0 => name.to_string(),
            Key::Name(name) => format!(".{name}"),
        };
        f.pad(&self.0.iter().enumerate().map(step).collect::<String>())
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What can stand for an [`Address`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an address",
    note = "an address is a string, an integer or a tuple of them"
)]
pub trait ToAddress {
    /// Shows each step, outermost first.
    fn each_key(&self, visit: &mut dyn FnMut(Key<'_>));
}

impl ToAddress for str {
    fn each_key(&self, visit: &mut dyn FnMut(Key<'_>)) {
        visit(Key::Name(self.into()));
    }
}

impl ToAddress for String {
    fn each_key(&self, visit: &mut dyn FnMut(Key<'_>)) {
        self.as_str().each_key(visit);
    }
}

impl ToAddress for Address {
    fn each_key(&self, visit: &mut dyn FnMut(Key<'_>)) {
        for key in &self.0 {
            match key {
                Key::Index(index) => visit(Key::Index(*index)),
                Key::Name(name) => name.each_key(visit),
            }
        }
    }
}

impl<T: ToAddress + ?Sized> ToAddress for &T {
    fn each_key(&self, visit: &mut dyn FnMut(Key<'_>)) {
        (**self).each_key(visit);
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl ToAddress for $integer {
            fn each_key(&self, visit: &mut dyn FnMut(Key<'_>)) {
                visit(Key::Index(*self as i128));
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! tuples {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: ToAddress),*> ToAddress for ($($part,)*) {
            fn each_key(&self, visit: &mut dyn FnMut(Key<'_>)) {
                $(self.$at.each_key(visit);)*
            }
        }
    )*};
}
tuples! {
    (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
