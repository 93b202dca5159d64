//! The methods that move a reference to a slice along. `rest` is a unique reference to that reference.

use super::{Definition, shelf};

pub(super) const CURSORS: &[Definition] = shelf! {
    split_off_first(rest) {
        let all = *rest;
        if len(all) > 0 {
            *rest = part(all, 1, len(all) - 1);
            Some(at(all, 0))
        } else {
            None
        }
    }
    split_off_last(rest) {
        let all = *rest;
        if len(all) > 0 {
            *rest = part(all, 0, len(all) - 1);
            Some(at(all, len(all) - 1))
        } else {
            None
        }
    }
    split_off(rest, range) {
        let all = *rest;
        let (start, end) = bounds(all, range);
        let has_wrapped = is_inclusive(range) && end == 0;
        if !has_wrapped && start <= end && end <= len(all) {
            *rest = if is_open_ended(range) { part(all, 0, start) } else { part(all, end, len(all) - end) };
            Some(part(all, start, end - start))
        } else {
            None
        }
    }
};
