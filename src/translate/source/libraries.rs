//! Tells the user's code from that of the standard and SYCL libraries, whose lines help nobody.

use super::{Location, Module};
use crate::limits;
use crate::translate::module::Function;
use crate::translate::module::debug_sets::code;
use crate::translate::words::{Id, Offset};
use bstr::ByteSlice;

/// Folders that hold only the libraries' headers.
const HEADERS: [&str; 6] =
    ["include/sycl/", "include/syclcompat/", "include/c++/", "include/oneapi/", "lib/clang/", "ac_types/"];

/// The libraries' namespaces as they are mangled. `St` is `std`, and `Sa` its allocator.
const NAMESPACES: [&str; 5] = ["4sycl", "2cl4sycl", "St", "Sa", "9__gnu_cxx"];

impl Location {
    /// Whether it is in a header of the compiler or of its libraries.
    pub(crate) fn is_in_library(&self) -> bool {
        let path = self.file().replace('\\', "/");
        let starts_folder = |(at, _): (usize, &str)| at == 0 || path[..at].ends_with('/');
        HEADERS.iter().any(|folder| path.match_indices(folder).any(starts_folder))
    }
}

/// A mangled name from its outermost scope on. That of a lambda is the function around it.
fn outermost_scope(symbol: &[u8]) -> Option<&[u8]> {
    let name = symbol.strip_prefix(b"_Z")?.trim_start_with(|c| c == 'Z');
    Some(name.strip_prefix(b"N").map_or(name, |nested| nested.trim_start_with(|c| "rVKRO".contains(c))))
}

/// The rest of a mangled name in the FPGA vendor's namespace, whether old or new, experimental or not.
pub(super) fn in_vendors_namespace(symbol: &[u8]) -> Option<&[u8]> {
    let scope = outermost_scope(symbol)?;
    let vendor = scope.strip_prefix(b"4sycl3_V13ext").or_else(|| scope.strip_prefix(b"2cl4sycl3ext"))?;
    let name = vendor.strip_prefix(b"5intel").or_else(|| vendor.strip_prefix(b"6altera"))?;
    Some(name.strip_prefix(b"12experimental").unwrap_or(name))
}

impl Module<'_> {
    /// Whether a function is a library's, so that what it does is best shown at the call to it.
    pub(crate) fn is_library(&self, function: &Function) -> bool {
        *self.tables_of(function).is_library.get_or_init(|| {
            let scope = self.symbol(function.id).and_then(outermost_scope).unwrap_or_default();
            // A kernel's function is declared in a header, but the optimiser moves the user's code there.
            let is_kernel = self.symbol(function.id).is_some_and(|symbol| symbol.starts_with(b"_ZTS"));
            NAMESPACES.iter().any(|namespace| scope.starts_with(namespace.as_bytes()))
                || (!is_kernel && self.declared_at(function.id).is_some_and(|at| at.is_in_library()))
        })
    }

    /// What stands for an instruction in the user's code: itself, or the innermost of the `calls` that
    /// lead to it. They are given innermost first. If all are a library's, it is the instruction.
    pub(crate) fn users_site(&self, at: Offset, calls: impl IntoIterator<Item = Offset>) -> Offset {
        let is_users = |&at: &Offset| {
            self.function_index(at).is_some_and(|function| !self.is_library(&self.functions()[function]))
        };
        std::iter::once(at).chain(calls).find(is_users).unwrap_or(at)
    }

    /// The line to show for the instruction at `at`. If the optimiser has inlined it from a library,
    /// that is the line of the user's call.
    pub(crate) fn users_line(&self, at: Offset) -> Option<Location> {
        let function = &self.functions()[self.function_index(at)?];
        let own = self.line_in(function, at)?;
        if !own.is_in_library() {
            return Some(own);
        }
        let scopes = self.tables_of(function).scopes.get_or_init(|| {
            let nodes = self.body(function).filter_map(|instruction| self.debug_node(instruction));
            let marks = nodes.filter(|node| matches!(node.code, code::SCOPE | code::NO_SCOPE));
            marks.map(|mark| mark.instruction.at).collect()
        });
        let mark = scopes[..scopes.partition_point(|&mark| mark < at)].last();
        let scope = mark.and_then(|&mark| self.debug_node(self.instruction(mark)));
        let calls = std::iter::successors(scope.and_then(|it| it.inlined_at()), |call| call.inlined_at());
        let mut lines = calls.take(limits::TRACE_STEPS).filter_map(|call| call.call_location());
        Some(lines.find(|line| !line.is_in_library()).unwrap_or(own))
    }

    /// For a value in a function of SYCL's `lsu` class, the line of the first call from the user's code.
    pub(super) fn load_store_call(&self, value: Id) -> Option<Location> {
        let is_of_unit = |function: &Function| {
            let name = self.symbol(function.id).and_then(in_vendors_namespace);
            name.is_some_and(|name| name.contains_str("3lsuI"))
        };
        let mut function = self.function_of(value).filter(|function| is_of_unit(function))?;
        let first_calls = self.tables.first_calls.get_or_init(|| {
            let calls = self.index.calls.iter().rev();
            calls.filter_map(|&at| Some((self.instruction(at).id(2)?, at))).collect()
        });
        for _ in 0..limits::TRACE_STEPS {
            let call = *first_calls.get(&function.id)?;
            function = &self.functions()[self.function_index(call)?];
            if !is_of_unit(function) {
                return self.line_in(function, call);
            }
        }
        None
    }
}
