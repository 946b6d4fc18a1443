//! What the variable behind a pipe says of it.

use super::{Module, demangle};
use crate::translate::words::Id;
use spirv::Op;

impl Module<'_> {
    /// The class that tells a SYCL pipe from others, as the `Backlog` of `pipe<class Backlog, int>`; or the
    /// name of a channel.
    pub(crate) fn pipe_name(&self, storage: Id) -> String {
        let member = self.symbol(storage).map(demangle::signature).unwrap_or_default();
        let class = demangle::split_scope(&member).0.map(|class| demangle::split_scope(class).1);
        match class.and_then(|class| class.split_once('<')) {
            Some((_, arguments)) => first_argument(arguments).to_owned(),
            None => self.variable_name(storage).map_or_else(|| storage.to_string(), String::from),
        }
    }

    /// The packets that it asks room for. SPIR-V does not keep the depth of a channel.
    pub(crate) fn pipe_capacity(&self, storage: Id) -> Option<u64> {
        let mut constant = self.variable(storage)?.id(3)?;
        // The experimental pipe wraps the size, alignment and capacity in a struct of its own.
        for _ in 0..2 {
            let members = self.definition_as(constant, Op::ConstantComposite)?;
            constant = members.id(2)?;
            if self.constant(constant).is_some() {
                let capacity = members.id(4)?;
                return self.constant(capacity).or(self.definition_as(capacity, Op::ConstantNull).map(|_| 0));
            }
        }
        None
    }
}

/// `a<b, c>` of `a<b, c>, d>`.
fn first_argument(arguments: &str) -> &str {
    let mut depth = 0;
    let is_end = |c: char| {
        depth += i32::from("<({".contains(c)) - i32::from(">)}".contains(c));
        depth < 0 || (depth == 0 && c == ',')
    };
    &arguments[..arguments.find(is_end).unwrap_or(arguments.len())]
}
