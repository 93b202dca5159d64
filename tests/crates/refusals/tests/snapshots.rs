//! What has to hold of every message, whatever has been recorded for it.

use std::fs;
use std::path::Path;

/// A program that `cargo check` refuses, and what rustc says of it.
struct Case {
    name: String,
    source: String,
    messages: String,
}

fn cases() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ui");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let case = |path: &Path| Case {
        name: path.file_name().unwrap().to_string_lossy().into(),
        source: fs::read_to_string(path).unwrap(),
        messages: fs::read_to_string(path.with_extension("stderr")).unwrap(),
    };
    let programs = paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    let cases: Vec<_> = programs.map(|path| case(&path)).collect();
    assert!(!cases.is_empty());
    cases
}

impl Case {
    /// A mistake's line ends in `// error`, or in `// 2 errors` where one is still too many.
    fn marked_lines(&self) -> Vec<usize> {
        let count = |line: &str| match line.rsplit_once(" // ") {
            Some((_, "error")) => 1,
            Some((_, mark)) => mark.strip_suffix(" errors").map_or(0, |count| count.parse().unwrap()),
            None => 0,
        };
        let lines = (1..).zip(self.source.lines());
        lines.flat_map(|(number, line)| std::iter::repeat_n(number, count(line))).collect()
    }

    /// The line that each error points at, or 0 if that is in another file.
    fn blamed_lines(&self) -> Vec<usize> {
        let own_file = format!("--> tests/ui/{}:", self.name);
        let mut messages = self.messages.lines();
        let mut blamed = Vec::new();
        while messages.any(|line| line.starts_with("error")) {
            let place = messages.find(|line| line.contains("--> ")).unwrap_or_default();
            let number = place.split_once(&own_file).and_then(|(_, rest)| rest.split(':').next());
            blamed.push(number.map_or(0, |number| number.parse().unwrap()));
        }
        blamed.sort_unstable();
        blamed
    }
}

#[test]
fn each_marked_mistake_has_one_error_and_nothing_else_has_any() {
    for case in cases() {
        assert_eq!(case.blamed_lines(), case.marked_lines(), "in {}", case.name);
    }
}

#[test]
fn no_message_shows_a_hidden_name() {
    for case in cases() {
        let is_hidden =
            |word: &str| word == "Key" || word.starts_with("__") && word.contains(char::is_alphabetic);
        for line in case.messages.lines() {
            let mut words = line.split(|it: char| !it.is_alphanumeric() && it != '_');
            assert!(!words.any(is_hidden), "in {}: {line}", case.name);
        }
    }
}

#[test]
fn the_tutorial_quotes_real_messages() {
    let (_, errors) = include_str!("../../../../docs/tutorial.md").split_once("## Common errors").unwrap();
    let blocks = errors.split("```text\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let quoted: Vec<_> = blocks.flat_map(str::lines).collect();
    assert!(!quoted.is_empty());
    let cases = cases();
    for line in quoted {
        assert!(cases.iter().any(|case| case.messages.contains(line)), "no case says: {line}");
    }
}
