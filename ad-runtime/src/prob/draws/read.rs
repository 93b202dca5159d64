//! Reads what [`Draws::write_csv`] wrote. Every later release has to read every version written so far.

use super::csv::{SAMPLER_COLUMNS, VERSION, chain_path, decode};
use super::{Chain, Draws, Transition};
use crate::prob::address::Address;
use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::str::FromStr;

/// What the files of one run have in common.
#[derive(PartialEq)]
struct Header {
    addresses: Vec<Address>,
    chains: usize,
    draws: usize,
    seed: Option<u64>,
}

fn parsed<T: FromStr>(what: &str, text: Option<&str>) -> Result<T, String> {
    let text = text.ok_or_else(|| format!("{what} is missing"))?;
    text.parse().map_err(|_| format!("{what} cannot be {text:?}"))
}

fn transition(cells: &[&str]) -> Result<Transition, String> {
    let real = |at: usize| parsed::<f64>(SAMPLER_COLUMNS[at], Some(cells[at]));
    let count = |at: usize| parsed::<u64>(SAMPLER_COLUMNS[at], Some(cells[at]));
    Ok(Transition {
        acceptance: real(0)?,
        step_size: real(1)?,
        depth: count(2)?,
        steps: count(3)?,
        diverged: count(4)? != 0,
        energy: real(5)?,
        is_cut_short: count(6)? != 0,
    })
}

fn read_chain(text: &str) -> Result<(Header, Chain), String> {
    let (comments, rows): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with('#'));
    let settings: HashMap<_, _> = comments
        .iter()
        .filter_map(|line| line[1..].split_once('='))
        .map(|(a, b)| (a.trim(), b.trim()))
        .collect();
    let setting = |name: &str| settings.get(name).copied();
    let number = |name: &str| parsed::<u64>(name, setting(name));
    let version = number("pullback_draws_version")?;
    if version != VERSION {
        return Err(format!(
            "it has format version {version}, and this release of pullback reads version {VERSION}"
        ));
    }
    let addresses =
        setting("pullback_addresses").and_then(|list| list.split_whitespace().map(decode).collect());
    let header = Header {
        addresses: addresses.ok_or("pullback_addresses is missing or damaged")?,
        chains: number("pullback_chains")? as usize,
        draws: number("num_samples")? as usize,
        seed: setting("seed").map(|_| number("seed")).transpose()?,
    };
    if header.draws == 0 || rows.len() - rows.len().min(1) != header.draws || !text.ends_with('\n') {
        return Err(format!("it should hold {} whole draws; was it cut short?", header.draws));
    }

    let has_transitions = rows[0].split(',').nth(1) == Some(SAMPLER_COLUMNS[0]);
    let first_value = 1 + if has_transitions { SAMPLER_COLUMNS.len() } else { 0 };
    let mut chain = Chain { gradients: number("pullback_gradients")?, ..Chain::default() };
    for (draw, row) in rows.iter().enumerate().skip(1) {
        let cells: Vec<_> = row.split(',').collect();
        if cells.len() != first_value + header.addresses.len() {
            return Err(format!("draw {draw} has the wrong number of columns"));
        }
        chain.scores.push(parsed("lp__", Some(cells[0]))?);
        if has_transitions {
            chain.transitions.push(transition(&cells[1..])?);
        }
        for cell in &cells[first_value..] {
            chain.values.push(parsed("a value", Some(cell))?);
        }
    }
    Ok((header, chain))
}

impl Draws {
    /// The draws that [`write_csv`](Self::write_csv) left in `directory`, exactly, from this release or an
    /// earlier one.
    ///
    /// # Errors
    ///
    /// If a file is missing, damaged, from another run or of a later format. The error names it.
    pub fn read_csv(directory: impl AsRef<Path>) -> io::Result<Self> {
        let read = |at: usize, first: Option<&Header>| {
            let path = chain_path(directory.as_ref(), at);
            let check = |(header, chain)| match first {
                Some(first) if *first != header => Err("it is from another run than the first chain".into()),
                _ => Ok((header, chain)),
            };
            let damaged = |why: String| io::Error::new(io::ErrorKind::InvalidData, why);
            std::fs::read_to_string(&path)
                .and_then(|text| read_chain(&text).and_then(check).map_err(damaged))
                .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
        };
        let (header, first) = read(0, None)?;
        let mut chains = vec![first];
        for at in 1..header.chains {
            chains.push(read(at, Some(&header))?.1);
        }
        Ok(Self { seed: header.seed, ..Self::of(header.addresses, chains) })
    }
}
