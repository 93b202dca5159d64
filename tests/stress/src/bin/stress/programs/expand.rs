//! Grows a tree from the grammar, and keeps track of what is in scope and what may be written.

use super::grammar::{CLASHES, RECURSIVE, ROWS, Row, is_a, is_exclusive, weighted};
use super::tree::{Node, OUTSIDE, Part, is_made_up, words};
use fastrand::Rng;
use std::collections::{BTreeSet, HashMap};

const DEEPEST_BLOCKS: usize = 4;
const DEEPEST_LOOPS: usize = 3;
/// How many rows are tried for one symbol, since a row may need a variable that is not there.
const TRIES: usize = 40;

#[derive(Clone)]
struct Variable {
    /// A name, or a place such as `*t` or `body.mass`.
    place: String,
    kind: String,
    is_writable: bool,
    is_hidden: bool,
}

/// What has to be borrowed to use `place`.
fn root(place: &str) -> &str {
    words(place).find(|word| is_made_up(word)).or(words(place).next()).unwrap_or_default()
}

#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Variable>,
    has_sizes: bool,
    loops: usize,
    /// Themes that may not be drawn on here.
    barred: Vec<String>,
    /// In an item outside the function's module, which cannot call a helper inside it.
    is_outside: bool,
}

pub struct Expander<'a> {
    rng: &'a mut Rng,
    themes: BTreeSet<&'static str>,
    /// The theme of the first statement, until that is made.
    opening: Option<&'static str>,
    scope: Scope,
    statements_left: usize,
    blocks: usize,
    names: usize,
}

/// One row on its way to becoming a node.
struct Instance {
    node: Node,
    names: HashMap<String, String>,
    picked: Vec<String>,
    depth: usize,
}

impl<'a> Expander<'a> {
    /// Each program draws on a few themes only, so that their forms meet each other often.
    pub fn new(rng: &'a mut Rng, main_theme: &'static str, statements: usize) -> Self {
        let rows = ROWS.iter().filter(|row| row.symbol != "Type" && !is_exclusive(row.theme));
        let others: BTreeSet<_> = rows.map(|row| row.theme).collect();
        // Most other forms would keep a loop from being vectorised.
        let count = rng.usize(..if main_theme == "kernels" { 3 } else { 5 });
        let mut themes = BTreeSet::from_iter(rng.choose_multiple(others, count));
        themes.extend(["", main_theme]);
        Self {
            rng,
            themes,
            opening: Some(main_theme),
            scope: Scope::default(),
            statements_left: statements,
            blocks: 0,
            names: 0,
        }
    }

    pub fn symbol(&mut self, symbol: &str, depth: usize) -> Option<Node> {
        match symbol {
            "Block" | "Body" | "Quiet" => return self.block(symbol),
            "K" => return Some(Node::leaf("K", &format!("{:?}", f64::from(self.rng.u8(1..16)) / 10.0))),
            _ => {}
        }
        let may_nest = self.statements_left > 0 && self.blocks < DEEPEST_BLOCKS;
        let opening = self.opening.take_if(|_| symbol == "S");
        let may_nest = may_nest || opening.is_some();
        let fits = |row: &&Row| {
            row.symbol == symbol
                && self.themes.contains(row.theme)
                // Two clashes could declare the same name.
                && opening.map_or(row.theme != CLASHES, |theme| row.theme == theme)
                && !self.scope.barred.iter().any(|theme| theme == row.theme)
                && !(self.scope.is_outside && row.template.contains('⟦'))
                && (symbol == "Function"
                    || (self.scope.has_sizes || !row.needs_sizes()) && (may_nest || !row.has_statements()))
                && (!RECURSIVE.contains(&symbol) || depth > 0 || row.is_leaf())
        };
        let mut rows: Vec<_> = ROWS.iter().filter(fits).collect();
        let weight = |row: &Row| {
            row.weight * if depth > 0 && row.is_leaf() && RECURSIVE.contains(&symbol) { 1 } else { 8 }
        };
        for _ in 0..TRIES {
            if rows.is_empty() {
                break;
            }
            let at = weighted(self.rng, &Vec::from_iter(rows.iter().map(|row| weight(row)).zip(0..)));
            let (row, before, left) = (rows.swap_remove(at), self.scope.clone(), self.statements_left);
            let mut instance = Instance {
                node: Node { symbol: row.symbol, ..Node::default() },
                names: HashMap::new(),
                picked: Vec::new(),
                depth,
            };
            let is_made = self.template(row.template, &mut instance).is_some();
            // What a statement declares outlives it, and its borrows do not.
            let declared = std::mem::replace(&mut self.scope, before).variables;
            if is_made {
                let kept = self.scope.variables.len();
                self.scope.variables.extend(declared.into_iter().skip(kept).filter(|_| symbol == "S"));
                return Some(instance.node);
            }
            self.statements_left = left;
        }
        opening.and_then(|_| self.symbol(symbol, depth))
    }

