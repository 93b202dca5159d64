//! The text form of a schedule: what became of each of the user's loops, and why not more.

use super::{Lanes, LoopPlan, Schedule};
use crate::Derivative;
use crate::analysis::{Declined, Reason, Verdict, name_of_var};
use crate::hash::HashMap;
use crate::ir::{Callee, Function, OpKind, Optimisation, Region, RegionId};
use crate::syntax::last_name;
use crate::transform::{Decisions, PrimalLoop, Within};
use proc_macro2::Span;

pub struct Explanation {
    /// Each before those inside it. A loop that was unrolled is not among them.
    pub loops: Vec<ExplainedLoop>,
    /// What is taped and why, a sentence each.
    pub taping: Vec<String>,
}

pub struct ExplainedLoop {
    pub span: Span,
    /// How many loops are around it.
    pub depth: usize,
    pub remarks: Vec<Remark>,
}

pub struct Remark {
    /// A few words, such as "not fused".
    pub fact: String,
    /// Each with the operation that is at fault.
    pub reasons: Vec<(String, Span)>,
}

impl Explanation {
    pub(crate) fn of(schedule: &Schedule, decisions: Decisions) -> Self {
        let mut explainer = Explainer { schedule, decisions: &decisions, scheduled: HashMap::default() };
        explainer.find(&schedule.function.body, None);
        let loops = decisions.loops.iter().map(|primal| explainer.explain(primal)).collect();
        Self { loops, taping: decisions.sentences }
    }

    /// `line` gives the line that a span starts in.
    pub fn text(&self, line: impl Fn(Span) -> usize) -> String {
        let mut text = String::new();
        for ExplainedLoop { span, depth, remarks } in &self.loops {
            let indent = "    ".repeat(*depth);
            text += &format!("{indent}The loop at line {}:\n", line(*span));
            for Remark { fact, reasons } in remarks {
                text += &format!("{indent}  {fact}\n");
                for (reason, culprit) in reasons {
                    let is_elsewhere = line(*culprit) != line(*span);
                    let at = if is_elsewhere { format!(" (line {})", line(*culprit)) } else { String::new() };
                    text += &format!("{indent}    {reason}{at}\n");
                }
            }
        }
        text.extend(self.taping.iter().map(|sentence| format!("{sentence}\n")));
        text
    }
}

pub(crate) fn calls(function: &Function, line: impl Fn(Span) -> usize) -> Vec<String> {
    let mut sentences = Vec::new();
    function.body.walk(&mut |op| {
        let name = op.call().map(|call| match &call.callee {
            Callee::Function(path) | Callee::Associated { path, .. } => last_name(&path.path),
            Callee::Method(name, _) | Callee::Callback(name) => name.to_string(),
            Callee::Operator(operator) => operator.method_name(),
            Callee::Conversion(..) => "from".into(),
            Callee::Stored => "a stored closure".into(),
            Callee::Exchange => "a change of a map or a heap".into(),
            Callee::Dense(name, _) => name.to_string(),
        });
        let sentence = name.map(|name| format!("`{name}` at line {} is a call.", line(op.span)));
        sentences.extend(sentence.filter(|sentence| !sentences.contains(sentence)));
    });
    [sentences, function.reasons_for_calls.clone()].concat()
}

impl Remark {
    fn new(fact: impl Into<String>) -> Self {
        Self { fact: fact.into(), reasons: Vec::new() }
    }
}

/// A loop of the derivative.
struct Scheduled<'s> {
    plan: &'s LoopPlan<'s>,
    /// The plan of a loop around it that does its work too, in a word or two.
    taken_by: Option<&'static str>,
}

struct Explainer<'s> {
    schedule: &'s Schedule<'s>,
    decisions: &'s Decisions,
    /// By body.
    scheduled: HashMap<RegionId, Scheduled<'s>>,
}

