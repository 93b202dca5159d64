//! The expressions in the table of partials, parsed. They hold no tokens, so they outlive an expansion.

use crate::operations::{Binary, IntFn};
use crate::partials::{FloatFn, Operand};
use syn::{Expr, Lit, Pat, Stmt};

#[derive(Debug)]
pub enum Formula {
    /// The digits of a float.
    Float(Box<str>),
    /// The digits of an integer, which has the type of the row's integer operand.
    Integer(Box<str>),
    /// The operands are numbered first, then the result, then what each `let` around it binds.
    Variable(usize),
    /// Whether the partial will be differentiated too.
    Again,
    /// An integer as a float.
    Real(Box<Self>),
    /// A product whose factors multiply a derivative one after the other.
    Steps(Box<[Self; 2]>),
    Neg(Box<Self>),
    Binary(Binary, Box<[Self; 2]>),
    FloatFn(FloatFn, Vec<Self>),
    IntFn(IntFn, Vec<Self>),
    /// A condition, and the value if it holds and if it does not.
    If(Box<[Self; 3]>),
    /// The value of the next variable, and a formula that uses it.
    Let(Box<[Self; 2]>),
}

impl Formula {
    pub(super) fn parse(text: &str, operands: &[Operand]) -> Self {
        let expr = syn::parse_str(text).expect("the table's macro has parsed it as an expression");
        let names = operands.iter().map(|operand| operand.name).chain(["y"]);
        Parser { variables: names.map(String::from).collect() }.expr(&expr)
    }

    /// Its value, if it is a literal float or the negative of one.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Float(digits) => digits.parse().ok(),
            Self::Neg(negated) => Some(-negated.number()?),
            _ => None,
        }
    }

    pub fn is_zero(&self) -> bool {
        self.number() == Some(0.0)
    }
}

struct Parser {
    variables: Vec<String>,
}

impl Parser {
    fn expr(&mut self, expr: &Expr) -> Formula {
        match expr {
            Expr::Lit(literal) if let Lit::Float(number) = &literal.lit => {
                Formula::Float(number.base10_digits().into())
            }
            Expr::Lit(literal) if let Lit::Int(number) = &literal.lit => {
                Formula::Integer(number.base10_digits().into())
            }
            Expr::Path(name) if name.path.is_ident("AGAIN") => Formula::Again,
            Expr::Path(name) => {
                let number = self.variables.iter().rposition(|variable| name.path.is_ident(variable));
                Formula::Variable(number.expect("a row binds every name that it uses"))
            }
            Expr::Paren(inner) => self.expr(&inner.expr),
            Expr::Block(inner) => self.block(&inner.block.stmts),
            Expr::Call(call) if is_name(&call.func, "real") => Formula::Real(self.expr(&call.args[0]).into()),
            Expr::Call(call) if is_name(&call.func, "steps") => {
                Formula::Steps([self.expr(&call.args[0]), self.expr(&call.args[1])].into())
            }
            Expr::Unary(unary) if let syn::UnOp::Neg(_) = unary.op => {
                Formula::Neg(self.expr(&unary.expr).into())
            }
            Expr::Binary(binary) if let Some((operator, false)) = Binary::of(&binary.op) => {
                Formula::Binary(operator, [self.expr(&binary.left), self.expr(&binary.right)].into())
            }
            Expr::MethodCall(call) => self.method(call),
            Expr::If(choice) if let Some((_, otherwise)) = &choice.else_branch => {
                let condition = self.expr(&choice.cond);
                Formula::If([condition, self.block(&choice.then_branch.stmts), self.expr(otherwise)].into())
            }
            _ => unreachable!("the table of partials has only the forms above"),
        }
    }

    fn method(&mut self, call: &syn::ExprMethodCall) -> Formula {
        let name = call.method.to_string();
        let mut operands = vec![self.expr(&call.receiver)];
        for argument in &call.args {
            operands.push(self.expr(argument));
        }
        match (FloatFn::method(&name), IntFn::named(&name)) {
            (Some(function), _) => Formula::FloatFn(function, operands),
            (None, Some(function)) => Formula::IntFn(function, operands),
            (None, None) => unreachable!("a partial calls `{name}`, which is no primitive"),
        }
    }

    fn block(&mut self, statements: &[Stmt]) -> Formula {
        match statements {
            [Stmt::Expr(tail, None)] => self.expr(tail),
            [Stmt::Local(syn::Local { pat: Pat::Ident(name), init: Some(init), .. }), rest @ ..] => {
                let bound = self.expr(&init.expr);
                self.variables.push(name.ident.to_string());
                let body = self.block(rest);
                self.variables.pop();
                Formula::Let([bound, body].into())
            }
            _ => unreachable!("a block in the table has only `let`s before its value"),
        }
    }
}

fn is_name(expr: &Expr, name: &str) -> bool {
    matches!(expr, Expr::Path(path) if path.path.is_ident(name))
}
