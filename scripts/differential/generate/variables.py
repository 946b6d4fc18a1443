"""The local state that indexes and conditions are made from: scalars, vectors, tables, unions and bit-fields."""

from dataclasses import dataclass, replace

from .expressions import Expressions
from .syntax import STANDARD, Dice, Scope, Statement, Step, Variable


@dataclass(frozen=True)
class Record:
    """The kernel's own struct type, which is called `Record`."""

    declarations: list[str]
    members: list[Variable]

    def definition(self) -> Statement:
        return Statement(f"struct Record {{ {' '.join(self.declarations)} }};")

    def declared(self, name: str, scope: Scope) -> Scope:
        members = (replace(member, text=f"{name}.{member.text}") for member in self.members)
        return replace(scope.having(*members), records=(*scope.records, name))


def random_record(dice: Dice) -> Record:
    declarations, members = [], []
    for _ in range(dice.randint(2, 5)):
        name, integer = dice.name("f"), dice.choice(STANDARD)
        widths = [bits for bits in (1, 3, 7, 12, 24, 24, 40, 48, 48) if bits < integer.bits]
        suffix, part = dice.choice([("", ""), ("[3]", "[1]"), *2 * [(f" : {dice.choice(widths)}", "")]])
        declarations.append(f"{integer} {name}{suffix};")
        members.append(Variable(name + part, integer.name, is_constant=True))
    return Record(declarations, members)


def random_declaration(dice: Dice, scope: Scope) -> Step:
    name, values = dice.name("v"), Expressions.of(dice, scope, 0.75)
    integer, lane = dice.integer_type().name, dice.choice(STANDARD).name
    index = f"[u32({values.leaf()}) & 3]"
    match dice.randrange(10):
        case 0:
            text, variable = f"Vec<{lane}, 4> {name} = {values.vector(lane)};", Variable(name + index, lane)
        case 1:
            items = ", ".join(f"{lane}({values.operand()})" for _ in range(dice.randint(1, 4)))
            text, variable = f"{lane} {name}[4] = {{{items}}};", Variable(name + index, lane)
        case 2:
            items = ", ".join(f"{lane}({values.number()})" for _ in range(4))
            text = f"static constexpr {lane} {name}[4] = {{{items}}};"
            variable = Variable(name + index, lane, is_assignable=False)
        case 3 if plain := [it for it in scope.variables if it.has_address]:
            target = dice.choice(plain)
            text, variable = f"auto *{name} = &{target.text};", replace(target, text=f"(*{name})")
        case 4:
            members = "u64 whole; i16 parts[4];"
            text = f"union {{ {members} }} {name} = {{u64({values.any()})}};"
            variable = Variable(f"{name}.parts{index}", "i16")
        case _:
            text, variable = f"{integer} {name} = {values.any()};", Variable(name, integer)
    return Statement(text), scope.having(replace(variable, is_constant=values.wants_constant))


def random_instance(dice: Dice, scope: Scope, record: Record) -> Step:
    name, values = dice.name("r"), Expressions.of(dice, scope, 1)
    members = dice.sample(record.members, len(record.members))
    stores = " ".join(f"{name}.{member.text} = {values.operand()};" for member in members)
    return Statement(f"Record {name} = {{}}; {stores}"), record.declared(name, scope)


def random_assignment(dice: Dice, scope: Scope) -> Step:
    targets = [variable for variable in scope.variables if variable.is_assignable]
    if not targets:
        return random_declaration(dice, scope)
    target, values = dice.choice(targets), Expressions.of(dice, scope, 0.6)
    it, small = target.text, dice.choice([1, 2, 4, 6, 8])
    choices = [
        f"{it} = {values.any()};",
        f"{it} = {values.any()};",
        f"{it} = u64({it}) + {small};",
        f"{it} = (u32({it}) + {small}) & {dice.choice([7, 12, 255])};",
        f"{it} = u64({it}) {dice.choice(['<< 1', '>> 1', '* 3', '^ 5'])};",
    ]
    plain = [other.text for other in targets if other.type == target.type and other.has_address]
    if it in plain:
        choices.append(f"*({values.condition()} ? &{it} : &{dice.choice(plain)}) = {values.operand()};")
        choices.append(f"{{ auto old = {it}; {it} = {plain[0]}; {plain[0]} = old; }}")
        if "<" not in target.type:
            choices.append(f"((u8 *)&{it})[{small} % sizeof {it}] = {values.operand()};")
    record, other = dice.choices(scope.records, k=2)
    if record != other:
        choices.append(f"{record} = {other};")
    else:
        byte, share = dice.choice([0, 1, 255]), dice.randint(1, 2)
        choices.append(f"__builtin_memset(&{record}, {byte}, sizeof {record} / {share});")
    return Statement(dice.choice(choices)), scope
