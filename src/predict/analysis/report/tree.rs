//! The functions that a kernel reaches, and its calls down to the annotated ones.

use super::catalog::Catalog;
use crate::predict::design::kernel::{AnnotatedFunction, Call};
use crate::predict::design::memory::Annotation;
use crate::translate::flow::calls::CallGraph;
use crate::translate::module::Function;
use crate::translate::source::place::Place;
use rustc_hash::FxHashSet;

pub struct Calls<'a> {
    pub graph: &'a CallGraph<'a>,
    catalog: &'a Catalog<'a>,
    leads_to_annotation: Vec<bool>,
}

impl<'a> Calls<'a> {
    pub fn new(catalog: &'a Catalog<'a>, graph: &'a CallGraph<'a>) -> Self {
        let functions = catalog.module.functions().iter().enumerate();
        let annotated = functions.filter(|(_, function)| catalog.is_annotated(Place::Function(function.id)));
        Self { leads_to_annotation: graph.leading_to(annotated.map(|(index, _)| index)), graph, catalog }
    }

    /// Each function that `roots` reach, once and callers first, and the tree of those calls that
    /// lead to an annotation. The time depends on what is reached, not on the module.
    pub fn walk(&self, roots: &[usize], follows: impl Fn(usize) -> bool) -> (Vec<usize>, Vec<Call>) {
        let module = self.catalog.module;
        let (mut reached, mut tree, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        let mut pending: Vec<_> = roots.iter().rev().map(|&root| (root, 0)).collect();
        while let Some((index, depth)) = pending.pop() {
            let (function, repeated) = (&module.functions()[index], !seen.insert(index));
            let is_shown =
                self.leads_to_annotation[index] && !(depth == 0 && (repeated || self.is_wrapper(index)));
            if is_shown {
                tree.push(Call {
                    id: function.id.0,
                    name: module.function_name(function).cloned(),
                    depth,
                    repeated,
                });
            }
            if !repeated {
                reached.push(index);
                let first = pending.len();
                pending.extend(
                    self.graph
                        .callees(index)
                        .filter(|&callee| follows(callee))
                        .map(|callee| (callee, depth + usize::from(is_shown))),
                );
                pending[first..].reverse();
            }
        }
        (reached, tree)
    }

    /// Whether it only stands in front of another function of the same name, as an entry point does.
    fn is_wrapper(&self, index: usize) -> bool {
        let module = self.catalog.module;
        let function = &module.functions()[index];
        !self.catalog.is_annotated(Place::Function(function.id)) && module.wrapped_by(function).is_some()
    }

    pub fn annotated(&self, functions: &[usize]) -> Vec<AnnotatedFunction> {
        let module = self.catalog.module;
        let annotated = |function: &Function| {
            let place = Place::Function(function.id);
            self.catalog.is_annotated(place).then(|| AnnotatedFunction {
                id: function.id.0,
                name: module.function_name(function).cloned(),
                location: module.declared_at(function.id),
                annotations: self
                    .catalog
                    .texts(place)
                    .iter()
                    .map(|it| Annotation(it.bytes.clone()))
                    .collect(),
                findings: Vec::new(),
            })
        };
        functions.iter().filter_map(|&index| annotated(&module.functions()[index])).collect()
    }
}
