//! The keys of maps, as shadows and the tape hold them.
//!
//! A shadow outlives every borrow, and `HashMap<&str, _>` has to have the same one whatever its lifetime is. So a
//! key goes by a *name*, whose type is not the key's. That of a short text or a small key needs no allocation.

use super::{Tape, Taped};
use std::any::Any;
use std::cmp::Ordering;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::mem::MaybeUninit;
use std::sync::Arc;

/// What the key of a map with differentiated values has to be, beside what the map asks.
#[diagnostic::on_unimplemented(
    message = "a map with differentiated values needs keys that are `Clone`, `Send` and `Sync`, and `{Self}` is not"
)]
pub trait MapKey: Clone + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<K: Clone + Send + Sync + 'static> MapKey for K {}

/// Two keys of one map are equal just if their names are.
#[derive(Clone)]
pub enum Name {
    /// They compare as the keys do.
    Short([u64; 3]),
    Small(u64, Small),
    Hashed(u64, Arc<dyn Equated>),
    Sorted(Sorted),
}

pub trait Equated: Any + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<K: MapKey + Eq> Equated for K {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

type Room = MaybeUninit<[u64; 2]>;

/// A key that fits in two words, and owns nothing.
#[derive(Clone, Copy)]
pub struct Small {
    room: Room,
    /// Gives the key in `room` its type back.
    view: fn(&Room) -> &dyn Equated,
}

impl Small {
    #[inline(always)]
    #[expect(unsafe_code, reason = "see below")]
    fn of<K: MapKey + Eq>(key: &K) -> Option<Self> {
        if size_of::<K>() > size_of::<Room>()
            || align_of::<K>() > align_of::<Room>()
            || std::mem::needs_drop::<K>()
        {
            return None;
        }
        let mut room = Room::uninit();
        // SAFETY: a `K` fits, and is aligned.
        unsafe { room.as_mut_ptr().cast::<K>().write(key.clone()) };
        // SAFETY: `view` is only given this room or a copy of it. A key without a destructor frees nothing that a
        // copy points to, and it is only compared.
        Some(Self { room, view: |room| unsafe { &*room.as_ptr().cast::<K>() } })
    }

    #[inline]
    fn key(&self) -> &dyn Equated {
        (self.view)(&self.room)
    }
}

trait Compared: Any + Send + Sync {
    fn compare(&self, other: &dyn Any) -> Ordering;
}

impl<K: MapKey + Ord> Compared for K {
    fn compare(&self, other: &dyn Any) -> Ordering {
        self.cmp(other.downcast_ref().expect("the keys of one map have one type"))
    }
}

/// A key that may not be `Hash`.
#[derive(Clone)]
pub struct Sorted(Arc<dyn Compared>);

impl Ord for Sorted {
    fn cmp(&self, other: &Self) -> Ordering {
        (*self.0).compare(&*other.0)
    }
}

impl PartialOrd for Sorted {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Sorted {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Sorted {}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Short(a), Self::Short(b)) => a == b,
            (Self::Small(_, a), Self::Small(_, b)) => a.key().equals(b.key()),
            (Self::Hashed(_, a), Self::Hashed(_, b)) => (**a).equals(&**b),
            (Self::Sorted(a), Self::Sorted(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Name {}

impl Hash for Name {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Short(words) => words.iter().for_each(|&word| state.write_u64(word)),
            Self::Small(hash, _) | Self::Hashed(hash, _) => state.write_u64(*hash),
            Self::Sorted(_) => {}
        }
    }
}

/// Hashes a few words, by folded products.
#[derive(Default)]
pub struct NameHasher(u64);

impl Hasher for NameHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            self.write_u64(u64::from_le_bytes(word));
        }
    }
    #[inline]
    fn write_u64(&mut self, word: u64) {
        const ODD: u128 = 0x9e37_79b9_7f4a_7c15;
        let product = u128::from(self.0 ^ word).wrapping_add(1) * ODD;
        self.0 = (product >> 64) as u64 ^ product as u64;
    }
    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

