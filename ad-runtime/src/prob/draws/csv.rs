//! Draws in CmdStan's format, a file for each chain.

use super::{Chain, Draws, Transition};
use crate::prob::address::{Address, Key};
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub(super) const VERSION: u64 = 1;
/// The last is our own, and the others are CmdStan's.
pub(super) const SAMPLER_COLUMNS: [&str; 7] =
    ["accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__", "cut_short__"];

pub(super) fn chain_path(directory: &Path, at: usize) -> PathBuf {
    directory.join(format!("chain-{}.csv", at + 1))
}

/// An address as one word, since column names lose some of it. `("a b", 0)` is `/:a%20b/0`.
fn encode(address: &Address) -> String {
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
    let (mut pattern, mut indices) = (Vec::new(), Vec::new());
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
fn column_names(addresses: &[Address]) -> Vec<String> {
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

impl Draws {
    /// Writes `chain-1.csv` and so on into `directory`, which it creates, and gives their paths.
    ///
    /// They are in CmdStan's format, which `arviz.from_cmdstan` reads. Indices count from 1 there.
    pub fn write_csv(&self, directory: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
        std::fs::create_dir_all(&directory)?;
        let names = column_names(&self.addresses);
        let write = |(at, chain): (usize, &Chain)| {
            let path = chain_path(directory.as_ref(), at);
            let written = File::create(&path)
                .and_then(|file| self.write_chain(BufWriter::new(file), at, chain, &names));
            written.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))?;
            Ok(path)
        };
        self.chains.iter().enumerate().map(write).collect()
    }

    fn write_chain(&self, mut out: impl Write, at: usize, chain: &Chain, names: &[String]) -> io::Result<()> {
        writeln!(out, "# pullback_draws_version = {VERSION}")?;
        writeln!(
            out,
            "# num_samples = {}\n# num_warmup = 0\n# save_warmup = 0\n# thin = 1",
            chain.scores.len()
        )?;
        writeln!(
            out,
            "# pullback_chains = {}\n# pullback_gradients = {}",
            self.chains.len(),
            chain.gradients
        )?;
        let addresses: Vec<_> = self.addresses.iter().map(encode).collect();
        writeln!(out, "# pullback_addresses = {}", addresses.join(" "))?;
        writeln!(out, "# id = {}", at + 1)?;
        self.seed.map_or(Ok(()), |seed| writeln!(out, "# seed = {seed}"))?;
        write!(out, "lp__")?;
        if !chain.transitions.is_empty() {
            write!(out, ",{}", SAMPLER_COLUMNS.join(","))?;
        }
        names.iter().try_for_each(|name| write!(out, ",{name}"))?;
        for (draw, score) in chain.scores.iter().enumerate() {
            write!(out, "\n{score:?}")?;
            if let Some(Transition { acceptance, step_size, depth, steps, diverged, energy, is_cut_short }) =
                chain.transitions.get(draw)
            {
                write!(
                    out,
                    ",{acceptance:?},{step_size:?},{depth},{steps},{},{energy:?},{}",
                    u8::from(*diverged),
                    u8::from(*is_cut_short)
                )?;
            }
            chain.values[draw * names.len()..][..names.len()]
                .iter()
                .try_for_each(|value| write!(out, ",{value:?}"))?;
        }
        writeln!(out)?;
        out.flush()
    }
}
