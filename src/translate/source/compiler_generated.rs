//! Tells what the compiler made up from what the source declares.

use super::Module;
use crate::translate::words::Id;

/// How the names start that clang and LLVM give to variables of their own making.
const NAMES: [&str; 11] = [
    ".",
    "__const.",
    "__SYCLKernel",
    "agg.tmp",
    "byval-temp",
    "coerce",
    "constinit",
    "indirect-arg-temp",
    "llvm.",
    "ref.tmp",
    "retval",
];

/// How it names the first block of a loop that constructs, initialises or destroys an array.
const ARRAY_LOOPS: [&str; 3] = ["arrayctor.loop", "arrayinit.body", "arraydestroy.body"];

impl Module<'_> {
    /// Whether the compiler added a function for profilers.
    pub(crate) fn is_instrumentation(&self, function: Id) -> bool {
        self.symbol(function).is_some_and(|symbol| symbol.starts_with(b"__itt_"))
    }

    /// Whether the translator wrote a function for a `memset` that it cannot turn into a copy.
    pub(crate) fn is_fill(&self, function: Id) -> bool {
        self.symbol(function).is_some_and(|symbol| symbol.starts_with(b"spirv.llvm_memset"))
    }

    /// Whether a variable is surely the compiler's own.
    pub(crate) fn is_compiler_generated(&self, variable: Id) -> bool {
        // A string literal is declared too, but a name with a dot is nobody's own.
        let is_compiler_generated = |name: &[u8]| {
            NAMES.iter().any(|start| name.starts_with(start.as_bytes()))
                && (name.contains(&b'.') || !self.is_declared(variable))
        };
        self.symbol(variable).is_some_and(is_compiler_generated)
            || self.function_of(variable).is_some_and(|function| self.is_instrumentation(function.id))
    }

    /// Whether it may be. A report would rather list too much, and a wildcard edit too little.
    pub(crate) fn may_be_compiler_generated(&self, variable: Id) -> bool {
        let function = self.function_of(variable);
        let is_reserved = |name: &str| name.contains('.') || name.starts_with("__");
        self.variable_name(variable).map_or(function.is_none(), |name| is_reserved(&name))
            || function.is_some_and(|function| self.is_declared(function.id) && !self.is_declared(variable))
            || self.is_compiler_generated(variable)
    }

    /// Whether the loop that starts at this label is surely not in the source. The optimiser can
    /// inline one that is into it.
    pub(crate) fn is_compilers_loop(&self, header: Id) -> bool {
        let is_for_array = |name: &[u8]| ARRAY_LOOPS.iter().any(|start| name.starts_with(start.as_bytes()));
        self.stored_name(header).is_some_and(is_for_array) && !self.is_optimised()
    }

    /// Whether the innermost elements of an array are `task_sequence` objects, which are stages and hold no data.
    pub(crate) fn is_array_of_tasks(&self, array: Id) -> bool {
        let element = self.leading_types(array).find(|&inner| self.element_type(inner).is_none());
        let name = element.and_then(|element| self.stored_name(element));
        name.is_some_and(|name| name.starts_with(b"class.sycl::_V1::ext::intel::experimental::task_sequence"))
    }

    /// Whether a struct type holds what a lambda captured, which the source cannot annotate.
    pub(crate) fn is_closure(&self, structure: Id) -> bool {
        let is_lambda = |name: &str| name.starts_with("_Z") && name.contains("Ul") && name.ends_with('_');
        self.stored_name(structure).is_some_and(|name| name.starts_with(b"class."))
            && self.type_name(structure).is_some_and(|name| name == "anon" || is_lambda(&name))
    }
}