impl Explainer<'_> {
    fn find(&mut self, region: &Region, taken_by: Option<&'static str>) {
        for op in &region.ops {
            let mut takes_inner = taken_by;
            if let OpKind::Loop(_) = op.kind {
                let plan = self.schedule.of_loop(op);
                self.scheduled.insert(op.regions[0].id, Scheduled { plan, taken_by });
                if plan.products.is_ok() {
                    takes_inner = Some("product");
                } else if plan.packs.is_ok() {
                    takes_inner = taken_by.or(Some("packs"));
                }
            }
            op.regions.iter().for_each(|inner| self.find(inner, takes_inner));
        }
    }

    fn explain(&self, primal: &PrimalLoop) -> ExplainedLoop {
        let PrimalLoop { body, span, depth, .. } = *primal;
        let mut remarks = Vec::new();
        let fusion = self.fusion(primal);
        remarks.extend(fusion.map(|verdict| self.either(verdict, "fused", "not fused")));
        if let Some(&verdict) = self.decisions.threads.get(&body) {
            remarks.push(self.either(verdict, "parts on rayon's threads", "parts on one thread"));
        }

        let forward = match fusion {
            _ if self.schedule.derivative == Derivative::Tangent => "value and tangent",
            Some(Ok(())) => "both sweeps",
            _ => "forward sweep",
        };
        let halves = [(forward, Some(&body)), ("reverse sweep", self.decisions.mirrors.get(&body))];
        for (half, body) in halves {
            let scheduled = body.and_then(|body| self.scheduled.get(body));
            remarks.extend(scheduled.and_then(|scheduled| self.half(half, scheduled)));
        }

        if self.decisions.stencil_copies.contains(&body) {
            remarks.push(Remark::new("stencil taped as one copy"));
        }
        if self.decisions.fallbacks.contains_key(&body) {
            remarks.push(Remark::new("not fused if a buffer is longer than the loop that fills it"));
        }
        if remarks.is_empty() {
            remarks.push(Remark::new("left out"));
        }
        ExplainedLoop { span, depth, remarks }
    }

    /// `None` in a body that fuses nothing.
    fn fusion(&self, primal: &PrimalLoop) -> Option<Verdict<()>> {
        if !matches!(self.schedule.derivative, Derivative::Fused | Derivative::SecondFused) {
            return None;
        }
        let function = self.schedule.function;
        let reason = match primal.within {
            _ if function.options.checks_finite => Reason::ChecksFinite,
            _ if !function.allows(Optimisation::Fuse) => Reason::SwitchedOff,
            Within::Branch => Reason::InBranch,
            Within::Closure => Reason::InClosure,
            Within::Function | Within::Loop => Reason::InUnfusedLoop,
        };
        let unreached = Err(Declined { reason, span: primal.span });
        Some(self.decisions.fusion.get(&primal.body).copied().unwrap_or(unreached))
    }

    /// `None` for a loop on threads, which has been remarked on.
    fn half(&self, half: &str, Scheduled { plan, taken_by }: &Scheduled) -> Option<Remark> {
        let mut reasons = Vec::new();
        let how = match (taken_by, plan.lanes()) {
            _ if plan.threads.is_some() => return None,
            (Some(outer), _) => format!("in the outer {outer}"),
            _ if plan.products.is_ok() => "as a matrix product".into(),
            (None, Lanes::Packs(packs)) => format!("in packs of {}", packs.lanes()),
            (None, Lanes::Vectors(vectors)) => match vectors.may_overlap(self.schedule.function) {
                Some(root) => format!(
                    "in vectors unless parts of {} overlap",
                    name_of_var(self.schedule.function, root)
                ),
                None => "in vectors".into(),
            },
            (None, Lanes::Scalar) if plan.search.is_ok() => "as a search".into(),
            (None, Lanes::Scalar) => {
                reasons = self.why_scalar(plan);
                "scalar".into()
            }
        };
        // Most loops are nothing like a product, and their authors know it.
        if let Err(declined @ Declined { reason: Reason::NeedsFastMath | Reason::Overlap(_), .. }) =
            plan.products
        {
            reasons.push(self.because("no matrix product, ", declined));
        }
        Some(Remark { fact: format!("{half} {how}"), reasons })
    }

    fn why_scalar(&self, plan: &LoopPlan) -> Vec<(String, Span)> {
        let (&Err(vectors), &Err(packs)) = (&plan.vectors, &plan.packs) else { return Vec::new() };
        // Vectors are only for innermost loops, and a loop that would prefer them lacks packs for their
        // reason.
        match (vectors.reason, packs.reason) {
            (Reason::InnerLoop, _) => vec![self.because("", packs)],
            (first, second) if first == second || second == Reason::VectorsAreFaster => {
                vec![self.because("", vectors)]
            }
            _ => vec![self.because("no vectors, ", vectors), self.because("no packs, ", packs)],
        }
    }

    fn either(&self, verdict: Verdict<()>, granted: &str, declined: &str) -> Remark {
        match verdict {
            Ok(()) => Remark::new(granted),
            Err(why) => Remark { fact: declined.into(), reasons: vec![self.because("", why)] },
        }
    }

    fn because(&self, opening: &str, Declined { reason, span }: Declined) -> (String, Span) {
        (format!("{opening}because {}", reason.describe(self.schedule.function)), span)
    }
}