/// A word that compares as the integer does.
trait Word: Copy {
    fn word(self) -> u64;
}

macro_rules! words {
    ($($sign:expr => $($integer:ty)*;)*) => {$($(
        impl Word for $integer {
            #[inline(always)]
            fn word(self) -> u64 {
                self as u64 ^ $sign
            }
        }
    )*)*};
}
words! {
    0 => u8 u16 u32 u64 usize char;
    1 << 63 => i8 i16 i32 i64 isize;
}

/// The text that a key is. The tests fold away.
#[inline(always)]
fn text_of(key: &dyn Any) -> Option<&str> {
    let owned = key.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| key.downcast_ref::<&str>().copied())
}

impl Name {
    #[inline]
    pub fn of_text(text: &str) -> Self {
        let mut bytes = [0; 24];
        let Some(room) = bytes[..23].get_mut(..text.len()) else { return Self::hashed(&text.to_owned()) };
        room.copy_from_slice(text.as_bytes());
        bytes[23] = text.len() as u8;
        let (words, _) = bytes.as_chunks();
        Self::Short(std::array::from_fn(|at| u64::from_be_bytes(words[at])))
    }

    #[inline]
    pub fn of_hashed<K: MapKey + Hash + Eq>(key: &K) -> Self {
        Self::of_standard(key).unwrap_or_else(|| Self::hashed(key))
    }

    #[inline]
    pub fn of_sorted<K: MapKey + Ord>(key: &K) -> Self {
        Self::of_standard(key).unwrap_or_else(|| Self::Sorted(Sorted(Arc::new(key.clone()))))
    }

    #[inline]
    fn hashed<K: MapKey + Hash + Eq>(key: &K) -> Self {
        let hash = BuildHasherDefault::<NameHasher>::default().hash_one(key);
        match Small::of(key) {
            Some(small) => Self::Small(hash, small),
            None => Self::Hashed(hash, Arc::new(key.clone())),
        }
    }

    /// The name of a text, or of up to three integers.
    #[inline]
    fn of_standard(key: &dyn Any) -> Option<Self> {
        macro_rules! integers {
            ($shape:pat => $words:expr; $($ty:ty),*) => {$(
                if let Some(&$shape) = key.downcast_ref::<$ty>() {
                    return Some(Self::Short($words));
                }
            )*};
        }
        integers!(a => [a.word(), 0, 0]; usize, u8, u16, u32, u64, isize, i8, i16, i32, i64, char);
        integers!((a, b) => [a.word(), b.word(), 0]; (usize, usize), (u32, u32), (i32, i32), (i64, i64));
        integers!((a, b, c) => [a.word(), b.word(), c.word()]; (usize, usize, usize), (i32, i32, i32));
        text_of(key).map(Self::of_text)
    }

    /// An order of the keys of a `HashMap` that is the same for its tangent: their own for texts and integers.
    pub(crate) fn compare_hashed<K: MapKey + Hash + Eq>(a: &K, b: &K) -> Ordering {
        if let Some((a, b)) = text_of(a).zip(text_of(b)) {
            return a.cmp(b);
        }
        let rank = |key: &K| match Self::of_standard(key) {
            Some(Self::Short(words)) => words,
            _ => [BuildHasherDefault::<DefaultHasher>::default().hash_one(key); 3],
        };
        let order = rank(a).cmp(&rank(b));
        assert!(
            order.is_ne() || a == b,
            "two keys of a `HashMap` have one hash, so its floats have no order; derive `Hash`, or use a `BTreeMap`"
        );
        order
    }
}

impl Taped for Name {
    #[inline]
    fn push_on(self, tape: &mut Tape) {
        match self {
            Self::Short(words) => tape.push((words, true)),
            _ => {
                tape.names.push(self);
                tape.push(false);
            }
        }
    }
    #[inline]
    fn pop_off(tape: &mut Tape) -> Self {
        if tape.pop() { Self::Short(tape.pop()) } else { tape.names.pop().expect("the name was pushed") }
    }
}
