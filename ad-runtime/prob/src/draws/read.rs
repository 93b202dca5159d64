//! Reads what [`Draws::write_csv`] wrote. Every later release has to read every version written so far.
//!
//! Version 2 added the roles of the columns, `max_depth` and the results of adaptation, and has the columns
//! in another order. They are found by name in both.

use super::columns::{SAMPLER_COLUMNS, column_names, decode};
use super::csv::{VERSION, VERSION_KEY, chain_path, in_file};
use super::{Adaptation, Chain, Draws, Sampling, Transition};
use crate::address::Address;
use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::str::FromStr;

/// What the files of one run have in common.
#[derive(PartialEq)]
struct Header {
    addresses: Vec<Address>,
    is_sampled: Vec<bool>,
    chains: usize,
    draws: usize,
    seed: Option<u64>,
    warmup: u64,
    max_depth: Option<u64>,
}

fn parsed<T: FromStr>(what: &str, text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("{what} cannot be {text:?}"))
}

/// The comments of a file, without their marks.
struct Comments<'a>(Vec<&'a str>);

impl Comments<'_> {
    fn text(&self, key: &str) -> Option<&str> {
        self.0.iter().find_map(|line| Some(line.strip_prefix(key)?.trim_start().strip_prefix('=')?.trim()))
    }

    fn optional<T: FromStr>(&self, key: &str) -> Result<Option<T>, String> {
        self.text(key).map(|text| parsed(key, text)).transpose()
    }

    fn required<T: FromStr>(&self, key: &str) -> Result<T, String> {
        self.optional(key)?.ok_or_else(|| format!("{key} is missing"))
    }

    fn header(&self) -> Result<Header, String> {
        let version: u64 = self.required(VERSION_KEY)?;
        if !(1..=VERSION).contains(&version) {
            return Err(format!(
                "it has format version {version}, and this release of pullback reads up to version {VERSION}"
            ));
        }
        let addresses: Vec<_> = (self.text("pullback_addresses"))
            .and_then(|list| list.split_whitespace().map(decode).collect())
            .ok_or("pullback_addresses is missing or damaged")?;
        let is_sampled = match version {
            1 => vec![false; addresses.len()],
            _ => self.required::<String>("pullback_roles")?.chars().map(|role| role == 's').collect(),
        };
        if is_sampled.len() != addresses.len() {
            return Err("pullback_roles does not match pullback_addresses".into());
        }
        Ok(Header {
            addresses,
            is_sampled,
            chains: self.required("pullback_chains")?,
            draws: self.required("num_samples")?,
            seed: self.optional("seed")?,
            warmup: self.required("num_warmup")?,
            max_depth: self.optional("max_depth")?,
        })
    }

    fn adaptation(&self) -> Result<Option<Adaptation>, String> {
        let Some(step_size) = self.optional::<f64>("Step size")?.filter(|size| !size.is_nan()) else {
            return Ok(None);
        };
        let mut from_title = self.0.iter().skip_while(|line| !line.starts_with("Diagonal elements"));
        let variances = cells(from_title.nth(1).ok_or("the inverse mass matrix is missing")?);
        let inverse_metric = variances.map(|cell| parsed("the inverse mass matrix", cell));
        Ok(Some(Adaptation { step_size, inverse_metric: inverse_metric.collect::<Result<_, _>>()? }))
    }
}

/// No name or number has a comma or a quotation mark in it, so those that other programs add are just
/// trimmed.
fn cells(row: &str) -> impl Iterator<Item = &str> {
    row.split(',').map(|cell| cell.trim().trim_matches('"'))
}

/// The position in the `heading` of each of the `names`. Other columns, such as row numbers, are passed over.
fn positions(heading: &[&str], names: &[&str]) -> Result<Vec<usize>, String> {
    let mut found = HashMap::<_, Vec<_>>::new();
    heading.iter().enumerate().for_each(|(at, name)| found.entry(name).or_default().push(at));
    let position = |name| match found.get(name).map(Vec::as_slice) {
        Some(&[at]) => Ok(at),
        Some(_) => Err(format!("the header has the column {name:?} more than once")),
        None => Err(format!("the header has no column {name:?} among its comma-separated names")),
    };
    names.iter().map(position).collect()
}

