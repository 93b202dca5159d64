//! The methods of `HashMap`, `BTreeMap` and `BinaryHeap`.
//!
//! A *slot* is a copy of a key with its name, by which an entry is written to. Each method makes as many searches as a
//! constant number of `std`'s would.

use super::{Definition, shelf};

pub(super) const MAPS: &[Definition] = shelf! {
    get(m, key) {
        let found = search(m, key);
        if is_found(found) { Some(found_value(m, found)) } else { None }
    }
    get_key_value(m, key) {
        let found = search(m, key);
        if is_found(found) { Some((found_key(m, found), found_value(m, found))) } else { None }
    }
    get_mut(m, key) {
        let found = search(m, key);
        if is_found(found) { Some(slot_value(m, found_slot(m, found))) } else { None }
    }
    contains_key(m, key) { is_found(search(m, key)) }
    insert(m, key, value) { exchange(m, given_slot(m, key), Some(value)) }
    remove(m, key) {
        let found = search(m, key);
        if is_found(found) { exchange(m, found_slot(m, found), None) } else { None }
    }
    remove_entry(m, key) { removed_entry(m, search(m, key)) }
    entry(m, key) { entry_at(m, given_slot(m, key)) }
    iter(m) { walk_of(m, entries(m), |found| (found_key(m, found), found_value(m, found))) }
    range(m, range) { walk_of(m, entries(m, range), |found| (found_key(m, found), found_value(m, found))) }
    keys(m) { walk_of(m, entries(m), |found| found_key(m, found)) }
    values(m) { walk_of(m, entries(m), |found| found_value(m, found)) }
    iter_mut(m) { slots_of(m, entries(m), |key, slot| (key, slot_value(m, slot))) }
    range_mut(m, range) { slots_of(m, entries(m, range), |key, slot| (key, slot_value(m, slot))) }
    values_mut(m) { slots_of(m, entries(m), |_, slot| slot_value(m, slot)) }
    first_key_value(m) { m.iter().next() }
    last_key_value(m) { m.iter().rev().next() }
    first_entry(m) { occupied(m, next_entry(m, owned(entries(m)))) }
    last_entry(m) { occupied(m, last_entry(m, owned(entries(m)))) }
    split_off(m, key) {
        let tail = owned(empty_like(m));
        for slot in slots_of(m, entries_from(m, key), |_, slot| slot) {
            tail.insert(slot_key(m, slot), exchange(m, slot, None).unwrap());
        }
        *tail
    }
    pop_first(m) { removed_entry(m, next_entry(m, owned(entries(m)))) }
    pop_last(m) { removed_entry(m, last_entry(m, owned(entries(m)))) }
    into_iter(m) { emptied(owned(*m)) }
    into_values(m) { emptied(owned(*m)).map(|(_, value)| value) }
    into_keys(m) { emptied(owned(*m)).map(|(key, _)| key) }
    drain(m) {
        let taken = owned(empty_like(m));
        swap(m, taken);
        emptied(taken)
    }
    retain(m, keep) {
        for (key, slot) in slots_of(m, entries(m), |key, slot| (key, slot)) {
            if !keep(key, slot_value(m, slot)) {
                exchange(m, slot, None);
            }
        }
    }
    clear(m) { m.retain(|_, _| false) }
    extend(m, items) {
        for (key, value) in items {
            m.insert(copied(key), copied(value));
        }
    }
    append(m, other) {
        for (key, value) in emptied(other) {
            m.insert(key, value);
        }
    }
    reserve | shrink_to(m, _room) {}
    shrink_to_fit(m) {}
};

/// The methods of `Entry`, `OccupiedEntry` and `VacantEntry`, each of which is a map `m` and a slot.
pub(super) const ENTRIES: &[Definition] = shelf! {
    or_insert(e, m, slot, value) { filled(m, slot, || value) }
    or_insert_with(e, m, slot, make) { filled(m, slot, make) }
    or_insert_with_key(e, m, slot, make) { filled(m, slot, || make(&slot_key(m, slot))) }
    or_default(e, m, slot) { filled(m, slot, || default_value(m)) }
    and_modify(e, m, slot, change) {
        if is_filled(m, slot) {
            change(slot_value(m, slot));
        }
        e
    }
    key(e, m, slot) { &slot_key(m, slot) }
    into_key(e, m, slot) { slot_key(m, slot) }
    get(e, m, slot) { &*slot_value(m, slot) }
    get_mut | into_mut(e, m, slot) { slot_value(m, slot) }
    insert(e, m, slot, value) {
        let old = exchange(m, slot, Some(value));
        if is_vacant(e) { slot_value(m, slot) } else { old.unwrap() }
    }
    remove(e, m, slot) { exchange(m, slot, None).unwrap() }
    remove_entry(e, m, slot) { (slot_key(m, slot), exchange(m, slot, None).unwrap()) }
};

