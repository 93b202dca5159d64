//! Where an expression can differ from what it is on absent entries.
//!
//! The answer is a formula over the sparse accesses. That of `a * b + c` is `a ∧ b ∨ c`: wherever it is
//! false, the expression is 0. For `a.cos()` it is `a`, with the fill 1.

use crate::ir::{Access, Expr, Kind, Nest, Statement, Ty, Update};
use syn::{BinOp, UnOp};

/// A condition that storing more entries never makes false.
#[derive(Clone, PartialEq)]
pub enum Formula {
    Constant(bool),
    Stored(Access),
    And(Box<[Formula; 2]>),
    Or(Box<[Formula; 2]>),
}

pub const EVERYWHERE: Formula = Formula::Constant(true);
pub const NOWHERE: Formula = Formula::Constant(false);

impl Formula {
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(holds), other) | (other, Self::Constant(holds)) => {
                if holds {
                    other
                } else {
                    NOWHERE
                }
            }
            (left, right) if left == right => left,
            (left, right) => Self::And(Box::new([left, right])),
        }
    }

    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(holds), other) | (other, Self::Constant(holds)) => {
                if holds {
                    EVERYWHERE
                } else {
                    other
                }
            }
            (left, right) if left == right => left,
            (left, right) => Self::Or(Box::new([left, right])),
        }
    }

    /// Builds something else of the same shape.
    pub fn fold<T>(
        &self,
        leaf: &impl Fn(&Self) -> T,
        and: &impl Fn(T, T) -> T,
        or: &impl Fn(T, T) -> T,
    ) -> T {
        match self {
            Self::And(both) => and(both[0].fold(leaf, and, or), both[1].fold(leaf, and, or)),
            Self::Or(both) => or(both[0].fold(leaf, and, or), both[1].fold(leaf, and, or)),
            Self::Constant(_) | Self::Stored(_) => leaf(self),
        }
    }

    /// What is left of it once some accesses are known to be stored or absent.
    pub fn given(&self, known: impl Fn(&Access) -> Option<bool>) -> Self {
        let leaf = |leaf: &Self| match leaf {
            Self::Stored(access) => known(access).map_or_else(|| leaf.clone(), Self::Constant),
            constant => constant.clone(),
        };
        self.fold(&leaf, &Self::and, &Self::or)
    }

    pub fn holds(&self, is_stored: impl Fn(&Access) -> bool) -> bool {
        self.given(|access| Some(is_stored(access))) == EVERYWHERE
    }

    /// Whether it is false wherever `access` is absent.
    pub fn needs(&self, access: &Access) -> bool {
        !self.holds(|other| other != access)
    }

    /// Itself as the guards of a statement.
    pub fn guards(&self) -> Vec<Expr> {
        let leaf = |leaf: &Self| match leaf {
            Self::Stored(access) => Expr::stored(access.clone()),
            _ => Expr::zero(&Ty::named("bool")),
        };
        let join = |op: BinOp| move |left, right| Expr::binary(op, left, right);
        if *self == EVERYWHERE {
            return Vec::new();
        }
        self.fold(&leaf, &join(syn::parse_quote!(&&)), &join(syn::parse_quote!(||))).conjuncts()
    }
}

/// The expression is `fill` wherever `varies` is false.
#[derive(Clone)]
pub struct Sparsity {
    pub varies: Formula,
    pub fill: f64,
}

const UNKNOWN: Sparsity = Sparsity { varies: EVERYWHERE, fill: f64::NAN };

impl Sparsity {
    /// Where the expression may be other than `value`.
    fn differs_from(&self, value: f64) -> Formula {
        if self.fill == value { self.varies.clone() } else { EVERYWHERE }
    }
}

impl Nest {
    /// Where `expr` may be non-zero, or true.
    pub fn nonzero(&self, expr: &Expr) -> Formula {
        self.sparsity(expr).differs_from(0.0)
    }

