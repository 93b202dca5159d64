//! The methods of `Option` and `Result`.

use super::{Definition, shelf};

pub(super) const VARIANTS: &[Definition] = shelf! {
    is_some | is_ok(o) {
        match o {
            Some(_) => true,
            _ => false,
        }
    }
    is_none | is_err(o) {
        match o {
            Some(_) => false,
            _ => true,
        }
    }
    is_some_and | is_ok_and(o, f) { o.map_or(false, f) }
    is_none_or(o, f) { o.map_or(true, f) }
    unwrap(o) {
        match o {
            Some(x) => x,
            _ => {
                unwrap_failure(o);
                unreachable!()
            }
        }
    }
    expect(o, text) {
        match o {
            Some(x) => x,
            _ => {
                unwrap_failure(o, text);
                unreachable!()
            }
        }
    }
    unwrap_or(o, other) {
        match o {
            Some(x) => x,
            _ => other,
        }
    }
    unwrap_or_default(o) {
        match o {
            Some(x) => x,
            _ => rt::default(),
        }
    }
    unwrap_or_else(o, f) {
        match o {
            Some(x) => x,
            _ => recover(o, f),
        }
    }
    map_or(o, other, f) {
        match o {
            Some(x) => f(x),
            _ => other,
        }
    }
    map_or_else(o, other, f) {
        match o {
            Some(x) => f(x),
            _ => recover(o, other),
        }
    }
    map(o, f) {
        match o {
            Some(x) => success(f(x), o),
            _ => failure(o),
        }
    }
    map_err(o, f) {
        match o {
            Ok(x) => Ok(x),
            Err(error) => Err(f(error)),
        }
    }
    and_then(o, f) {
        match o {
            Some(x) => like_failure(f(x), o),
            _ => failure(o),
        }
    }
    and(o, other) {
        match o {
            Some(_) => other,
            _ => failure(o),
        }
    }
    or(o, other) {
        match o {
            Some(x) => success(x, o),
            _ => other,
        }
    }
    or_else(o, f) {
        match o {
            Some(x) => success(x, o),
            _ => recover(o, f),
        }
    }
    filter(o, keep) {
        match o {
            Some(x) => {
                if keep(&x) {
                    Some(x)
                } else {
                    None
                }
            }
            _ => None,
        }
    }
    zip(o, other) {
        match o {
            Some(x) => option(other).map(|y| (x, y)),
            _ => None,
        }
    }
    flatten(o) { o.and_then(|x| x) }
    ok(o) {
        match o {
            Some(x) => Some(x),
            _ => None,
        }
    }
    err(o) {
        match o {
            Ok(_) => None,
            Err(error) => Some(error),
        }
    }
    ok_or(o, error) {
        match o {
            Some(x) => Ok(x),
            _ => Err(error),
        }
    }
    ok_or_else(o, f) {
        match o {
            Some(x) => Ok(x),
            _ => Err(f()),
        }
    }
    copied | cloned(o) { o.map(|x| duplicate(x)) }
    as_deref(o) { if is_lending(o) || is_boxed(o) { o.as_ref().map(|x| dereferenced(x)) } else { o.as_ref() } }
    as_deref_mut(o) { if is_lending(o) || is_boxed(o) { o.as_mut().map(|x| dereferenced(x)) } else { o.as_mut() } }
    as_ref(o) {
        if is_lending(o) {
            lent_payloads(o)
        } else if is_result(o) {
            match &o {
                Ok(x) => Ok(x),
                Err(error) => Err(error),
            }
        } else {
            match &o {
                Some(x) => Some(x),
                _ => None,
            }
        }
    }
    as_mut(o) {
        if is_lending(o) {
            lent_payloads_mut(o)
        } else if is_result(o) {
            match &mut o {
                Ok(x) => Ok(x),
                Err(error) => Err(error),
            }
        } else {
            match &mut o {
                Some(x) => Some(x),
                _ => None,
            }
        }
    }
    iter(o) { iterate(o.as_ref()) }
    iter_mut(o) { iterate(o.as_mut()) }
    into_iter(o) {
        let mut full = true;
        let items = generator(|emit, resumable| {
            if full {
                full = false;
                if let Some(x) = o {
                    emit(x);
                }
            }
        });
        with_size(items, || if full && o.is_some() { 1usize } else { 0usize })
    }
    as_slice(o) { virtual_slice(if o.is_some() { 1usize } else { 0usize }, |_| o.as_ref().unwrap()) }
    as_mut_slice(o) { virtual_slice(if o.is_some() { 1usize } else { 0usize }, |_| o.as_mut().unwrap()) }
    xor(o, other) {
        let other = option(other);
        match o {
            Some(x) => {
                if other.is_some() {
                    None
                } else {
                    Some(x)
                }
            }
            _ => other,
        }
    }
    unzip(o) {
        match o {
            Some((a, b)) => (Some(a), Some(b)),
            _ => (None, None),
        }
    }
    transpose(o) {
        if is_result(o) {
            match o {
                Ok(x) => option(x).map(|x| Ok(x)),
                Err(error) => Some(Err(error)),
            }
        } else {
            match o {
                Some(x) => option(x, Ok(())).map(|x| Some(x)),
                _ => Ok(None),
            }
        }
    }
    inspect(o, f) {
        if let Some(x) = &o {
            f(x);
        }
        o
    }
    inspect_err(o, f) {
        if let Err(error) = &o {
            f(error);
        }
        o
    }
    is_err_and(o, f) { o.err().is_some_and(f) }
    unwrap_err(o) { o.err().expect("called `Result::unwrap_err()` on an `Ok` value") }
    expect_err(o, text) { o.err().expect(text) }
};
