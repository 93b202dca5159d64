//! The names and the order of the columns in a file of draws.

use crate::address::{Address, Key};
use std::collections::{HashMap, HashSet};

/// The last is our own, and the others are CmdStan's.
pub(super) const SAMPLER_COLUMNS: [&str; 7] =
    ["accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__", "cut_short__"];

/// An address as one word, since column names lose some of it. `("a b", 0)` is `/:a%20b/0`.
pub(super) fn encode(address: &Address) -> String {
    let byte = |byte: u8| match byte.is_ascii_alphanumeric() || byte == b'_' {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02x}"),
    };
    let key = |key: &Key| match key {
        Key::Name(name) => format!(":{}", name.bytes().map(byte).collect::<String>()),
        Key::Index(index) => index.to_string(),
    };
    format!("/{}", address.keys().iter().map(key).collect::<Vec<_>>().join("/"))
}

pub(super) fn decode(word: &str) -> Option<Address> {
    let key = |text: &str| {
        let Some(name) = text.strip_prefix(':') else { return text.parse().ok().map(Key::Index) };
        let mut pieces = name.split('%');
        let mut bytes = pieces.next()?.as_bytes().to_vec();
        for piece in pieces {
            let (code, rest) = piece.split_at_checked(2)?;
            bytes.push(u8::from_str_radix(code, 16).ok()?);
            bytes.extend(rest.bytes());
        }
        Some(Key::Name(String::from_utf8(bytes).ok()?.into()))
    };
    word.strip_prefix('/')?.split_terminator('/').map(key).collect::<Option<_>>().map(Address)
}

/// An identifier, so that no text of the user's can end a cell, start a formula or pass for a statistic.
fn identifier(words: impl Iterator<Item = String>) -> String {
    let joined = words.collect::<Vec<_>>().join("_").replace(|c: char| !c.is_alphanumeric(), "_");
    let name = joined.trim_end_matches('_');
    if name.starts_with(char::is_alphabetic) { name.into() } else { format!("x{name}") }
}

/// The names of an address with holes for its indices, and those indices.
fn dissect(address: &Address) -> (Vec<Option<&str>>, Vec<i128>) {
    let mut pattern = Vec::new();
    let mut indices = Vec::new();
    for key in address.keys() {
        match key {
            Key::Name(name) => pattern.push(Some(&**name)),
            Key::Index(index) => {
                pattern.push(None);
                indices.push(*index);
            }
        }
    }
    (pattern, indices)
}

/// Whether the distinct `elements` fill an array that is indexed from 0.
fn is_array(elements: &[Vec<i128>]) -> bool {
    let extent = |axis: usize| elements.iter().map(|indices| indices[axis]).max().unwrap_or(0) + 1;
    let size = (0..elements[0].len()).map(extent).try_fold(1_i128, i128::checked_mul);
    elements.iter().flatten().all(|&index| index >= 0) && size == Some(elements.len() as i128)
}

/// `z.1`, `z.2` and so on where the indices fill an array, and `z_3`, `z_7` where they do not.
///
/// Stored files are read by these names, so they may never change.
pub(super) fn column_names(addresses: &[Address]) -> Vec<String> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    addresses
        .iter()
        .map(dissect)
        .for_each(|(pattern, indices)| groups.entry(pattern).or_default().push(indices));
    let mut arrays: HashMap<_, Option<String>> = groups
        .into_iter()
        .filter(|(_, elements)| is_array(elements))
        .map(|(pattern, _)| (pattern, None))
        .collect();

    // ArviZ has the first two as dimensions.
    let mut taken = HashSet::from(["chain", "draw"].map(String::from));
    let mut unique = |name: String| {
        let mut candidates = (1..).map(|n| if n == 1 { name.clone() } else { format!("{name}_{n}") });
        candidates.find(|candidate| taken.insert(candidate.clone())).expect("there is no end to them")
    };
    let name = |address| {
        let (pattern, indices) = dissect(address);
        let Some(array) = arrays.get_mut(&pattern) else {
            return unique(identifier(address.keys().iter().map(|key| match key {
                Key::Name(name) => name.to_string(),
                Key::Index(index) => index.to_string().replace('-', "m"),
            })));
        };
        let name = array
            .get_or_insert_with(|| unique(identifier(pattern.iter().flatten().map(|word| word.to_string()))));
        indices.iter().fold(name.clone(), |name, index| format!("{name}.{}", index + 1))
    };
    addresses.iter().map(name).collect()
}

/// The positions of `names` in CmdStan's order, on which Stan's readers rely: the elements of a variable are
/// together, and the first index changes fastest.
pub(super) fn stan_order(names: &[String]) -> Vec<usize> {
    let mut first_of = HashMap::new();
    let place = |(at, name): (usize, _)| {
        let mut parts = str::split(name, '.');
        let variable: usize = *first_of.entry(parts.next()).or_insert(at);
        let indices: Vec<usize> = parts.rev().map(|index| index.parse().expect("it is an index")).collect();
        (variable, indices, at)
    };
    let mut places: Vec<_> = names.iter().map(String::as_str).enumerate().map(place).collect();
    places.sort_unstable();
    places.into_iter().map(|(_, _, at)| at).collect()
}