/// `cells` are in the order of [`SAMPLER_COLUMNS`].
fn transition(cells: &[&str]) -> Result<Transition, String> {
    let real = |at: usize| parsed::<f64>(SAMPLER_COLUMNS[at], cells[at]);
    // NumPy writes whole numbers as floats.
    let count = |at: usize| match real(at)? {
        whole if whole >= 0.0 && whole.fract() == 0.0 => Ok(whole as u64),
        _ => Err(format!("{} cannot be {:?}", SAMPLER_COLUMNS[at], cells[at])),
    };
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

/// Adds the draws in `rows` to `chain`. The first row has the names.
fn read_table(rows: &[&str], header: &Header, chain: &mut Chain) -> Result<(), String> {
    let own_names = column_names(&header.addresses);
    let heading: Vec<_> = cells(rows[0]).collect();
    let is_from_nuts =
        header.max_depth.is_some() || heading.iter().any(|name| SAMPLER_COLUMNS.contains(name));
    let statistics = if is_from_nuts { &SAMPLER_COLUMNS[..] } else { &[] };
    let names: Vec<_> =
        ["lp__"].iter().chain(statistics).copied().chain(own_names.iter().map(String::as_str)).collect();
    let positions = positions(&heading, &names)?;
    for (draw, row) in rows.iter().enumerate().skip(1) {
        let written: Vec<_> = cells(row).collect();
        if written.len() != heading.len() {
            return Err(format!("draw {draw} has the wrong number of columns"));
        }
        let cells: Vec<_> = positions.iter().map(|&at| written[at]).collect();
        let in_draw = |why| format!("in draw {draw}, {why}");
        let real = |at: usize| parsed::<f64>(names[at], cells[at]).map_err(in_draw);
        chain.scores.push(real(0)?);
        if is_from_nuts {
            chain.transitions.push(transition(&cells[1..]).map_err(in_draw)?);
        }
        for at in 1 + statistics.len()..names.len() {
            chain.values.push(real(at)?);
        }
    }
    Ok(())
}

/// The file of the chain at position `at`.
fn read_chain(text: &str, at: usize) -> Result<(Header, Chain), String> {
    let mut comments = Comments(Vec::new());
    let mut rows = Vec::new();
    let mut is_whole = true;
    for raw in text.trim_start_matches('\u{feff}').split_inclusive(['\n', '\r']) {
        // A spreadsheet pads every line with commas, and may put a comment in quotation marks.
        let bare = raw.trim_matches(|c: char| c.is_whitespace() || c == ',' || c == '"');
        if let Some(comment) = bare.strip_prefix('#') {
            comments.0.push(comment.trim_start());
        } else if !bare.is_empty() {
            rows.push(raw);
            is_whole = raw.ends_with(['\n', '\r']);
        }
    }
    let header = comments.header()?;
    let id: usize = comments.required("id")?;
    if id != at + 1 {
        return Err(format!("it holds chain {id}"));
    }
    let found = rows.len().saturating_sub(1);
    if header.draws == 0 || found != header.draws {
        return Err(format!(
            "it should hold {} draws, but has {found}; was it edited or cut short?",
            header.draws
        ));
    }
    if !is_whole {
        return Err("its last draw does not end with a line break; was it cut short?".into());
    }
    let gradients = comments.required("pullback_gradients")?;
    let mut chain = Chain { gradients, adaptation: comments.adaptation()?, ..Chain::default() };
    read_table(&rows, &header, &mut chain)?;
    Ok((header, chain))
}

/// The least limit on doublings that agrees with the draws, for version 1, which did not keep it.
fn least_max_depth(chains: &[Chain]) -> u64 {
    let transitions = || chains.iter().flat_map(|chain| &chain.transitions);
    let deepest = transitions().map(|transition| transition.depth).max().unwrap_or(0);
    deepest.saturating_add(u64::from(!transitions().any(|transition| transition.is_cut_short)))
}

impl Draws {
    /// The draws that [`write_csv`](Self::write_csv) left in `directory`, exactly, from this release or an
    /// earlier one. Columns are found by their names, in any order.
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
                .and_then(|text| read_chain(&text, at).and_then(check).map_err(damaged))
                .map_err(in_file(&path))
        };
        let (header, first) = read(0, None)?;
        let mut chains = vec![first];
        for at in 1..header.chains {
            chains.push(read(at, Some(&header))?.1);
        }
        let max_depth = header.max_depth.unwrap_or_else(|| least_max_depth(&chains));
        let sampling = Some(Sampling { seed: header.seed, warmup: header.warmup, max_depth })
            .filter(|_| !chains[0].transitions.is_empty());
        Ok(Self::of(header.addresses, header.is_sampled, chains, sampling))
    }
}
