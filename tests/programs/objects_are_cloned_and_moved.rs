//! Boxed objects that are cloned, moved between `Vec`s, and reached by a path, a `?Sized` parameter or an `impl dyn`.

use pullback::{Differentiable, autodiff};
use std::rc::Rc;

#[autodiff]
trait Tile {
    fn surface(&self) -> f64;
    fn stretch(&mut self, by: f64);
    fn boxed_tile(&self) -> Box<dyn Tile>;
}

impl Clone for Box<dyn Tile> {
    fn clone(&self) -> Self {
        self.boxed_tile()
    }
}

impl dyn Tile {
    fn cost(&self, price: f64) -> f64 {
        price * self.surface()
    }
}

#[derive(Clone, Differentiable)]
struct Square(f64);

#[autodiff]
impl Tile for Square {
    fn surface(&self) -> f64 {
        self.0 * self.0
    }

    fn stretch(&mut self, by: f64) {
        self.0 *= by;
    }

    fn boxed_tile(&self) -> Box<dyn Tile> {
        Box::new(self.clone())
    }
}

#[derive(Differentiable)]
struct Floor {
    tiles: Vec<Box<dyn Tile>>,
    spare: Option<Box<dyn Tile>>,
}

impl Floor {
    fn spare_tile(&self) -> Option<&dyn Tile> {
        self.spare.as_deref()
    }

    fn into_surface(self) -> f64 {
        self.tiles.into_iter().map(|tile| tile.surface()).sum()
    }
}

fn side<T: Tile + ?Sized>(tile: &T) -> f64 {
    tile.surface().sqrt()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut tiles: Vec<Box<dyn Tile>> = x.iter().map(|&side| Box::new(Square(side)) as _).collect();
    let mut copies = tiles.clone();
    copies[1].stretch(x[2]);
    let mut tail = copies.split_off(1);
    tail.append(&mut copies);
    let first: f64 = tiles.drain(..1).map(|tile| tile.cost(x[3])).sum();
    let shared: Rc<dyn Tile> = Rc::from(tiles.remove(0));
    let mut floor = Floor { tiles: tail, spare: None };
    floor.spare.get_or_insert_with(|| Box::new(Square(first))).stretch(x[1]);
    let spare = floor.spare_tile().map_or(0.0, |tile| tile.surface());
    let last = match tiles.pop().map(|tile| (x[0], tile)) {
        Some((sign, _)) if sign > 0.0 => sign,
        Some((_, tile)) => tile.surface(),
        None => 0.0,
    };
    spare * side(&*shared) + Tile::surface(shared.as_ref()) * floor.into_surface() + last
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
