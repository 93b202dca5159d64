//! A program as the tree of the grammar's choices, which is what shrinking cuts.

use std::collections::HashSet;

#[derive(Clone)]
pub enum Part {
    Text(String),
    Node(Node),
    /// A helper, which is printed beside the function and not where it stands.
    Item(Node),
}

/// The symbol of a helper that stands outside the function's module, with no attributes but its own.
pub const OUTSIDE: &str = "Outside";

pub struct Item {
    pub text: String,
    pub is_outside: bool,
}

#[derive(Clone, Default)]
pub struct Node {
    pub symbol: &'static str,
    pub parts: Vec<Part>,
    /// The names that it brings in. No two in a program are alike.
    pub names: Vec<String>,
}

impl Node {
    pub fn leaf(symbol: &'static str, text: &str) -> Self {
        Self { symbol, parts: vec![Part::Text(text.into())], names: Vec::new() }
    }

    pub fn print(&self, items: &mut Vec<Item>) -> String {
        let print = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Node(node) => node.print(items),
            Part::Item(node) => {
                let text = node.print(items);
                items.push(Item { text, is_outside: node.symbol == OUTSIDE });
                String::new()
            }
        };
        self.parts.iter().map(print).collect()
    }

    /// Itself and all inside it, each before its own.
    pub fn nodes(&self) -> Vec<&Self> {
        let inner = self.parts.iter().flat_map(|part| match part {
            Part::Text(_) => Vec::new(),
            Part::Node(node) | Part::Item(node) => node.nodes(),
        });
        [self].into_iter().chain(inner).collect()
    }

    /// With `other` for the one at `position` among [`Self::nodes`].
    pub fn replaced(&self, mut position: usize, other: &Self) -> Self {
        if position == 0 {
            return other.clone();
        }
        let mut copy = self.clone();
        for part in &mut copy.parts {
            let (Part::Node(node) | Part::Item(node)) = part else { continue };
            let size = node.nodes().len();
            if position <= size {
                *node = node.replaced(position - 1, other);
                break;
            }
            position -= size;
        }
        copy
    }

    /// Whether every made-up name in it is still brought in.
    pub fn is_closed(&self) -> bool {
        let names: HashSet<_> =
            self.nodes().into_iter().flat_map(|node| &node.names).map(|name| &**name).collect();
        let mut items = Vec::new();
        let own = self.print(&mut items);
        items
            .iter()
            .map(|item| &item.text)
            .chain([&own])
            .flat_map(|text| words(text))
            .all(|word| !is_made_up(word) || names.contains(word))
    }
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Such names are a word, an underscore and a number.
pub fn is_made_up(word: &str) -> bool {
    word.rsplit_once('_').is_some_and(|(_, number)| number.parse::<u32>().is_ok())
}
