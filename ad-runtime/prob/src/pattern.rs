//! Addresses as a model writes them, which tell a misspelt selection from one of choices that come and go.

use super::address::Key;

/// The address of a `sample!` or a `call!`.
pub struct Pattern<'a> {
    /// Each part that is written as a string. Any other may be a name, or one or more indices.
    pub keys: &'a [Option<&'a str>],
    pub is_call: bool,
    /// Whether only the model's arguments decide that it is reached.
    pub is_certain: bool,
}

impl Pattern<'_> {
    /// Whether a choice of this site may have an address that starts with `prefix`.
    pub(super) fn may_be_under(&self, prefix: &[Key<'_>]) -> bool {
        let [key, rest @ ..] = prefix else { return true };
        let [own, later @ ..] = self.keys else { return self.is_call };
        let goes_on = || Self { keys: later, ..*self }.may_be_under(rest);
        match (own, key) {
            (Some(own), Key::Name(name)) => own == name && goes_on(),
            (Some(_), Key::Index(_)) => false,
            (None, Key::Name(_)) => goes_on(),
            (None, Key::Index(_)) => {
                goes_on() || matches!(rest, [Key::Index(_), ..]) && self.may_be_under(rest)
            }
        }
    }
}
