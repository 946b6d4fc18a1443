"""The shapes of loops: how they count, where they test, and how far they are unrolled."""

from dataclasses import dataclass, replace

from .expressions import Expressions
from .syntax import Dice, Scope, Statement, Variable

# The number of copies that stands for a bare `#pragma unroll`.
FULLY = 0


@dataclass(frozen=True)
class Counting:
    """The three clauses of a `for`."""

    type: str
    start: int | str
    test: str
    step: str
    is_constant: bool = True


@dataclass(frozen=True)
class Loop:
    head: str
    tail: str
    inside: Scope

    def around(self, body: tuple[Statement, ...]) -> Statement:
        return Statement(self.head, body, self.tail)


def short_counting(dice: Dice, scope: Scope, i: str) -> Counting:
    """A few trips, so that the loop can be unrolled and nested."""
    trips, start, step = dice.randint(1, 5), dice.randrange(6), dice.choice([1, 1, 2, 3, 4])
    end = start + trips * step
    any_type = dice.choice(["i32", "i32", "u32", "i64", "u64", "u8", "i16", "UInt<9>", "Int<33>"])
    signed = dice.choice(["i32", "i64", "i8", "Int<17>"])
    given = Expressions(dice, scope, wants_constant=True, depth=1).any()
    unknown = Expressions(dice, scope, wants_constant=False, depth=1).any()
    return dice.choice(
        [
            Counting("i32", 0, f"{i} < {dice.choice([2, 4, 4, 8])}", f"{i}++"),
            Counting(any_type, 0, f"{i} < {trips}", f"++{i}"),
            Counting(
                any_type, start, f"{i} < {dice.integer_type()}({end - dice.randrange(step)} & 7)", f"{i} += {step}"
            ),
            Counting(any_type, start, f"{i} <= {end - 1}", f"{i} += {step}"),
            Counting(any_type, start, f"{i} != {end}", f"{i} += {step}"),
            Counting(any_type, end, f"{i} > {start}", f"{i} -= {step}"),
            Counting(signed, start, f"{i} >= {start - trips * step}", f"{i} -= {step}"),
            Counting(signed, -trips, f"{i} < {dice.choice(['0', '1', '2u', '1ul'])}", f"{i}++"),
            Counting("u32", trips, f"{i} < {trips + 1}", f"{i}--"),
            Counting("u8", 256 - trips, f"{i} != {start % 3}", f"{i}++"),
            Counting("i8", 128 - trips, f"{i} > 0", f"{i}++"),
            Counting("UInt<3>", start + 1, f"{i} != {start}", f"{i} += 3"),
            Counting(any_type, 1, f"{i} < {2**trips}", f"{i} *= {dice.choice([2, 3])}"),
            Counting(any_type, 2**trips + start, f"{i} != 0", f"{i} >>= 1"),
            Counting("u32", dice.randrange(64), f"{i} != 0", f"{i} &= {i} - 1"),
            Counting("i32", 0, f"{i} * {i} < {end}", f"{i}++"),
            Counting("i32", 0, f"{i} <= i32({given} & 3)", f"{i}++"),
            Counting("i64", f"i16({given})", f"{i} < i16({given}) + {trips}", f"{i}++"),
            Counting("i64", f"i16({unknown})", f"{i} < i16({unknown}) + {trips}", f"{i}++", is_constant=False),
            Counting(any_type, 0, f"{i} < (u32({unknown}) & 7)", f"{i} += {step}", is_constant=False),
            Counting("i32", 0, f"{i} < {trips} && {i} < n - 2", f"{i}++", is_constant=False),
            Counting("i32", start, f"{i} < {end}", f"{i} += 1 + i32({unknown} & 1)", is_constant=False),
        ]
    )


def triangular_counting(dice: Dice, scope: Scope, i: str) -> Counting:
    """The start or the bound is the counter of a loop around."""
    outer, step = f"i32({dice.choice([scope.counter, scope.rolled_counter])})", dice.choice([1, 1, 2, 3])
    start, test = dice.choice(
        [
            ("0", f"{i} <= {outer}"),
            ("1", f"{i} < {outer} / 2"),
            (outer, f"{i} < {dice.randint(3, 9)}"),
            (outer, f"{i} < {outer} + {dice.randint(1, 5)}"),
            (f"{outer} & 3", f"{i} < 2 * ({outer} & 7)"),
        ]
    )
    return Counting(dice.choice(["i32", "i64", "i16"]), start, test, f"{i} += {step}", is_constant=False)


