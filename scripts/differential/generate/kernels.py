"""Whole kernels: helpers and control flow around the accesses."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from . import loops
from .expressions import Expressions
from .memories import Memory, random_access, random_load, random_memory, random_row
from .syntax import Dice, Scope, Statement, Step, Variable
from .variables import Record, random_assignment, random_declaration, random_instance, random_record

# How deep blocks nest.
DEEPEST = 3


@dataclass(frozen=True)
class Writer:
    """Writes the statements of one function. A helper has no memories."""

    dice: Dice
    record: Record
    memories: list[Memory]
    helpers: list[str]

    def block(self, scope: Scope, length: int) -> tuple[Statement, ...]:
        return self.sequence(scope, [self.statement] * length)[0]

    def sequence(self, scope: Scope, kinds: Iterable[Callable[[Scope], Step]]) -> tuple[tuple[Statement, ...], Scope]:
        statements = []
        for kind in kinds:
            statement, scope = kind(scope)
            statements.append(statement)
        return tuple(statements), scope

    def statement(self, scope: Scope) -> Step:
        kinds: dict[Callable[[Scope], Step], int] = {self.declaration: 3, self.assignment: 3}
        if self.memories:
            kinds |= {self.access: 7, self.probe: 4, self.repeated_access: 2, self.off_chip_store: 1}
        if self.helpers:
            kinds |= {self.call: 1}
        if scope.jumps:
            kinds |= {self.jump: 2}
        if scope.depth < DEEPEST:
            kinds |= {self.branch: 3, self.switch: 1, self.loop: 5, self.closure: 1}
        return self.dice.choices(list(kinds), list(kinds.values()))[0](scope)

    def expressions(self, scope: Scope, constant_chance: float) -> Expressions:
        return Expressions.of(self.dice, scope, constant_chance)

    def access(self, scope: Scope) -> Step:
        return random_access(self.dice, scope, self.memories)

    def probe(self, scope: Scope) -> Step:
        """A load whose bank shows what the product believes a variable to hold."""
        memory, variable = self.dice.choice(self.memories), self.dice.choice(scope.variables)
        place = f"({memory.name}[{random_row(self.dice, scope)}][u64({variable.text}) % 61 % {memory.columns}])"
        return random_load(self.dice, memory, place), scope

    def repeated_access(self, scope: Scope) -> Step:
        """The second makes the first needless, unless something between them gets in the way."""
        access, after = self.access(scope)
        between = self.block(after.nested(), self.dice.randint(1, 2))
        return Statement("{", (access, *between, access), "}"), scope

    def off_chip_store(self, scope: Scope) -> Step:
        """After this, the same `io[i]` may name another row."""
        return Statement(f"io[(u32({scope.counter}) + {self.dice.randrange(40)}) & 63] ^= 85;"), scope

    def declaration(self, scope: Scope) -> Step:
        return random_declaration(self.dice, scope)

    def new_record(self, scope: Scope) -> Step:
        return random_instance(self.dice, scope, self.record)

    def assignment(self, scope: Scope) -> Step:
        return random_assignment(self.dice, scope)

    def call(self, scope: Scope) -> Step:
        name, values = self.dice.name("v"), self.expressions(scope, 0.8)
        call = f"{self.dice.choice(self.helpers)}({self.dice.choice(scope.records)}, {values.operand()}, io, n)"
        result = Variable(name, "i64", is_constant=values.wants_constant)
        return Statement(f"i64 {name} = {call};"), scope.having(result)

    def jump(self, scope: Scope) -> Step:
        guards = (f"if ({self.expressions(scope, 0.3).condition()})" for _ in range(self.dice.randint(1, 2)))
        return Statement(f"{' '.join(guards)} {self.dice.choice(scope.jumps)}"), scope

    def arm(self, scope: Scope) -> tuple[Statement, ...]:
        body = self.block(scope.nested(), self.dice.randint(1, 2))
        if scope.jumps and self.dice.chance(0.15):
            return (*body, Statement(self.dice.choice(scope.jumps)))
        return body

    def branch(self, scope: Scope) -> Step:
        body = self.arm(scope)
        if self.dice.chance(0.4):
            body += (Statement("} else {"), *self.arm(scope))
        return Statement(f"if ({self.expressions(scope, 0.5).condition()}) {{", body, "}"), scope

    def switch(self, scope: Scope) -> Step:
        integer = self.dice.integer_type()
        labels = [f"case {integer}({value})" for value in self.dice.sample(range(-2, 4), 2)] + ["default"]
        self.dice.shuffle(labels)
        cases = tuple(
            Statement(f"{label}: {{", self.arm(scope), "} break;" if self.dice.chance(0.75) else "}")
            for label in labels[: self.dice.randint(2, 3)]
        )
        selector = f"{integer}(i32({self.expressions(scope, 0.4).operand()}) % 4)"
        return Statement(f"switch ({selector}) {{", cases, "}"), scope

    def loop(self, scope: Scope) -> Step:
        loop = loops.inner_loop(self.dice, scope)
        return loop.around(self.block(loop.inside, self.dice.randint(1, 3))), scope

    def long_loop(self, scope: Scope) -> Step:
        loop = loops.long_loop(self.dice, scope)
        effect = Statement(f"io[u32({loop.inside.counter}) & 63] ^= n;")
        assignment, _ = self.assignment(loop.inside)
        return loop.around((effect, assignment)), scope

    def closure(self, scope: Scope) -> Step:
        """A lambda that is called with constants, as template unrollers do."""
        name, parameter = self.dice.name("each"), Variable(self.dice.name("k"), "i32", is_constant=True)
        inside = replace(scope.nested().having(parameter), counter=parameter.text, jumps=("return;",))
        calls = " ".join(f"{name}({value});" for value in self.dice.sample(range(6), self.dice.randint(1, 3)))
        body = self.block(inside, self.dice.randint(1, 3))
        return Statement(f"auto {name} = [&](i32 {parameter.text}) {{", body, f"}}; {calls}"), scope

    def main_loop(self, scope: Scope) -> Step:
        loop = loops.main_loop(self.dice, scope)
        kinds = [self.statement] * self.dice.randint(1, 4) + [self.access, self.probe]
        return loop.around(self.sequence(loop.inside, kinds)[0]), scope


def random_helper(dice: Dice, record: Record, name: str, callees: list[str]) -> Statement:
    """A function that changes a record: the caller's, or its own copy."""
    writer = Writer(dice, record, memories=[], helpers=callees)
    integer = dice.integer_type().name
    scope = record.declared("given", Scope(depth=DEEPEST - 1)).having(Variable("a", integer, is_constant=True))
    scope = replace(scope, jumps=(f"return {writer.expressions(scope, 1).operand()};",))
    kinds = [writer.assignment] * 2 + [writer.call] * bool(callees) + [writer.statement] * dice.randrange(3)
    body, scope = writer.sequence(scope, kinds)
    inlining = "__attribute__((noinline)) " * dice.chance(0.7)
    head = f"{inlining}i64 {name}(Record {dice.choice(['', '&'])}given, {integer} a, int *io, int n) {{"
    return Statement(head, body, f"return {writer.expressions(scope, 0.9).any()}; }}")


