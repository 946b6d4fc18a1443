//! Runs blocks in an order in which each comes after all that lead to it, and follows calls as if
//! they were inlined.

use super::code::{Block, Code, Edge, Exit, Operand, Role};
use super::machine::{Allocated, Frame, Machine};
use super::paths::{Path, Paths, RETURN};
use super::symbols::Int;
use super::value::{Kind, Reach, Value};
use crate::predict::graph::trace::{Cause, Direction};
use smallvec::SmallVec;

/// The stack that one call or loop may need, and how much more to take when it is short.
const STACK_RESERVE: usize = 128 << 10;
const STACK_GROWTH: usize = 2 << 20;

/// Template unrollers nest calls thousands deep.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_RESERVE, STACK_GROWTH, work)
}

/// A branch that can leave a loop.
#[derive(Clone, Copy)]
pub struct Test {
    pub block: usize,
    pub selector: Int,
}

/// The outcome of one pass over a loop's body, or over a function's.
#[derive(Default)]
pub struct Pass {
    /// The way back to the header.
    pub back: Option<Path>,
    pub exits: Paths,
    pub tests: SmallVec<[Test; 1]>,
    /// Whether a constant decided the branch in the header, or one that can leave the loop.
    pub is_counted: bool,
}

/// The loop that is being run, or `None` for the code outside all loops.
pub type Scope = Option<usize>;

/// Whether a branch to `target` leaves the loop.
pub fn leaves(code: &Code, scope: Scope, target: usize) -> bool {
    code.blocks
        .get(target)
        .is_none_or(|block| block.within != scope && (scope.is_none() || block.heads != scope))
}

impl<'a> Machine<'a> {
    pub fn call(&mut self, caller: Frame, function: usize, arguments: &[Operand], kind: Kind) -> Value {
        let code = self.functions.code(function);
        let mut values = arguments.iter().map(|&argument| self.value(caller, argument));
        let cause = match code.role {
            Role::Ordinary if self.is_running.get(&function) == Some(&true) => Cause::Recursion,
            Role::Ordinary => {
                let values: SmallVec<[Value; 4]> = values.collect();
                let returned = with_stack(|| self.enter(function, &values));
                return self.taken_for(kind, returned);
            }
            Role::Instrumentation => return self.unknown(kind),
            Role::Fill => {
                let size = arguments.get(2).and_then(|&size| self.byte_count(caller, size));
                self.transfer(values.next().unwrap_or(Value::Undefined), Direction::Store, size);
                return Value::DATA;
            }
            Role::Irreducible => Cause::Irreducible,
            Role::External => Cause::External,
        };
        self.skipped.push((function, self.doubt_here(cause)));
        self.clobber_off_chip();
        let outer = self.doubt.replace(self.doubt_here(cause));
        for &argument in arguments {
            let argument = self.value(caller, argument);
            if code.role == Role::External && argument.is_pointer() {
                [Direction::Load, Direction::Store]
                    .into_iter()
                    .for_each(|way| self.transfer(argument, way, None));
            }
            self.lose(argument, cause);
        }
        self.doubt = outer;
        if kind == Kind::Pointer { Value::Foreign(Reach::Untraced) } else { self.unknown(kind) }
    }

    /// Runs a function, and returns its result.
    pub fn enter(&mut self, function: usize, arguments: &[Value]) -> Value {
        let code = self.functions.code(function);
        let frame =
            Frame { code, first_register: self.registers.len(), first_local: self.stack.len() as u32 };
        let (outer_path, arm, at) = (self.call_path, self.when.arm, self.at);
        self.call_path = outer_path.then(at);
        self.is_running.insert(function, true);
        self.registers.push(Value::DATA);
        self.registers.extend(arguments.iter().take(code.parameters as usize));
        self.registers.resize(frame.first_register + code.registers as usize, Value::Undefined);
        let (path, is_in_pipeline) = (self.call_path, self.when.is_pipelined);
        self.stack.extend(code.locals.iter().map(|&local| Allocated {
            local,
            path,
            is_in_pipeline,
            has_escaped: false,
        }));
        self.steps += 1 + (code.locals.len() as u64 + u64::from(code.registers)) / 8;

        let returned = match &code.blocks[..] {
            [only @ Block { exit: Exit::Return(returned), .. }] if !self.is_exhausted() => {
                self.run_steps(frame, only);
                self.value(frame, *returned)
            }
            _ => self.run_body(frame),
        };

        (frame.first_local..self.stack.len() as u32).for_each(|local| _ = self.state.clear(local));
        self.stack.truncate(frame.first_local as usize);
        self.registers.truncate(frame.first_register);
        self.is_running.insert(function, false);
        (self.call_path, self.when.arm, self.at) = (outer_path, arm, at);
        returned
    }

