#![allow(dead_code)]

use pullback::autodiff;

#[autodiff]
trait Keyed {
    type Key;
}

#[autodiff]
trait Source: Keyed {
    fn scaled(&self, by: f64) -> f64;
}

#[autodiff(wrt(x))]
fn with_an_associated_type(source: &dyn Source<Key = u8>, x: f64) -> f64 {
    source.scaled(x) // error
}

fn main() {}