    pub fn sparsity(&self, expr: &Expr) -> Sparsity {
        let operands: Vec<_> = expr.operands().iter().map(|operand| self.sparsity(operand)).collect();
        let absorbed = |fill: f64, operands: &[Sparsity]| {
            let varies = operands.iter().fold(EVERYWHERE, |all, operand| all.and(operand.differs_from(fill)));
            (varies != EVERYWHERE).then_some(Sparsity { varies, fill })
        };
        let decided = match &expr.kind {
            Kind::Constant(_, value) => Some(Sparsity { varies: NOWHERE, fill: *value }),
            Kind::Read(access) | Kind::Stored(access) if self.is_sparse(access) => {
                Some(Sparsity { varies: Formula::Stored(access.clone()), fill: 0.0 })
            }
            // An absent entry times infinity is zero, and so is one divided by zero.
            Kind::Binary(BinOp::Mul(_) | BinOp::And(_) | BinOp::BitAnd(_), _) => absorbed(0.0, &operands),
            Kind::Binary(BinOp::Div(_), _) if expr.ty.is_float() => absorbed(0.0, &operands[..1]),
            Kind::Binary(BinOp::Or(_) | BinOp::BitOr(_), _) if expr.ty.is_bool() => absorbed(1.0, &operands),
            Kind::If(_) => Some(choice(&operands[0], &operands[1], &operands[2])),
            _ => None,
        };
        let evaluated = || {
            let fill = evaluate(expr, &operands.iter().map(|operand| operand.fill).collect::<Vec<_>>())?;
            let varies = operands.iter().fold(NOWHERE, |any, operand| any.or(operand.varies.clone()));
            Some(Sparsity { varies, fill })
        };
        let found =
            decided.or_else(evaluated).filter(|found| found.varies != EVERYWHERE && !found.fill.is_nan());
        found.map_or(UNKNOWN, |Sparsity { varies, fill }| Sparsity {
            varies,
            fill: if expr.ty.0 == "f32" { f64::from(fill as f32) } else { fill },
        })
    }

    /// Where the new value of a fold may differ from the current one.
    fn changes(&self, value: &Expr) -> Formula {
        match (&value.kind, value.operands()) {
            (Kind::Current, _) => NOWHERE,
            (Kind::Binary(BinOp::Add(_) | BinOp::Sub(_), _), [left, right]) if left.reads_current() => {
                self.changes(left).or(self.nonzero(right))
            }
            (Kind::Binary(BinOp::Mul(_) | BinOp::Div(_), _), [left, right]) if left.reads_current() => {
                self.changes(left).or(self.sparsity(right).differs_from(1.0))
            }
            (Kind::Binary(BinOp::And(_) | BinOp::BitAnd(_), _), [left, right])
                if value.ty.is_bool() && left.reads_current() =>
            {
                self.changes(left).or(self.sparsity(right).differs_from(1.0))
            }
            (Kind::Method(name, _), [left, right, sum]) if name == "mul_add" => {
                self.changes(sum).or(self.nonzero(left).and(self.nonzero(right)))
            }
            (Kind::If(_), [condition, then, otherwise]) => {
                let condition = self.sparsity(condition);
                let then = condition.differs_from(0.0).and(self.changes(then));
                then.or(condition.differs_from(1.0).and(self.changes(otherwise)))
            }
            _ => EVERYWHERE,
        }
    }

    /// Where its guards may all hold.
    pub fn reach(&self, statement: &Statement) -> Formula {
        statement.guards.iter().fold(EVERYWHERE, |all, guard| all.and(self.nonzero(guard)))
    }

    /// Where the statement has to run.
    pub fn support(&self, statement: &Statement) -> Formula {
        self.reach(statement).and(match statement.update {
            Update::Sum | Update::Initialize => self.nonzero(&statement.value),
            Update::Fold { .. } => self.changes(&statement.value),
        })
    }
}

