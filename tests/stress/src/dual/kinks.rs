//! Operations that choose: comparisons, steps, and kinks with their conventions.

use super::{Bounded, Dual, Run, Side, add_to};
use std::cmp::Ordering;

/// What the first operand gets of the derivative at a tie.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    Half,
    All,
    /// Anything from nothing to all, as in a running maximum.
    Open,
}

impl Dual {
    /// Where it equals `other`, the one of them that is to be `wanted`.
    fn tied(self, other: Self, wanted: Ordering, share: Share) -> Self {
        let lead = |part: usize| {
            let [own, others] = [self, other].map(|it| it.slopes[part].unwrap_or_default());
            let lead = own.exact - others.exact;
            let noise = Run::current(|run| run.precision.choose(1e-12, 1e-4)) * (own.size + others.size);
            if lead.abs() <= noise { 0.0 } else { lead }
        };
        let leads = [0, 1, 2].map(lead);
        let side = Run::current(|run| {
            let is_kink = leads != [0.0; 3];
            run.has_kink |= is_kink;
            run.has_undecided_kink |= is_kink && (leads[1] == 0.0 || share == Share::Open);
            run.side
        });
        let lead = match side {
            None if share == Share::All => return self,
            None => return self.shared(other, share),
            Some(Side::AlongFirst) if leads[0] != 0.0 => leads[0],
            Some(Side::AlongFirst | Side::AlongSecond) => leads[1],
            Some(Side::AgainstSecond) => -leads[1],
        };
        if lead.total_cmp(&0.0) == wanted { self } else { other }
    }

    fn shared(self, other: Self, share: Share) -> Self {
        let slopes = [0, 1, 2].map(|part| {
            let [own, others] = [self, other].map(|it| it.slopes[part].unwrap_or_default());
            let shared =
                if share == Share::Open { own.between(others) } else { (own + others) * Bounded::of(0.5) };
            self.slopes[part].or(other.slopes[part]).and(Some(shared))
        });
        Self {
            value: self.value,
            slopes,
            drift: self.drift.max(other.drift),
            gain: self.gain.max(other.gain),
        }
    }

    fn extreme(self, other: Self, wanted: Ordering, share: Share) -> Self {
        match self.partial_cmp(&other) {
            Some(Ordering::Equal) => {
                Run::current(|run| run.is_unspecified |= self.value.to_bits() != other.value.to_bits());
                self.tied(other, wanted, share)
            }
            Some(order) if order == wanted => self,
            Some(_) => other,
            None if !self.value.is_nan() => self,
            None if !other.value.is_nan() => other,
            None => (self + other).unjudged(),
        }
    }

    pub fn max(self, other: Self) -> Self {
        self.extreme(other, Ordering::Greater, Share::Half)
    }

    pub fn min(self, other: Self) -> Self {
        self.extreme(other, Ordering::Less, Share::Half)
    }

    pub fn running_max(self, other: Self) -> Self {
        self.extreme(other, Ordering::Greater, Share::Open)
    }

    pub fn running_min(self, other: Self) -> Self {
        self.extreme(other, Ordering::Less, Share::Open)
    }

    pub fn clamp(self, low: Self, high: Self) -> Self {
        match self {
            _ if self < low => low,
            _ if self > high => high,
            _ if self == low => self.tied(low, Ordering::Greater, Share::All),
            _ if self == high => self.tied(high, Ordering::Less, Share::All),
            _ => self,
        }
    }

    pub fn abs(self) -> Self {
        self.decide(0.0);
        if self.value == 0.0 {
            return Self { value: 0.0, ..self.tied(-self, Ordering::Greater, Share::Half) };
        }
        self.unary(self.value.abs(), self.value.signum(), 0.0)
    }

    /// The length of a vector of zeros. On a side, it is the part of the vector that points there.
    pub(super) fn length_at_origin(parts: &[Self]) -> Self {
        let direction = |part: usize| -> Vec<f64> {
            parts.iter().map(|it| it.slopes[part].unwrap_or_default().exact).collect()
        };
        let length = |direction: &[f64]| direction.iter().fold(0.0, |length: f64, &it| length.hypot(it));
        let [first, second, mixed] = [0, 1, 2].map(direction);
        let side = Run::current(|run| {
            let is_kink = length(&first) + length(&second) + length(&mixed) != 0.0;
            run.has_kink |= is_kink;
            run.has_undecided_kink |= is_kink && length(&second) < 1e-4;
            run.side
        });
        let (toward, sign) = match side {
            None => (second, 0.0),
            Some(Side::AlongFirst) if length(&first) > 0.0 => (first, 1.0),
            Some(Side::AlongFirst | Side::AlongSecond) => (second, 1.0),
            Some(Side::AgainstSecond) => (second, -1.0),
        };
        let whole = length(&toward);
        let mut result = Self::of(0.0);
        for (part, step) in parts.iter().zip(toward) {
            part.decide(0.0);
            let weight = Bounded::of(if whole > 0.0 { sign * step / whole } else { 0.0 });
            for (sum, slope) in result.slopes.iter_mut().zip(part.slopes) {
                if let Some(slope) = slope {
                    add_to(sum, weight * slope);
                }
            }
        }
        result
    }

    /// A square root that goes into a buffer.
    pub fn sqrt_of_duals(self) -> Self {
        self.sqrt().stored()
    }

    /// A cube root that does.
    pub fn cbrt_of_duals(self) -> Self {
        self.cbrt().stored()
    }

    fn stored(self) -> Self {
        Run::current(|run| run.has_stored_root |= self.value == 0.0 && !self.is_constant());
        self
    }

    /// `of_root`, a function of its square root that has the slope `limit` at zero.
    fn through_root(self, of_root: Self, limit: f64) -> Self {
        self.decide(0.0);
        if self.value != 0.0 {
            return of_root;
        }
        Run::current(|run| run.has_limit = true);
        self.unary(of_root.value, limit, f64::NAN)
    }

    pub fn square_of_root(self) -> Self {
        self.through_root(self.sqrt().powi(2), 1.0)
    }

    pub fn cosine_of_root(self) -> Self {
        self.through_root(self.sqrt().cos(), -0.5)
    }

    fn stepped(self, value: f64) -> Self {
        self.decide((self.value * 2.0).round() / 2.0);
        Self::of(value)
    }

    pub fn floor(self) -> Self {
        self.stepped(self.value.floor())
    }

    pub fn round(self) -> Self {
        self.stepped(self.value.round())
    }

    pub fn fract(self) -> Self {
        self - self.stepped(self.value.trunc())
    }

    pub fn to_usize(self) -> usize {
        self.stepped(self.value).value as usize
    }

    pub fn total_cmp(&self, other: &Self) -> Ordering {
        let order = self.partial_cmp(other);
        Run::current(|run| {
            run.is_unspecified |= order.is_none();
            // The sign of a sum that is zero depends on how it starts.
            run.is_fragile |= self.value == 0.0 && other.value == 0.0;
        });
        self.value.total_cmp(&other.value)
    }
}

impl PartialEq for Dual {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Dual {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.decide(other.value);
        other.decide(self.value);
        self.value.partial_cmp(&other.value)
    }
}