    /// Statements, and then a use of what they declared: in the value of a `Body`, or else in a sum from
    /// outside.
    fn block(&mut self, symbol: &str) -> Option<Node> {
        let (outer, mut node) = (self.scope.variables.len(), Node { symbol: "Block", ..Node::default() });
        let count = if self.blocks == 0 { self.statements_left } else { self.rng.usize(1..=3) };
        self.blocks += 1;
        for at in 0..count {
            if at == 0 || self.statements_left > 0 {
                self.statements_left = self.statements_left.saturating_sub(1);
                node.parts.extend(self.symbol("S", 3).map(Part::Node));
            }
        }
        self.blocks -= 1;
        let sums = self.scope.variables[..outer]
            .iter()
            .filter(|it| it.kind == "f64" && it.is_writable && !it.is_hidden);
        let sum = self.rng.choice(sums.map(|it| it.place.clone()).collect::<Vec<_>>());
        let mut terms = Node::leaf("", "");
        let declared = self.scope.variables[outer..].to_vec();
        for variable in declared {
            if self.rng.u8(..8) > 0 {
                let narrow = Scope { variables: vec![variable], ..self.scope.clone() };
                let scope = std::mem::replace(&mut self.scope, narrow);
                terms.parts.extend(self.symbol("Term", 0).map(Part::Node));
                self.scope = scope;
            }
        }
        if symbol == "Body" {
            node.symbol = "Body";
            node.parts.extend([Part::Node(self.symbol("F", 1)?), Part::Node(terms)]);
        } else if let Some(sum) = sum.filter(|_| terms.parts.len() > 1 && symbol == "Block") {
            let parts = vec![Part::Text(format!("{sum} += 0.5")), Part::Node(terms), Part::Text(";".into())];
            node.parts.push(Part::Node(Node { symbol: "S", parts, names: Vec::new() }));
        }
        Some(node)
    }

    fn template(&mut self, template: &str, instance: &mut Instance) -> Option<()> {
        let (template, mut outer) = (self.choose_alternatives(template), Vec::new());
        let mut rest = &*template;
        while let Some(first) = rest.chars().next() {
            rest = &rest[first.len_utf8()..];
            match first {
                '«' => {
                    let (directives, after) = rest.split_once('»').expect("a directive is closed");
                    directives.split(", ").try_for_each(|directive| self.directive(directive, instance))?;
                    rest = after;
                }
                '⟦' | '⟪' => {
                    let (item, after) = rest.split_once(['⟧', '⟫']).expect("a helper is closed");
                    let mut barred = self.scope.barred.clone();
                    // What is outside cannot see the helpers and types that are inside.
                    let needs_inside = ["closures", "helpers", "options", "structs"].map(String::from);
                    barred.extend(needs_inside.into_iter().filter(|_| first == '⟪'));
                    let inner = Scope { barred, is_outside: first == '⟪', ..Scope::default() };
                    let scope = std::mem::replace(&mut self.scope, inner);
                    let parts = std::mem::take(&mut instance.node.parts);
                    self.template(item, instance)?;
                    let parts = std::mem::replace(&mut instance.node.parts, parts);
                    let symbol = if first == '⟪' { OUTSIDE } else { "" };
                    instance.node.parts.push(Part::Item(Node { symbol, parts, ..Node::default() }));
                    (self.scope, rest) = (scope, after);
                }
                '$' => {
                    let word = words(rest).next().expect("a word follows a `$`");
                    let part = match word.starts_with(char::is_uppercase) {
                        true => {
                            let depth =
                                self.rng.usize(instance.depth.saturating_sub(2)..instance.depth.max(1));
                            Part::Node(self.symbol(word, depth)?)
                        }
                        false => Part::Text(self.name(word, instance)),
                    };
                    instance.node.parts.push(part);
                    rest = &rest[word.len()..];
                }
                _ => {
                    match first {
                        '(' | '[' | '{' | '⟨' => outer.push(self.scope.clone()),
                        ')' | ']' | '}' | '⟩' => self.scope = outer.pop().expect("brackets are balanced"),
                        _ => {}
                    }
                    let first = if first == '§' { '$' } else { first };
                    match instance.node.parts.last_mut() {
                        _ if matches!(first, '⟨' | '⟩') => {}
                        Some(Part::Text(text)) => text.push(first),
                        _ => instance.node.parts.push(Part::Text(first.into())),
                    }
                }
            }
        }
        Some(())
    }