def long_counting(dice: Dice, i: str) -> Counting:
    """Too many trips to try one by one, with tests that fail once and then hold again."""
    trips, step = dice.randint(200, 1500), dice.choice([1, 2, 3, 7, 8])
    return dice.choice(
        [
            Counting(dice.choice(["i32", "u16", "i64", "UInt<24>"]), 5, f"{i} < {trips * step}", f"{i} += {step}"),
            Counting("i32", trips * step, f"{i} >= -3", f"{i} -= {step}"),
            Counting("u32", 0, f"{i} != {trips * step}", f"{i} += {step}"),
            Counting("u16", 65535 - trips, f"{i} >= 100", f"{i} += {step}"),
            Counting("i16", 32767 - trips, f"{i} > 0", f"{i} += {step}"),
            Counting("u32", 0, f"({i} & 2047) < {trips}", f"{i} += {step}"),
            Counting("u32", 0, f"{i} % {trips + 50} < {trips}", f"{i} += {step}"),
            Counting("i32", 0, f"{i} / 3 < {trips}", f"{i} += {step}"),
            Counting("i32", 0, f"{i} < {trips}", f"{i} += 1 + ({i} > 100)"),
            Counting("i32", 0, f"{i} < {trips}", f"{i} += 1 + {i} / 64"),
            Counting("UInt<9>", 1, f"{i} != 0", f"{i} += {step | 1}"),
        ]
    )


def main_loop(dice: Dice, scope: Scope) -> Loop:
    t, step = dice.name("t"), dice.choice([1, 1, 1, 2, 4])
    integer = dice.choice(["i32", "i32", "u32", "i64", "u64", "u16"])
    bound = dice.choice([f"n * {step}", f"n * {step}", str(6 * step)])
    counting = Counting(integer, dice.choice([0, 0, 1]), f"{t} < {bound}", f"{t} += {step}")
    return written(dice, scope, t, counting, copies=dice.choice([1, 1, 1, 1, 2]))


def inner_loop(dice: Dice, scope: Scope) -> Loop:
    i = dice.name("j")
    if dice.chance(0.12):
        return loop_over_array(dice, scope, i, copies=dice.choice([FULLY, 1]))
    counting = triangular_counting(dice, scope, i) if dice.chance(0.15) else short_counting(dice, scope, i)
    copies = FULLY if counting.is_constant and dice.chance(0.6) else dice.choice([1, 1, 1, 2, 3])
    return written(dice, scope, i, counting, copies)


def long_loop(dice: Dice, scope: Scope) -> Loop:
    i = dice.name("j")
    return written(dice, scope, i, long_counting(dice, i), copies=1)


def loop_over_array(dice: Dice, scope: Scope, i: str, copies: int) -> Loop:
    values, at = dice.sample(range(24), dice.randint(1, 5)), dice.name("at")
    array, end = f"{i}s", f"{i}s + {len(values)}"
    before = f"{{ LOOP({copies}); i16 {array}[] = {{{', '.join(map(str, values))}}}; {pragma(copies)}"
    head = dice.choice(
        [
            f"for (i16 {i} : {array}) {{ TRIP;",
            f"for (i16 *{at} = {array}; TEST({at} < {end}); {at}++) {{ TRIP; i16 {i} = *{at};",
            f"for (i16 *{at} = {end}; TEST({at} != {array});) {{ TRIP; i16 {i} = *--{at};",
        ]
    )
    return Loop(before + head, "} }", scope_inside(scope, Variable(i, "i16", is_assignable=False), copies))


def written(dice: Dice, scope: Scope, i: str, counting: Counting, copies: int) -> Loop:
    """One way to write the loop. In each, `continue` still takes the step."""
    start, test, step = f"{counting.type} {i} = {counting.start}", counting.test, counting.step
    before = f"{{ LOOP({copies}); {start}; {pragma(copies)}"
    head, tail = dice.choice(
        4 * [(f"for (; TEST({test}); {step}) {{ TRIP;", "} }")]
        + [
            (f"while (TEST({test})) {{ TRIP; {step};", "} }"),
            ("do { TRIP;", f"}} while (TEST(({step}, {test}))); }}"),
            (f"for (;; {step}) {{ if (!TEST({test})) break; TRIP;", "} }"),
        ]
    )
    counter = Variable(i, counting.type, is_assignable=copies != FULLY and dice.chance(0.1))
    return Loop(before + head, tail, scope_inside(scope, counter, copies))


def pragma(copies: int) -> str:
    return {FULLY: '_Pragma("unroll") ', 1: ""}.get(copies, f'_Pragma("unroll {copies}") ')


def scope_inside(scope: Scope, counter: Variable, copies: int) -> Scope:
    inside = replace(
        scope.nested().having(replace(counter, is_constant=copies == FULLY)),
        counter=counter.text,
        jumps=(*(jump for jump in scope.jumps if "return" in jump), "break;", "continue;", "continue;"),
    )
    # An optimiser may move an access out of a loop in which its address does not change.
    return inside if copies == FULLY else replace(inside, rolled_counter=counter.text, rows=())
