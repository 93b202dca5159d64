//! Takes the mark off each checkpointed loop that has no tape to save, or cannot run twice.

use crate::ir::*;
use std::collections::HashSet;

pub fn prune(function: &mut Function, report: &mut Vec<String>) {
    let mut kept = HashSet::new();
    function.body.walk(&mut |op| {
        let Some((site, _)) = op.checkpoint().filter(|(site, _)| *site == op.regions[0].id) else { return };
        let body = &op.regions[0];
        let is_fused = body.ops.iter().any(|op| matches!(op.kind, OpKind::Checkpoint(_)) && op.args.is_empty());
        let tapes = body.any(&mut |op| matches!(op.kind, OpKind::Tape(_)) || op.call().is_some_and(|call| call.phase == Phase::Record));
        if is_fused || !tapes {
            report.push("A checkpointed loop has no tape that grows, so it keeps no snapshots.".into());
        } else if reaches_its_caller(function, body) {
            report.push("A checkpointed loop is taped in full: it uses a closure of its caller's, which runs only once.".into());
        } else {
            report.push("A checkpointed loop keeps snapshots, and tapes one iteration at a time.".into());
            kept.insert(site);
        }
    });
    function.body.retain(|op| !matches!(op.kind, OpKind::Checkpoint(site) if !kept.contains(&site)));
}

/// Whether `body` calls a closure parameter, or names the parameter of a closure around it.
fn reaches_its_caller(function: &Function, body: &Region) -> bool {
    let mut inner = HashSet::new();
    body.any(&mut |op| {
        for argument in op.call().into_iter().flat_map(|call| &call.arguments) {
            if let Pass::Closure(_, parameters) = &argument.pass {
                inner.extend(parameters.iter().map(|&(var, _)| var));
            }
        }
        op.call().is_some_and(|call| matches!(call.callee, Callee::Callback(_)))
            || op.places.iter().any(|place| {
                matches!(function.vars[place.root].storage, Storage::Callback) && !inner.contains(&place.root)
            })
    })
}
