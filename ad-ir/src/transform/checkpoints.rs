//! Takes the mark off each checkpointed loop that has no tape to save.
//!
//! Needs the residuals in place.

use crate::hash::HashSet;
use crate::ir::{Function, OpKind, Phase};

pub fn prune(function: &mut Function, report: &mut Vec<String>) {
    let mut kept = HashSet::default();
    function.body.walk(&mut |op| {
        let Some((site, _)) = op.checkpoint().filter(|(site, _)| *site == op.regions[0].id) else { return };
        let body = &op.regions[0];
        let is_fused =
            body.ops.iter().any(|op| matches!(op.kind, OpKind::Checkpoint(_)) && op.args.is_empty());
        let tapes = body.any(&mut |op| {
            matches!(op.kind, OpKind::Tape(_)) || op.call().is_some_and(|call| call.phase == Phase::Record)
        });
        if is_fused || !tapes {
            report.push("A checkpointed loop has no tape that grows, so it keeps no snapshots.".into());
        } else {
            report.push("A checkpointed loop keeps snapshots, and tapes one iteration at a time.".into());
            kept.insert(site);
        }
    });
    function.body.retain(|op| !matches!(op.kind, OpKind::Checkpoint(site) if !kept.contains(&site)));
}
