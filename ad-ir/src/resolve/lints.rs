//! The levels that a crate's source gives to lints.

use super::file::File;
use super::index::Crate;

impl Crate {
    /// The lints that some attribute gives `level`, such as `forbid`, in any place and under any condition.
    pub fn lints_at(&self, level: &str) -> Vec<String> {
        let files = self.files.values().filter(|file| file.text(file.whole()).contains(level));
        let mut lints: Vec<_> = files.flat_map(|file| lints_in(file, level)).collect();
        lints.sort();
        lints.dedup();
        lints
    }
}

fn lints_in<'a>(file: &'a File, level: &'a str) -> impl Iterator<Item = String> {
    let opens_attribute = |&at: &usize| {
        let before = |steps| at.checked_sub(steps).map_or("", |at| file.word(at));
        file.word(at) == "[" && (before(1) == "#" || before(1) == "!" && before(2) == "#")
    };
    let in_attributes = file.whole().filter(opens_attribute).flat_map(|open| file.inside(open));
    let lists = in_attributes.filter(move |&at| file.word(at) == level && file.word(at + 1) == "(");
    lists.flat_map(|at| file.parts(file.inside(at + 1))).filter_map(|part| {
        let (names, end) = file.path(part.start);
        (end == part.end).then(|| names.join("::"))
    })
}