    fn choose_alternatives(&mut self, template: &str) -> String {
        let choose = |(at, piece): (usize, &str)| {
            let alternatives: Vec<_> = piece.split('¦').collect();
            if at % 2 == 0 { piece } else { alternatives[self.rng.usize(..alternatives.len())] }.to_owned()
        };
        template.split(['‹', '›']).enumerate().map(choose).collect()
    }

    fn name(&mut self, word: &str, instance: &mut Instance) -> String {
        let fresh = || {
            self.names += 1;
            instance.node.names.push_mut(format!("{word}_{}", self.names)).clone()
        };
        instance.names.entry(word.into()).or_insert_with(fresh).clone()
    }

    fn spelled(&mut self, place: &str, instance: &mut Instance) -> String {
        let mut pieces = place.split('$');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| {
            let word = words(piece).next().unwrap_or_default();
            text + &self.name(word, instance) + &piece[word.len()..]
        })
    }

    fn directive(&mut self, directive: &str, instance: &mut Instance) -> Option<()> {
        let access = |kind: &str| {
            kind.strip_prefix("mut ").map_or((kind.to_owned(), false), |kind| (kind.into(), true))
        };
        if let Some((name, text)) = directive.split_once(" is ") {
            instance.names.insert(name[1..].into(), text.into());
            return Some(());
        }
        if let Some((place, kind)) = directive.split_once(": ") {
            let (place, (kind, is_writable)) = (self.spelled(place, instance), access(kind));
            let variable = Variable { place, kind, is_writable, is_hidden: false };
            if variable.kind == "ref" {
                self.scope.variables.push(Variable {
                    place: format!("(*{})", variable.place),
                    kind: "f64".into(),
                    ..variable.clone()
                });
            }
            self.scope.variables.push(variable);
            return Some(());
        }
        if let Some((name, kind)) = directive.split_once(" = ") {
            let place = self.pick(access(kind), instance)?;
            instance.names.insert(name[1..].into(), place);
            return Some(());
        }
        let (verb, objects) = directive.split_once(' ').unwrap_or((directive, ""));
        let objects = self.spelled(objects, instance);
        let is_named =
            |variable: &Variable| objects.split(' ').any(|place| root(place) == root(&variable.place));
        for variable in &mut self.scope.variables {
            match verb {
                "read" => variable.is_writable &= !is_named(variable),
                "hide" => variable.is_hidden |= is_named(variable),
                "only" | "closure" => variable.is_writable &= is_named(variable),
                _ => {}
            }
            variable.is_hidden |= verb == "alone" && !is_named(variable)
                || verb == "closure" && is_a(&variable.kind, "jump")
                || verb == "forget" && is_a(&variable.kind, &objects);
        }
        self.scope.barred.extend(objects.split(' ').filter(|_| verb == "bar").map(String::from));
        self.scope.has_sizes |= verb == "sizes";
        self.scope.loops += usize::from(verb == "loop");
        (self.scope.loops <= DEEPEST_LOOPS).then_some(())
    }

    /// A variable that the row has not picked yet. The later ones are likelier.
    fn pick(&mut self, (kind, is_written): (String, bool), instance: &mut Instance) -> Option<String> {
        let fits = |it: &&Variable| {
            is_a(&it.kind, &kind)
                && !it.is_hidden
                && (it.is_writable || !is_written)
                && instance.picked.iter().all(|other| other != root(&it.place))
        };
        let found: Vec<_> = self.scope.variables.iter().filter(fits).collect();
        let at = self.rng.choice(0..found.len())?.max(self.rng.usize(..found.len()));
        instance.picked.push(root(&found[at].place).into());
        Some(found[at].place.clone())
    }
}
