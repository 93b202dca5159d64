//! Side effects that leave a log, so that one which is repeated, dropped or moved shows.

use std::cell::RefCell;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Note(usize),
    Draw,
    Peek(bool),
}

thread_local!(static LOG: RefCell<Vec<Effect>> = const { RefCell::new(Vec::new()) });

/// Logs it, and gives a number that depends on how many came before.
fn happen(effect: Effect) -> usize {
    LOG.with_borrow_mut(|log| {
        log.push(effect);
        log.len() * 7 % 11
    })
}

pub fn take_log() -> Vec<Effect> {
    LOG.take()
}

pub fn note(number: usize) {
    happen(Effect::Note(number));
}

pub fn draw() -> f32 {
    happen(Effect::Draw) as f32 * 0.23 - 1.1
}

pub fn coin() -> bool {
    draw() > 0.0
}

pub fn peek(is_positive: bool) -> bool {
    happen(Effect::Peek(is_positive));
    is_positive
}
