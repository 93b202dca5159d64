//! What has to be saved for code that may run a second time: the step of a checkpointed loop, and a closure
//! that is passed to a function, which may have a checkpoint of its own.
//!
//! The *state* is what the code changes, and is saved again and again. The *context* is what it only reads,
//! and is saved once, unless it is still there for the second run.

use super::Usage;
use crate::analysis::walks::{Walk, walks};
use crate::analysis::{Definition, Followed, Layout, Reload, Slot, Surroundings, followed};
use crate::hash::HashMap;
use crate::ir::{Function, Op, Phase, Region, RegionId, Storage, Value};

#[derive(Clone, PartialEq, Eq)]
pub enum Input {
    Value(Value),
    Slot(Slot),
}

pub struct Saved {
    pub state: Vec<Input>,
    pub context: Vec<Input>,
    /// It uses the tangent of a parameter of a closure around it, for which no copy can stand.
    pub has_closure_tangent: bool,
}

impl Saved {
    pub fn is_empty(&self) -> bool {
        self.state.is_empty() && self.context.is_empty() && !self.has_closure_tangent
    }
}

pub struct Checkpoint<'a> {
    /// The loop in the forward sweep.
    pub forward: &'a Op,
    pub saved: Saved,
    /// The walks that go on from step to step.
    pub walks: Vec<Walk<'a>>,
}

pub struct Closure<'a> {
    /// Its body in the forward sweep.
    pub body: &'a Region,
    pub surroundings: Surroundings,
    pub saved: Saved,
}

pub struct Reruns<'a> {
    pub followed: Followed,
    pub walks: Vec<Walk<'a>>,
    /// By the site in their markers.
    pub checkpoints: HashMap<RegionId, Checkpoint<'a>>,
    /// By the site of the call, and the position among its regions.
    pub closures: HashMap<(u32, usize), Closure<'a>>,
}

impl<'a> Reruns<'a> {
    pub(super) fn of(function: &'a Function, usage: &Usage) -> Self {
        let mut reruns = Self {
            followed: followed(function),
            walks: walks(function),
            checkpoints: HashMap::default(),
            closures: HashMap::default(),
        };
        let mut marked = HashMap::<_, Vec<_>>::default();
        let mut records = Vec::new();
        function.body.walk(&mut |op| {
            if let Some((site, _)) = op.checkpoint() {
                marked.entry(site).or_default().push(op);
            }
            if let Some(call) = op.call().filter(|call| call.phase == Phase::Record && !op.regions.is_empty())
            {
                records.push((call.site, op));
            }
        });
        if marked.is_empty() && records.is_empty() {
            return reruns;
        }

        let no_mirrors = HashMap::default();
        let saver = Saver { function, usage, layout: Layout::of(function, &no_mirrors) };
        for (site, halves) in marked {
            let [forward, mirror] = halves[..] else { unreachable!("a marked loop has one mirror") };
            let body = &forward.regions[0];
            let walks: Vec<_> =
                reruns.walks.iter().filter(|walk| walk.spans.contains(&site)).cloned().collect();
            let remade: Vec<_> = walks.iter().map(Walk::source).collect();
            let surroundings = Surroundings::of_loop(function, body, &reruns.followed, &remade);
            let second = saver.layout.definitions[mirror.results[0]].position;
            let mut saved = saver.saved(&surroundings, forward, second);
            saved.state.extend(body.params[1..].iter().copied().map(Input::Value));
            reruns.checkpoints.insert(site, Checkpoint { forward, saved, walks });
        }
        let replays = saver.layout.replay_positions();
        for (site, record) in records {
            for (at, body) in record.regions.iter().enumerate() {
                let surroundings = Surroundings::of_closure(function, record, body, &reruns.followed);
                let saved = saver.saved(&surroundings, record, replays[&site]);
                reruns.closures.insert((site, at), Closure { body, surroundings, saved });
            }
        }
        reruns
    }
}

struct Saver<'a> {
    function: &'a Function,
    usage: &'a Usage,
    layout: Layout<'a>,
}

impl Saver<'_> {
    /// What to save of `around` at `first`, for a second run at the position `second`.
    fn saved(&self, around: &Surroundings, first: &Op, second: usize) -> Saved {
        let function = self.function;
        let start = self.outermost_around(first);
        let is_still_there = |slot: &Slot| {
            let reload = || self.layout.reload(&slot.place(function), false, &start, Some(second));
            self.layout.homes.get(&slot.var).is_none_or(|&home| home == function.body.id)
                && reload() == Some(Reload::InScope)
        };
        let is_closure_tangent = |slot: &Slot| {
            let data = &function.vars[slot.var];
            data.shadow && matches!(data.storage, Storage::Callback)
        };
        let values = around.values.iter().filter(|value| !self.usage.constants.contains_key(value));
        let read = around.read.iter().filter(|slot| !is_closure_tangent(slot) && !is_still_there(slot));
        let written = around.written.iter().filter(|slot| !is_closure_tangent(slot));
        Saved {
            state: written.cloned().map(Input::Slot).collect(),
            context: values.copied().map(Input::Value).chain(read.cloned().map(Input::Slot)).collect(),
            has_closure_tangent: around.read.iter().chain(&around.written).any(is_closure_tangent),
        }
    }

    /// Where the outermost operation around `op` starts. It may be a loop, all of whose writes then come
    /// between the two runs.
    fn outermost_around(&self, op: &Op) -> Definition<'static> {
        let body = &self.function.body;
        let mut position = 1;
        for outermost in &body.ops {
            let mut size = 0;
            let mut is_around = false;
            outermost.walk(&mut |inner| {
                size += 1;
                is_around |= inner.id() == op.id();
            });
            if is_around {
                break;
            }
            position += size;
        }
        Definition { op: None, region: body.id, position }
    }
}
