//! Runs basic blocks, in an order in which each comes after all that lead to it.

use super::Machine;
use super::calls::with_stack;
use super::paths::{Path, Paths, RETURN};
use crate::predict::graph::access::ArmId;
use crate::predict::graph::node::NodeId;
use crate::predict::graph::number::Number;
use crate::predict::unfold::branches::{Decision, Share};
use crate::predict::unfold::code::{Block, Code, Edge, Exit};
use crate::predict::unfold::stack::Frame;
use crate::predict::unfold::symbols::Int;
use crate::predict::unfold::trips::Test;
use smallvec::SmallVec;
use spirv::Op;

/// The most constants that a selector is known to be one of.
const SWITCH_CONSTANTS: usize = 32;

/// The loop that is being run, or `None` for the code outside all loops.
pub type Scope = Option<usize>;

/// Whether a branch to `target` leaves the loop.
pub fn leaves(code: &Code, scope: Scope, target: usize) -> bool {
    code.blocks
        .get(target)
        .is_none_or(|block| block.within != scope && (scope.is_none() || block.heads != scope))
}

/// What a pass shows of how its loop ends.
#[derive(Default)]
pub struct Ending {
    /// The test that every iteration makes, one for each unrolled copy.
    pub tests: Vec<Test>,
    /// The arm that every iteration runs once, by the first of those.
    pub body: Option<ArmId>,
    /// Whether there is any other way out.
    pub is_irregular: bool,
    /// All the selectors that can end it.
    pub selectors: Vec<NodeId>,
    /// Whether a constant decided the branch in the header, or one that can leave the loop.
    pub is_counted: bool,
}

/// One pass over a loop's body, or over a function's.
#[derive(Default)]
pub struct Pass {
    scope: Scope,
    first_arm: ArmId,
    stores_before: u64,
    pending: Paths,
    /// The way back to the header.
    pub back: Option<Path>,
    pub exits: Paths,
    pub ending: Ending,
}

/// An edge that a branch may take, and the value of the selector for it, unless it is the default.
type Way<'c> = (&'c Edge, Option<i64>);

impl<'a> Machine<'a> {
    /// Runs from `first` until every path has left the scope or come back to its header.
    pub fn pass(&mut self, frame: Frame<'a>, scope: Scope, first: usize, entry: Path) -> Pass {
        let mut pass = Pass {
            scope,
            first_arm: entry.share.arm,
            stores_before: self.lessons.heavy_stores(),
            ..Pass::default()
        };
        let mut next = Some((first, entry));
        while let Some((index, path)) = next
            && !self.is_exhausted()
        {
            let inner = frame.code.blocks[index].heads.filter(|&inner| Some(inner) != scope);
            let mut onward = match inner {
                Some(inner) => with_stack(|| self.run_loop(frame, inner, path)),
                None => self.run_block(frame, index, path, &mut pass),
            };
            while let Some((target, path)) = onward.pop() {
                if leaves(frame.code, scope, target) {
                    pass.ending.is_irregular |= inner.is_some();
                    self.add_path(&mut pass.exits, target, path);
                } else if target != first {
                    self.add_path(&mut pass.pending, target, path);
                } else if let Some(back) = &mut pass.back {
                    self.join_path(back, path);
                } else {
                    pass.back = Some(path);
                }
            }
            next = pass.pending.pop();
        }
        pass
    }

    /// The ways on from a loop's header alone.
    pub fn run_header(&mut self, frame: Frame<'a>, id: usize, path: Path) -> Paths {
        self.run_block(frame, frame.code.loops[id].header, path, &mut Pass::default())
    }

    #[inline]
    pub fn run_steps(&mut self, frame: Frame<'a>, block: &Block) {
        self.values.steps += 1 + block.steps.len() as u64;
        for step in &block.steps {
            self.here.at = step.at;
            let result = self.execute(frame, &step.action);
            self.stack.set(frame, step.result, result);
            self.settle_escapes();
        }
    }

    /// Runs one block, and returns the ways on from it.
    fn run_block(&mut self, frame: Frame<'a>, index: usize, path: Path, pass: &mut Pass) -> Paths {
        let block = &frame.code.blocks[index];
        self.resume(path);
        self.run_steps(frame, block);
        let (selector, width, cases, edges) = match &block.exit {
            Exit::Unreachable => return Paths::default(),
            Exit::Return(returned) => {
                let mut path = self.leave();
                path.returned = self.stack.get(frame, *returned);
                return Paths::only(RETURN, path);
            }
            Exit::Branch { edges, .. } if edges.len() == 1 => return self.take_only(frame, &edges[0]),
            Exit::Branch { selector, width, cases, edges } => {
                (self.stack.get(frame, *selector), *width, cases, edges)
            }
        };
        let value = self.values.int(selector.value, width);
        let ways = self.ways(frame.code, value, cases, edges);
        let decision = Decision {
            condition: match ways[..] {
                [_, (_, Some(0))] if width == 1 => Some(value),
                [_, (_, Some(case))] => {
                    Some(self.values.symbols.compute(Op::INotEqual, width, value, Int::constant(case)))
                }
                _ => None,
            },
            selector: selector.node,
            varies: self.values.symbols.facts(value).varies,
        };
        if pass.scope.is_some() {
            self.note_ending(frame.code, block, &ways, decision, pass);
        }
        match ways[..] {
            [(only, _)] => self.take_only(frame, only),
            _ => self.take_all(frame, &ways, decision),
        }
    }