/// A heap is also a sequence, and has the methods that view one.
pub(super) const HEAPS: &[Definition] = shelf! {
    push(h, item) {
        exchange(h, (), Some(item));
    }
    pop(h) { exchange(h, (), None) }
    peek(h) { if len(h) > 0 { Some(at(h, 0)) } else { None } }
    extend(h, more) {
        let items = taken_items(h);
        let n = len(items);
        items.extend(more);
        rearrange(items, swaps_by_extending(&*items, n));
        *h = heaped(*items);
    }
    append(h, other) {
        let items = taken_items(h);
        let n = len(items);
        for x in moved_items(taken_items(other)) {
            items.push(x);
        }
        rearrange(items, swaps_by_appending(&*items, n));
        *h = heaped(*items);
    }
    retain(h, keep) {
        let items = taken_items(h);
        let are_kept = items.iter().map(keep).collect::<Vec<bool>>();
        rearrange(items, swaps_by_retaining(&*items, &are_kept));
        items.truncate(are_kept.iter().filter(|is_kept| **is_kept).count());
        *h = heaped(*items);
    }
    drain(h) { moved_items(taken_items(h)) }
    clear(h) { while let Some(_) = h.pop() {} }
    reserve | reserve_exact | shrink_to(h, _room) {}
    shrink_to_fit(h) {}
};

/// What those are written in, beside intrinsics.
pub(super) const KEYED_PARTS: &[Definition] = shelf! {
    walk_of(m, entries, item) {
        let state = owned(entries);
        let items = generator(
            |emit, resumable| loop {
                let found = next_entry(m, state);
                if !is_found(found) {
                    break;
                }
                emit(item(found));
            },
            || {
                generator(|emit, resumable| loop {
                    let found = last_entry(m, state);
                    if !is_found(found) {
                        break;
                    }
                    emit(item(found));
                })
            },
        );
        with_size(items, || entries_left(&*state))
    }
    slots_of(m, entries, item) {
        let keys = owned(copied_keys(m, entries));
        indexed(len(keys), |i| item(at(&*keys, i), given_slot(m, duplicate(at(keys, i)))), true)
    }
    emptied(m) {
        let slots = slots_of(m, entries(m), |_, slot| slot);
        slots.map(|slot| (slot_key(m, slot), exchange(m, slot, None).unwrap()))
    }
    removed_entry(m, found) {
        if is_found(found) {
            let slot = found_slot(m, found);
            Some((slot_key(m, slot), exchange(m, slot, None).unwrap()))
        } else {
            None
        }
    }
    occupied(m, found) { if is_found(found) { Some(occupied_at(m, found_slot(m, found))) } else { None } }
    // Takes the items out of a heap, as a `Vec`.
    taken_items(h) {
        let taken = owned(empty_like(h));
        swap(h, taken);
        owned(unheaped(*taken))
    }
    lodged(borrow) {
        match option(borrow) {
            Some(place) => {
                if is_taken_cheaply(place) {
                    let value = owned(rt::default_like(&*place));
                    swap(place, value);
                    Some(*value)
                } else {
                    Some(duplicate(place))
                }
            }
            _ => None,
        }
    }
    sent_home(borrow, room) {
        if let Some(place) = option(borrow) {
            swap(place, room.as_mut().unwrap());
        }
    }
    guest(room) { room.as_mut() }
    drawn(state) {
        generator(|emit, resumable| {
            while let Some(x) = exchange(state, (), None) {
                emit(x);
            }
        })
    }
    all_items(it) {
        let out = owned(empty_vec(0));
        for x in it {
            let n = len(out);
            assert!(n < 1 << 24, "a derivative makes all the items of a boxed iterator at once, and these do not end");
            insert(out, n, x);
        }
        *out
    }
    filled(m, slot, make) {
        if !is_filled(m, slot) {
            exchange(m, slot, Some(make()));
        }
        slot_value(m, slot)
    }
    collected_into(m, items) {
        for (key, value) in items {
            m.insert(key, value);
        }
        *m
    }
    // The items of a `Vec` that cannot be copied.
    moved_items(s) {
        s.reverse();
        let items = generator(|emit, resumable| {
            while let Some(x) = s.pop() {
                emit(x);
            }
        });
        with_size(items, || len(s))
    }
};
