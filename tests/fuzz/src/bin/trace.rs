//! Any bytes as a stored trace. They give an error, or a trace that prints and is stored again unchanged.

#![no_main]

use pullback::prob::TreeTrace;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(trace) = serde_json::from_slice::<TreeTrace>(bytes) else { return };
    let stored = serde_json::to_string(&trace).unwrap();
    let again: TreeTrace = serde_json::from_str(&stored).unwrap();
    assert_eq!((serde_json::to_string(&again).unwrap(), again.to_string()), (stored, trace.to_string()));
});
