//! Draws in CSV files. The fixtures are what releases have written, and never change.

use crate::draws::{awkward, series, trace};
use crate::*;
use std::path::{Path, PathBuf};

const VERSION_1: &str = include_str!("fixtures/draws-1.csv");
const VERSION_2: &str = include_str!("fixtures/draws-2.csv");
/// Three draws by NUTS of `m[i][j] ~ Normal(10 i + j, 0.01)`, with `total[i]` recorded after each row.
const NUTS_1: &str = include_str!("fixtures/draws-1-nuts.csv");
const NUTS_2: &str = include_str!("fixtures/draws-2-nuts.csv");

fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("draws").join(name);
    if folder.exists() {
        std::fs::remove_dir_all(&folder).unwrap();
    }
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

fn opened(name: &str, text: &str) -> std::io::Result<Draws> {
    let folder = folder(name);
    std::fs::write(folder.join("chain-1.csv"), text)?;
    Draws::read_csv(folder)
}

fn written(name: &str, draws: &Draws) -> String {
    std::fs::read_to_string(&draws.write_csv(folder(name)).unwrap()[0]).unwrap()
}

fn table(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.starts_with('#'))
}

#[test]
fn names_are_written_as_text_and_numbers_exactly() {
    assert_eq!(written("awkward", &awkward()), VERSION_2);
    let folder = folder("series");
    series().write_csv(&folder).unwrap();
    assert_eq!(Draws::read_csv(folder).unwrap(), series());
}

#[test]
fn the_first_index_changes_fastest_and_variables_stay_together() {
    let addresses = (0..2).flat_map(|i| {
        (0..3).map(move |j| Address::new(("g", i, "m", j))).chain([Address::new(("g", i, "sd"))])
    });
    let draws = Draws::from_traces(&[[trace(addresses.zip((0..).map(f64::from)))]]).unwrap();
    assert_eq!(
        table(&written("order", &draws)).collect::<Vec<_>>(),
        [
            "lp__,g_m.1.1,g_m.2.1,g_m.1.2,g_m.2.2,g_m.1.3,g_m.2.3,g_sd.1,g_sd.2",
            "0.0,0.0,4.0,1.0,5.0,2.0,6.0,3.0,7.0"
        ]
    );
}

#[test]
fn every_version_opens() {
    let known = awkward();
    for text in [VERSION_1, VERSION_2] {
        let found = opened("versions", text).unwrap();
        assert_eq!(found.addresses(), known.addresses());
        for address in known.addresses() {
            assert_eq!(format!("{:?}", found.get(address)), format!("{:?}", known.get(address)));
        }
    }
}

#[test]
fn a_run_of_nuts_opens_whole_in_every_version() {
    let sorted_cells = |row: &str| {
        let mut cells: Vec<_> = row.split(',').map(String::from).collect();
        cells.sort();
        cells
    };
    for text in [NUTS_1, NUTS_2] {
        let draws = opened("nuts", text).unwrap();
        approx::assert_abs_diff_eq!(draws.mean(("m", 1, 2)), 12.0, epsilon = 0.05);
        approx::assert_abs_diff_eq!(draws.mean(("total", 0)), 3.0, epsilon = 0.1);
        assert!(draws.gradient_count() > 0);
        let again = written("nuts", &draws);
        assert!(
            table(&again).map(sorted_cells).eq(table(text).map(sorted_cells)) && again.contains("seed = 1")
        );
        assert_eq!(opened("nuts", &again).unwrap(), draws);
    }
    assert_eq!(written("nuts", &opened("nuts", NUTS_2).unwrap()), NUTS_2);
}

#[test]
fn a_file_opens_however_it_was_saved() {
    for text in [NUTS_1, NUTS_2] {
        let each_row = |change: fn(&str) -> String| -> String {
            text.lines()
                .map(|line| if line.starts_with('#') { line.into() } else { change(line) } + "\n")
                .collect()
        };
        let known = opened("saved", text).unwrap();
        for saved in [
            format!("\u{feff}{text}"),
            format!("\n{text}\n \n,,\n"),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', "\n\n"),
            each_row(|row| format!("note,{row},")),
            each_row(|row| row.replace(",0,", ",0.0,")),
            each_row(|row| row.rsplit(',').collect::<Vec<_>>().join(", ")),
            each_row(|row| format!("\"{}\"", row.replace(',', "\",\""))),
        ] {
            assert_eq!(opened("saved", &saved).unwrap(), known, "{saved}");
        }
    }
}

#[test]
fn a_later_or_damaged_file_is_named() {
    let text = VERSION_1;
    for (text, words) in [
        (text.replace("version = 1", "version = 3"), "chain-1.csv: it has format version 3"),
        (text.replace("chains = 1", "chains = 2"), "chain-2.csv: "),
        (text.replace("id = 1", "id = 2"), "it holds chain 2"),
        (text[..text.len() - 2].into(), "cut short"),
        (text.replace("samples = 3", "samples = 4"), "it should hold 4 draws, but has 3"),
        (text.replace(",2.5", ""), "draw 1 has the wrong number of columns"),
        (text.replace("2.5", "two"), "in draw 1, group_mean.2.1 cannot be \"two\""),
        (text.replace(",year_m1,", ",year,"), "the header has no column \"year_m1\""),
        (text.replace(",year_m1,", ",lp,"), "the header has the column \"lp\" more than once"),
        (text.replace("%3d", "%z"), "pullback_addresses is missing or damaged"),
        (String::new(), "pullback_draws_version is missing"),
    ] {
        let error = opened("damaged", &text).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_rewrite_removes_the_earlier_run_and_nothing_else() {
    let folder = folder("rewritten");
    series().write_csv(&folder).unwrap();
    for (name, text) in [("chain-7.csv", VERSION_1), ("chain-9.csv", "lp__\n0\n"), ("kept.csv", VERSION_1)] {
        std::fs::write(folder.join(name), text).unwrap();
    }
    assert_eq!(awkward().write_csv(&folder).unwrap(), [folder.join("chain-1.csv")]);
    let mut names: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["chain-1.csv", "chain-1_config.json", "chain-9.csv", "kept.csv"]);
}