    /// After a function that never returns, the caller goes on as it was. That is more than can happen.
    fn run_body(&mut self, frame: Frame<'a>) -> Value {
        let before = self.state.clone();
        self.steps += before.weight();
        let entry = self.leave();
        match self.pass(frame, None, 0, entry).exits.pop() {
            Some((_, path)) => {
                self.state = path.state;
                path.returned
            }
            None => {
                self.state = before;
                Value::Undefined
            }
        }
    }

    /// Runs from `first` until every path has left the scope or come back to its header.
    pub fn pass(&mut self, frame: Frame<'a>, scope: Scope, first: usize, entry: Path) -> Pass {
        let (mut pass, mut pending) = (Pass::default(), Paths::default());
        let mut next = Some((first, entry));
        while let Some((index, path)) = next
            && !self.is_exhausted()
        {
            let mut onward = match frame.code.blocks[index].heads.filter(|&inner| Some(inner) != scope) {
                Some(inner) => with_stack(|| self.run_loop(frame, inner, path)),
                None => self.run_block(frame, scope, index, path, &mut pass),
            };
            while let Some((target, path)) = onward.pop() {
                if leaves(frame.code, scope, target) {
                    self.add_path(&mut pass.exits, target, path);
                } else if target != first {
                    self.add_path(&mut pending, target, path);
                } else if let Some(back) = &mut pass.back {
                    self.join_path(back, path);
                } else {
                    pass.back = Some(path);
                }
            }
            next = pending.pop();
        }
        pass
    }

    #[inline]
    fn run_steps(&mut self, frame: Frame<'a>, block: &Block) {
        self.steps += 1 + block.steps.len() as u64;
        for step in &block.steps {
            self.at = step.at;
            self.registers[frame.first_register + step.result as usize] = self.execute(frame, &step.action);
            self.settle_losses();
        }
    }

    /// Runs one block, and returns the ways on from it.
    pub fn run_block(
        &mut self,
        frame: Frame<'a>,
        scope: Scope,
        index: usize,
        path: Path,
        pass: &mut Pass,
    ) -> Paths {
        let block = &frame.code.blocks[index];
        self.resume(path);
        self.run_steps(frame, block);
        let mut onward = Paths::default();
        match &block.exit {
            Exit::Unreachable => {}
            Exit::Return(returned) => {
                let path = Path { returned: self.value(frame, *returned), ..self.leave() };
                self.add_path(&mut onward, RETURN, path);
            }
            Exit::Branch { edges, .. } if edges.len() == 1 => {
                self.take_edge(frame, &edges[0], false, &mut onward)
            }
            Exit::Branch { selector, cases, edges } => {
                let selector = match self.value(frame, *selector) {
                    Value::Int(selector) => selector,
                    _ => self.unknown_int(1),
                };
                let is_test =
                    scope.is_some() && edges.iter().any(|edge| leaves(frame.code, scope, edge.target));
                pass.tests.extend(is_test.then_some(Test { block: index, selector }));
                match selector.value() {
                    Some(value) => {
                        pass.is_counted |= is_test || block.heads.is_some();
                        self.take_edge(frame, chosen(cases, edges, value), false, &mut onward);
                    }
                    None => {
                        let is_if =
                            cases[..] == [0] && edges.len() == 2 && self.symbols.facts(selector).width == 1;
                        self.take_all(frame, edges, is_if.then_some(selector), &mut onward)
                    }
                }
            }
        }
        onward
    }

    fn take_all(&mut self, frame: Frame, edges: &[Edge], condition: Option<Int>, onward: &mut Paths) {
        let (first_arm, before) = (self.new_arms(edges.len()), self.leave());
        self.conditions.extend(condition.map(|condition| (first_arm, condition)));
        for (edge, arm) in edges.iter().zip(first_arm..) {
            self.steps += 1 + before.state.weight();
            self.resume(Path { arm, ..before.clone() });
            self.take_edge(frame, edge, true, onward);
        }
    }

    fn take_edge(&mut self, frame: Frame, edge: &Edge, is_fresh: bool, onward: &mut Paths) {
        for &(local, value) in &edge.phis {
            let size = frame.code.locals[local as usize].size;
            self.write_local(frame.first_local + local, 0..size, self.value(frame, value));
        }
        let path = Path { is_fresh, ..self.leave() };
        self.add_path(onward, edge.target, path);
    }
}

/// The edge that a branch takes for this value of its selector.
pub fn chosen<'e>(cases: &[i64], edges: &'e [Edge], value: i64) -> &'e Edge {
    let case = cases.iter().position(|&case| case == value);
    case.and_then(|case| edges.get(case + 1)).unwrap_or(&edges[0])
}
