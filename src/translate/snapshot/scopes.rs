//! Which functions share a heading.
//!
//! The compiler numbers the lambdas of a function, so a new one renames all that follow it. A kernel's
//! lambda therefore goes by its kernel, and any other by its name without the number.

use super::sections::{Heading, Subject};
use crate::translate::controls::read::Kernel;
use crate::translate::module::Function;
use crate::translate::source::{Module, demangle};
use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// What stands for a name that the module lacks.
pub const NO_NAME: &str = "?";

/// Namesakes, in the order of the source.
pub struct Scope<'m> {
    pub heading: Heading,
    pub functions: Vec<(&'m Function, Subject)>,
}

/// What a function is listed under.
#[derive(Clone, Copy)]
struct Owner<'m> {
    symbol: &'m [u8],
    is_kernel: bool,
    /// What the function is to it.
    role: Subject,
}

pub struct Scopes<'m> {
    module: &'m Module<'m>,
    /// For each function.
    owners: Vec<Owner<'m>>,
}

impl<'m> Scopes<'m> {
    pub fn of(module: &'m Module<'m>, kernels: &[Kernel<'m>]) -> Self {
        let symbol = |function: &Function| module.symbol(function.id).unwrap_or_default();
        let own = |function| Owner { symbol: symbol(function), is_kernel: false, role: Subject::Function };
        let mut owners: Vec<_> = module.functions().iter().map(own).collect();
        for kernel in kernels {
            let Some(entry) = module.function_of(kernel.entry) else { continue };
            let mut claim = |function: &Function, role| {
                let owner = &mut owners[function.position as usize];
                // Of kernels that share a lambda, the module's order must not choose.
                if !owner.is_kernel || kernel.symbol < owner.symbol {
                    *owner = Owner { symbol: kernel.symbol, is_kernel: true, role };
                }
            };
            let wrapped = module.wrapped_by(entry);
            claim(entry, if wrapped.is_some() { Subject::EntryPoint } else { Subject::Function });
            wrapped.into_iter().for_each(|function| claim(function, Subject::Function));
            for callee in callees(module, wrapped.unwrap_or(entry)).filter(|callee| is_lambda(symbol(callee)))
            {
                claim(callee, Subject::Lambda);
            }
        }
        Self { module, owners }
    }

    /// The scopes that hold these functions, and perhaps a few more.
    pub fn around(&self, functions: impl Iterator<Item = usize>) -> Vec<Scope<'m>> {
        let outlines: FxHashSet<_> = functions.map(|index| outline(self.owners[index].symbol)).collect();
        if outlines.is_empty() {
            return Vec::new();
        }
        let mut names = FxHashMap::default();
        let mut found = Vec::new();
        for (function, owner) in self.module.functions().iter().zip(&self.owners) {
            if outlines.contains(&outline(owner.symbol)) {
                let name = names.entry(owner.symbol).or_insert_with(|| StableName::of_symbol(owner.symbol));
                let heading = if owner.is_kernel { Heading::Kernel } else { Heading::Function };
                found.push((heading(name.text.clone()), name.numbers.clone(), owner.role, function));
            }
        }
        found.sort_by(|a, b| (&a.0, &a.1, a.2).cmp(&(&b.0, &b.1, b.2)));
        let scopes = found.chunk_by(|a, b| a.0 == b.0).map(|namesakes| Scope {
            heading: namesakes[0].0.clone(),
            functions: namesakes.iter().map(|&(_, _, role, function)| (function, role)).collect(),
        });
        scopes.collect()
    }
}

fn callees<'m>(module: &'m Module<'m>, caller: &Function) -> impl Iterator<Item = &'m Function> {
    let position = |at| module.index.calls.partition_point(|&call| call < at);
    let calls = &module.index.calls[position(caller.start)..position(caller.end)];
    module.each(calls).filter_map(|call| module.function_of(call.id(2)?))
}

/// Whether it is the call operator of a class without a name that is local to a function.
fn is_lambda(symbol: &[u8]) -> bool {
    symbol.starts_with(b"_ZZ") && (symbol.contains_str("_cl") || symbol.contains_str("$_"))
}

/// A checksum that symbols share if only their numbers differ. Demangling them all would take far longer.
pub fn outline(symbol: &[u8]) -> u32 {
    let letters =
        without_copy_number(symbol).iter().map(|&byte| if byte.is_ascii_digit() { 0 } else { byte });
    letters.fold(0, |sum: u32, letter| sum.wrapping_add(u32::from(letter) * u32::from(letter)))
}

/// LLVM tells two things of one name apart as `table` and `table.12`.
fn without_copy_number(symbol: &[u8]) -> &[u8] {
    let digits = symbol.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    match &symbol[..symbol.len() - digits] {
        [stem @ .., b'.'] if digits > 0 => stem,
        _ => symbol,
    }
}

/// A name without the numbers in `{lambda()#2}`, `{unnamed type#2}` and `$_2`.
pub struct StableName {
    pub text: String,
    /// They still give the order of namesakes.
    pub numbers: SmallVec<[u32; 2]>,
}

impl StableName {
    pub fn of_symbol(symbol: &[u8]) -> Self {
        match without_copy_number(symbol) {
            [] => Self::of(NO_NAME),
            symbol => Self::of(&demangle::signature(symbol)),
        }
    }

    pub fn of(mut name: &str) -> Self {
        let mut stable = Self { text: String::with_capacity(name.len()), numbers: SmallVec::new() };
        while let Some(start) = name.as_bytes().find_byteset("#$") {
            let (mark, kept) = if name[start..].starts_with("$_") { (2, 2) } else { (1, 0) };
            let rest = name[start + mark..].trim_start_matches(|c: char| c.is_ascii_digit());
            let number = name[start + mark..name.len() - rest.len()].parse().ok();
            let number = if kept > 0 || rest.starts_with('}') { number } else { None };
            stable
                .text
                .push_str(&name[..if number.is_some() { start + kept } else { name.len() - rest.len() }]);
            stable.numbers.extend(number);
            name = rest;
        }
        stable.text.push_str(name);
        stable
    }
}

#[cfg(test)]
mod tests {
    use super::StableName;

    #[test]
    fn only_the_compilers_numbers_are_left_out() {
        let name = StableName::of("f<3>::{lambda(a$1)#12}::g(h::$_7, {unnamed type#2}, '#4')");
        assert_eq!(name.text, "f<3>::{lambda(a$1)}::g(h::$_, {unnamed type}, '#4')");
        assert_eq!(name.numbers[..], [12, 7, 2]);
        assert_eq!(StableName::of_symbol(b"_Z4bar2i.17").text, "bar2(int)");
    }
}
