//! Types that the runtime only lists in its impls. Without `std` no program has a value of one.

use core::convert::Infallible;
use core::marker::PhantomData;

#[derive(Clone, Copy)]
pub enum Instant {}
pub enum IoError {}
pub struct Mutex<T: ?Sized>(Infallible, PhantomData<T>);
pub struct OnceLock<T>(Infallible, PhantomData<T>);
pub struct RwLock<T: ?Sized>(Infallible, PhantomData<T>);
pub struct Sender<T>(Infallible, PhantomData<T>);
pub struct SyncSender<T>(Infallible, PhantomData<T>);