def random_kernel(seed: int, number: int) -> Statement:
    """A namespace with the kernel `K<number>`. It does not depend on the other kernels of the seed."""
    dice = Dice(f"{seed}/{number}")
    record, memories = random_record(dice), [random_memory(dice)]
    if dice.chance(0.5):
        memories.append(replace(memories[0], name=dice.name("m")) if dice.chance(0.4) else random_memory(dice))
    helper_names = [dice.name("helper") for _ in range(dice.randrange(3))]
    helpers = [random_helper(dice, record, name, helper_names[:at]) for at, name in enumerate(helper_names)]

    writer = Writer(dice, record, memories, helper_names)
    finish = f"io[0] = sum + (sum >> 32) + {' + '.join(f'peek({memory.name}, io)' for memory in memories)};"
    scope = Scope(variables=(Variable("n", "i32", is_assignable=False),), jumps=(f"{{ {finish} return; }}",))
    kinds = [writer.new_record] * dice.randint(1, 2) + [writer.declaration] * dice.randrange(3)
    kinds += [writer.call] * len(helpers) + [writer.long_loop] * dice.chance(0.3)
    kinds += [writer.main_loop] * dice.choice([1, 1, 1, 2])
    body, _ = writer.sequence(scope, kinds)

    run = Statement(
        f"void run(int *io, int n) {{ single_task<class K{number}>([=] {{ u64 sum = 0;",
        (*(memory.declaration() for memory in memories), *body),
        f"{finish} }}); }}",
    )
    return Statement(f"namespace k{number} {{", (record.definition(), *helpers, run), f'KERNEL("{number}", run) }}')
