"""Arrays whose attributes fix their banks and ports, and the loads and stores of them."""

from dataclasses import dataclass, replace

from .expressions import Expressions
from .syntax import Dice, Scope, Statement, Step

ROWS = 256


@dataclass(frozen=True)
class Member:
    name: str
    offset: int
    bytes: int

    def accessed(self, macro: str, place: str) -> str:
        """A bit-field or a lane has no address, so the host is told where it lies."""
        return f"{macro}_PART({place}, {self.offset}, {self.bytes}).{self.name}"


@dataclass(frozen=True)
class Element:
    type: str
    bytes: int
    members: tuple[Member, ...] = ()


SCALARS = [Element("u8", 1), Element("i16", 2), Element("i32", 4), Element("u32", 4), Element("i64", 8)]
AGGREGATES = [
    Element("Mixed", 8, (Member("tag", 0, 1), Member("flags", 1, 1), Member("length", 2, 2), Member("value", 4, 4))),
    Element("Entry", 4, (Member("tag", 0, 1), Member("value", 1, 3))),
    Element("Span", 8, (Member("start", 0, 6), Member("length", 6, 2))),
    Element("Vec<i16, 4>", 8, (Member("x", 0, 2), Member("z", 4, 2), Member("w", 6, 2))),
]


@dataclass(frozen=True)
class Memory:
    name: str
    element: Element
    columns: int
    banks: int
    width: int
    # The lowest bit of a word's address that picks the bank.
    bank_bit: int
    pump: int
    is_simple: bool
    max_replicates: int | None
    is_volatile: bool

    @property
    def cursor(self) -> str:
        """A pointer that walks through the memory."""
        return f"{self.name}_at"

    def declaration(self) -> Statement:
        attributes = [
            f"numbanks({self.banks})",
            f"bankwidth({self.width})",
            ["singlepump", "doublepump"][self.pump - 1],
        ]
        if self.bank_bit:
            bits = reversed(range(self.bank_bit, self.bank_bit + self.banks.bit_length() - 1))
            attributes.append(f"bank_bits({', '.join(map(str, bits))})")
        if self.is_simple:
            attributes.append("simple_dual_port")
        if self.max_replicates:
            attributes.append(f"max_replicates({self.max_replicates})")
        facts = [
            self.banks,
            self.width,
            self.bank_bit,
            self.pump,
            self.is_simple,
            self.max_replicates,
            self.is_volatile,
        ]
        return Statement(
            f"[[{', '.join(f'intel::{it}' for it in attributes)}]] alignas(128) "
            f"{'volatile ' * self.is_volatile}{self.element.type} {self.name}[{ROWS}][{self.columns}]; "
            f"WATCH({self.name}, {', '.join(str(int(it or 0)) for it in facts)}); fill({self.name}, io); "
            f"auto *{self.cursor} = &{self.name}[0][0];"
        )