    /// The edges that a selector may choose. The compiler sends `break`, `continue` and `return`
    /// through one block that ends lifetimes, and then on by a switch on the few constants that they set.
    fn ways<'c>(
        &self,
        code: &Code,
        selector: Int,
        cases: &[i64],
        edges: &'c [Edge],
    ) -> SmallVec<[Way<'c>; 2]> {
        if edges.len() != cases.len() + 1 {
            return edges.iter().map(|edge| (edge, None)).collect();
        }
        let (constants, number) =
            (self.values.symbols.constants(selector, SWITCH_CONSTANTS), self.values.symbols.number(selector));
        let may_be = |case: i64| match &constants {
            Some(constants) => constants.contains(&case),
            None => Number::compare(Op::IEqual, number, Number::exactly(case), 64) != Some(false),
        };
        let may_default =
            constants.as_ref().is_none_or(|constants| constants.iter().any(|it| !cases.contains(it)));
        let taken = edges[1..]
            .iter()
            .zip(cases)
            .filter(|&(_, &case)| may_be(case))
            .map(|(edge, &case)| (edge, Some(case)));
        let mut ways: SmallVec<[Way; 2]> =
            may_default.then_some((&edges[0], None)).into_iter().chain(taken).collect();
        if ways.len() > 1 {
            ways.retain(|(edge, _)| !code.blocks[edge.target].is_dead_end());
        }
        ways
    }

    fn note_ending(&mut self, code: &Code, block: &Block, ways: &[Way], decision: Decision, pass: &mut Pass) {
        let is_exit = |target: usize| leaves(code, pass.scope, target) && !code.blocks[target].is_dead_end();
        let ending = &mut pass.ending;
        ending.is_counted |= ways.len() == 1 && (block.heads.is_some() || block.targets().any(is_exit));
        let Some(exit) = ways.iter().position(|(edge, _)| is_exit(edge.target)) else { return };
        ending.selectors.extend(decision.selector.position().map(|_| decision.selector));

        // A test at the end of the body runs once for each iteration; one at the start, once more.
        let is_header = |target: usize| code.blocks[target].heads == pass.scope;
        let leads_back = |target: usize| {
            let next = &code.blocks[target];
            is_header(target)
                || (next.is_bare() && next.targets().count() == 1 && next.targets().all(is_header))
        };
        let is_last = block.targets().any(|target| leads_back(target) && !is_exit(target));
        let has_begun = is_last || self.lessons.heavy_stores() > pass.stores_before;
        let is_unconditional = pass.pending.is_empty() && pass.back.is_none();
        let test = |condition| Test { condition, exits_if: exit == 0, begun: has_begun.into() };
        match (ways, decision.condition) {
            // Of two tests, nothing tells whether one stands in the body or is part of the condition.
            _ if !ending.tests.is_empty() => ending.is_irregular = true,
            ([_], _) if is_unconditional => ending.tests.push(test(Int::constant(-1))),
            ([_, _], Some(condition)) if is_unconditional && !is_exit(ways[1 - exit].0.target) => {
                let staying = self.branches.next() + 1 - exit as ArmId;
                ending.body = if is_last { Some(pass.first_arm) } else { (!has_begun).then_some(staying) };
                ending.tests.push(test(condition));
            }
            _ => ending.is_irregular = true,
        }
    }

    fn take_only(&mut self, frame: Frame, edge: &Edge) -> Paths {
        Paths::only(edge.target, self.take_edge(frame, edge, self.branches.whole(self.here.when.arm)))
    }

    fn take_all(&mut self, frame: Frame, ways: &[Way], decision: Decision) -> Paths {
        let shares = self.branches.branch(self.here.when.arm, ways.len(), decision);
        let (before, mut onward) = (std::mem::take(&mut self.state), Paths::default());
        for (&(edge, _), share) in ways.iter().zip(shares) {
            self.values.steps += 1 + before.weight();
            (self.state, self.here.when.arm) = (before.clone(), share.arm);
            let path = self.take_edge(frame, edge, share);
            self.add_path(&mut onward, edge.target, path);
        }
        onward
    }

    fn take_edge(&mut self, frame: Frame, edge: &Edge, share: Share) -> Path {
        for &(local, value) in &edge.phis {
            let size = frame.code.locals[local as usize].size;
            self.write_local(frame.first_local + local, 0..size, self.stack.get(frame, value));
        }
        let mut path = self.leave();
        path.share = share;
        path
    }
}
