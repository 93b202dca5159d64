//! Sends a differentiated call of another crate's function to its proxy. See `resolve/proxies.rs`.

use super::guess::Receiver;
use super::method::MethodName;
use super::namesakes::{passing_of, steps_before};
use super::val::Val;
use super::{Flow, Lowerer};
use crate::guesses::Meaning;
use crate::ir::{Kind, Mutability};
use crate::resolve::{ItemId, Proxy};
use crate::syntax::{bare, head};
use quote::ToTokens;
use syn::{ExprPath, Type};

impl Lowerer<'_> {
    pub(super) fn proxy_at(&self, path: &ExprPath) -> Option<Proxy> {
        // The proxy's own call may have other generic arguments.
        let is_plain = path.qself.is_none() && path.path.segments.last()?.arguments.is_none();
        let sight = self.source.sight.filter(|_| is_plain && !self.env.in_library)?;
        sight.proxy_of_function(&path.path, self.b.span)
    }

    pub(super) fn function_by_proxy(&mut self, path: &ExprPath, args: &[Val]) -> Flow<Option<Val>> {
        let Some(proxy) = self.proxy_at(path).filter(|_| args.iter().any(|arg| self.is_tainted(arg))) else {
            return self.tensor_from_entries(path, args);
        };
        self.guess_function(path, proxy.original.into_token_stream());
        self.call_proxy(proxy.item, args.to_vec()).map(Some)
    }

    pub(super) fn method_by_proxy(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let Some(sight) = self.source.sight.filter(|_| method.node.is_some() && method.turbofish.is_none())
        else {
            return Ok(None);
        };
        let name = method.to_string();
        let mut proxies = sight.proxies_of_method(&name, args.len());
        match self.kind_of(target) {
            _ if proxies.is_empty() || ![target].into_iter().chain(args).any(|it| self.is_tainted(it)) => {
                return Ok(None);
            }
            kind if self.source.own_type(&kind).is_some() => return Ok(None),
            Kind::Named(Some(owner)) if proxies.len() > 1 => {
                let is_it = |ty: &Type| head(referent(ty)).is_some_and(|(name, _)| owner.ends_with(&name));
                proxies.retain(|(_, ty)| is_it(ty));
            }
            Kind::Named(Some(_)) => {}
            _ if !sight.methods_named(&name, args.len(), None).is_empty() => return Ok(None),
            _ => {}
        }
        let (proxy, ty) = match &proxies[..] {
            [] => return Ok(None),
            [only] => only,
            _ => {
                return self.refuse(format!(
                    "several types' `{name}` have a rule, and the derivative cannot tell which this is; call it \
                     as `Type::{name}(..)`"
                ));
            }
        };
        let owner = referent(ty).to_token_stream().to_string().into();
        let meaning = Meaning::Resolved { owner, turbofish: "".into(), of_trait: None };
        self.guess_method(method, meaning, steps_before(passing_of(ty), through));
        let receiver = match bare(ty) {
            Type::Reference(to) => {
                target.clone().borrowed(to.mutability.map_or(Mutability::Shared, |_| Mutability::Unique))
            }
            _ => self.read(target.clone())?,
        };
        self.call_proxy(*proxy, [&[receiver], args].concat()).map(Some)
    }

    fn call_proxy(&mut self, proxy: ItemId, args: Vec<Val>) -> Flow<Val> {
        let sight = self.source.sight.expect("it has found the proxy");
        match sight.path_of_proxy(proxy, self.b.span) {
            Ok(path) => self.call_path(&ExprPath { attrs: Vec::new(), qself: None, path }, args, None),
            Err(advice) => self.refuse(advice),
        }
    }
}

fn referent(ty: &Type) -> &Type {
    if let Type::Reference(to) = bare(ty) { &to.elem } else { ty }
}