fn choice(condition: &Sparsity, then: &Sparsity, otherwise: &Sparsity) -> Sparsity {
    let with_fill = |fill: f64| {
        let then = condition.differs_from(0.0).and(then.differs_from(fill));
        Sparsity { varies: then.or(condition.differs_from(1.0).and(otherwise.differs_from(fill))), fill }
    };
    let candidates = [0.0, otherwise.fill, then.fill].map(with_fill);
    candidates.into_iter().find(|candidate| candidate.varies != EVERYWHERE).unwrap_or(UNKNOWN)
}

/// The outermost operation of `expr`, on these operands.
fn evaluate(expr: &Expr, operands: &[f64]) -> Option<f64> {
    // Beyond this an integer may wrap, or a float may not hold it.
    let is_exact =
        |value: &f64| !expr.ty.is_integer() || (0.0..=127.0).contains(value) && value.fract() == 0.0;
    let value = match (&expr.kind, operands) {
        (Kind::Unary(UnOp::Neg(_), _), &[x]) => -x,
        (Kind::Unary(UnOp::Not(_), _), &[x]) if expr.ty.is_bool() => 1.0 - x,
        (Kind::Cast(_), &[x]) => x,
        (Kind::Binary(op, _), &[a, b]) => match op {
            BinOp::Add(_) => a + b,
            BinOp::Sub(_) => a - b,
            BinOp::Mul(_) => a * b,
            BinOp::Div(_) => a / b,
            BinOp::Rem(_) => a % b,
            BinOp::Eq(_) => f64::from(a == b),
            BinOp::Ne(_) => f64::from(a != b),
            BinOp::Lt(_) => f64::from(a < b),
            BinOp::Le(_) => f64::from(a <= b),
            BinOp::Gt(_) => f64::from(a > b),
            BinOp::Ge(_) => f64::from(a >= b),
            BinOp::And(_) | BinOp::BitAnd(_) if expr.ty.is_bool() => a.min(b),
            BinOp::Or(_) | BinOp::BitOr(_) if expr.ty.is_bool() => a.max(b),
            BinOp::BitXor(_) if expr.ty.is_bool() => f64::from(a != b),
            _ => return None,
        },
        (Kind::Method(name, _), _) => method(&name.to_string(), operands)?,
        _ => return None,
    };
    Some(value).filter(is_exact)
}

/// Only results that are exact on every platform are given.
fn method(name: &str, operands: &[f64]) -> Option<f64> {
    const ODD: &str = "sqrt cbrt sin tan asin atan sinh tanh asinh atanh exp_m1 ln_1p to_degrees to_radians \
                       floor ceil round round_ties_even trunc fract";
    Some(match (name, operands) {
        (_, [0.0]) if ODD.split_whitespace().any(|known| known == name) => 0.0,
        ("exp" | "exp2" | "cos" | "cosh", [0.0]) => 1.0,
        ("ln" | "log2" | "log10" | "acos" | "acosh", [1.0]) => 0.0,
        ("sqrt" | "recip", [1.0]) | ("powi" | "powf", [1.0, _]) => 1.0,
        ("powi" | "powf", &[0.0, exponent]) if exponent > 0.0 => 0.0,
        ("hypot", [0.0, 0.0]) | ("copysign", [0.0, _]) => 0.0,
        ("abs", [x]) => x.abs(),
        ("max", &[a, b]) => a.max(b),
        ("min", &[a, b]) => a.min(b),
        ("midpoint", &[a, b]) => a.midpoint(b),
        ("clamp", &[x, low, high]) if low <= high => x.clamp(low, high),
        ("mul_add", &[a, b, c]) => a.mul_add(b, c),
        ("is_nan", [x]) => f64::from(x.is_nan()),
        ("is_finite", [x]) => f64::from(x.is_finite()),
        ("is_infinite", [x]) => f64::from(x.is_infinite()),
        ("is_normal" | "is_subnormal", [0.0]) => 0.0,
        _ => return None,
    })
}
