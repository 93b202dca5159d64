//! A shadow that has its whole length, and so never grows.

use super::{Items, Windows};

pub struct Lengthened<'a, W: ?Sized>(&'a mut W);

#[inline(always)]
pub fn lengthened<S: Windows + ?Sized>(shadow: &mut S, len: usize) -> Lengthened<'_, S::Window> {
    Lengthened(shadow.window_mut(0, len))
}

impl<W: Items + ?Sized> Items for Lengthened<'_, W> {
    type Item = W::Item;

    #[inline(always)]
    fn item(&self, at: usize) -> Option<&W::Item> {
        self.0.item(at)
    }

    #[inline(always)]
    fn item_mut(&mut self, at: usize) -> &mut W::Item {
        self.0.item_mut(at)
    }
}

impl<W: Windows + ?Sized> Windows for Lengthened<'_, W> {
    type Window = W::Window;

    #[inline(always)]
    fn window(&self, start: usize, len: usize) -> Option<&W::Window> {
        self.0.window(start, len)
    }

    #[inline(always)]
    fn window_mut(&mut self, start: usize, len: usize) -> &mut W::Window {
        self.0.window_mut(start, len)
    }

    #[inline(always)]
    fn floats_mut(&mut self, start: usize, len: usize) -> Option<&mut [f64]> {
        self.0.floats_mut(start, len)
    }

    #[inline(always)]
    fn floats(&self) -> Option<&[f64]> {
        self.0.floats()
    }
}