def random_memory(dice: Dice) -> Memory:
    element = dice.choice(AGGREGATES if dice.chance(0.2) else SCALARS)
    columns = dice.choice([4, 8, 8, 16, 16, 16, 6])
    per_word = dice.choice([1, 1, 1, 1, 2, 4])
    is_split = element.bytes > 1 and dice.chance(0.1)
    banks = dice.choice([1, 2, 4] if dice.chance(0.2) else [1 << (columns // per_word).bit_length() - 1])
    return Memory(
        name=dice.name("m"),
        element=element,
        columns=columns,
        banks=banks,
        width=element.bytes // 2 if is_split else element.bytes * per_word,
        bank_bit=dice.choice([1, 2]) if banks > 1 and dice.chance(0.1) else 0,
        pump=2 if dice.chance(0.2) else 1,
        is_simple=dice.chance(0.4),
        max_replicates=dice.choice([None, None, 1, 1, 2]),
        is_volatile=not element.members and dice.chance(0.06),
    )


def random_row(dice: Dice, scope: Scope) -> str:
    """It differs from one iteration to the next, so that the access has to stay in its loop."""
    if scope.rows and dice.chance(0.4):
        return dice.choice(scope.rows)
    moving = f"u32({scope.rolled_counter})"
    if scope.counter != scope.rolled_counter and dice.chance(0.7):
        moving = f"{moving} * 8 + u32({scope.counter})"
    moving = f"{moving} + {dice.randrange(40)}"
    loaded = f"io[({moving}) & 63] & {ROWS - 1}"
    scaled = f"i32(float({loaded}) * {dice.choice(['0.5f', '0.75f'])})"
    return dice.choices([loaded, f"({moving}) % {ROWS}", scaled], [5, 4, 1])[0]


def random_column(dice: Dice, scope: Scope) -> str:
    """An unsigned number, which the access cuts down to the length of a row."""
    if scope.columns and dice.chance(0.25):
        return f"({dice.choice(scope.columns)} + {dice.randrange(3)})"
    value = Expressions(dice, scope, wants_constant=dice.chance(0.7), depth=dice.randrange(4)).any()
    if dice.chance(0.25):
        # The low bits alone would hide a wrong sign or width.
        return dice.choice([f"(u64({value}) % 61)", f"(u64({value}) >> {dice.choice([4, 7, 15, 30, 60])})"])
    return f"{dice.choice(['u32', 'u64'])}({value})"


def random_access(dice: Dice, scope: Scope, memories: list[Memory]) -> Step:
    memory, row, column = dice.choice(memories), random_row(dice, scope), random_column(dice, scope)
    if not memory.element.members and not memory.is_volatile and dice.chance(0.06):
        access = vector_store(dice, memory, row, column)
    elif dice.chance(0.06):
        step = dice.choice([1, 2, memory.columns, memory.columns, memory.columns + 1])
        store = random_store(dice, memory, f"({memory.cursor}[{dice.randrange(4)}])")
        access = Statement(f"{memory.cursor} += {step}; {store.head}")
    else:
        place = f"({random_place(dice, scope, memory, memories, row, column)})"
        access = random_store(dice, memory, place) if dice.chance(0.7) else random_load(dice, memory, place)
    return access, replace(scope, rows=(*scope.rows, row), columns=(*scope.columns, column))


def random_load(dice: Dice, memory: Memory, place: str) -> Statement:
    if members := memory.element.members:
        return Statement(f"sum += {dice.choice(members).accessed('LOAD', place)};")
    return Statement(f"sum += LOAD({place});")


def random_store(dice: Dice, memory: Memory, place: str) -> Statement:
    element, value = memory.element, f"sum + {dice.randrange(100)}"
    if not element.members:
        return Statement(f"STORE({place}) = {value};")
    member = dice.choice(element.members)
    if dice.chance(0.3):
        return Statement(f"{{ {element.type} whole = {{}}; whole.{member.name} = {value}; STORE({place}) = whole; }}")
    return Statement(f"{member.accessed('STORE', place)} = {value};")


def vector_store(dice: Dice, memory: Memory, row: str, column: str) -> Statement:
    """One store of several elements, which may span words and rows."""
    lane, lanes = memory.element.type, dice.choice([2, 4, 16])
    index = f"(u32({row}) * {memory.columns} + {column} % {memory.columns}) / {lanes}"
    return Statement(f"STORE((((Vec<{lane}, {lanes}> *){memory.name})[{index}])) = {lane}(sum);")


def random_place(dice: Dice, scope: Scope, memory: Memory, memories: list[Memory], row: str, column: str) -> str:
    """One of several ways to name the element."""
    name, length = memory.name, memory.columns
    column = f"{column} % {length}"
    twins = [it for it in memories if replace(it, name=name) == memory and it != memory]
    if twins and dice.chance(0.3):
        condition = Expressions(dice, scope, wants_constant=dice.chance(0.5), depth=1).condition()
        name = f"({condition} ? {name} : {twins[0].name})"
    return dice.choice(
        4 * [f"{name}[{row}][{column}]"]
        + [
            f"(&{name}[0][0])[u32({row}) * {length} + {column}]",
            f"*({name}[{row}] + {length - 1} - i32({column}))",
        ]
    )
