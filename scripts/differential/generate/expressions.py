"""Integer expressions without side effects, over every width and both signs."""

from dataclasses import dataclass, replace
from typing import Self

from .syntax import STANDARD, Dice, Scope

# Numbers at which some width or sign turns over.
EDGES = ["-1", "-2", "-7", "127", "-128", "255", "256", "1000", "32767", "65535", "0x1234567"]
EDGES += ["0x7fffffff", "0x80000000u", "0xfffffffdu", "0x100000003l", "0x8000000000000001ul", "0xfffffffffffffffaul"]

# A function, and the types of its parameters.
BUILTINS = [
    ("__builtin_popcount", "u32"),
    ("__builtin_popcountl", "u64"),
    ("__builtin_bitreverse8", "u8"),
    ("__builtin_bitreverse32", "u32"),
    ("__builtin_bswap16", "u16"),
    ("__builtin_bswap32", "u32"),
    ("__builtin_rotateleft8", "u8 u8"),
    ("__builtin_rotateright32", "u32 u32"),
    ("__builtin_elementwise_min", "i32 i32"),
    ("__builtin_elementwise_max", "u64 u64"),
    ("__builtin_elementwise_sub_sat", "u32 u32"),
    ("__builtin_abs", "i16"),
    ("__spirv_ocl_clz", "u32"),
    ("__spirv_ocl_ctz", "u32"),
    ("__spirv_ocl_popcount", "u32"),
    ("__spirv_ocl_s_abs", "i32"),
    ("__spirv_ocl_rotate", "u32 u32"),
    ("__spirv_ocl_u_min", "u32 u32"),
    ("__spirv_ocl_s_max", "i32 i32"),
    ("__spirv_ocl_u_mul_hi", "u32 u32"),
    ("__spirv_ocl_u_add_sat", "u8 u8"),
    ("__spirv_UConvert_Ruchar_sat", "u32"),
    ("__spirv_SConvert_Rchar_sat", "i32"),
]


@dataclass(frozen=True)
class Expressions:
    """Makes expressions of at most `depth` levels. Each can stand as an operand without more brackets."""

    dice: Dice
    scope: Scope
    wants_constant: bool
    depth: int = 2

    @classmethod
    def of(cls, dice: Dice, scope: Scope, constant_chance: float) -> Self:
        return cls(dice, scope, wants_constant=dice.chance(constant_chance))

    def any(self) -> str:
        if self.depth == 0 or self.dice.chance(0.2):
            return self.leaf()
        forms = {
            self.cast: 3,
            self.wrapping: 4,
            self.signed: 4,
            self.bitwise: 4,
            self.division: 4,
            self.shift: 4,
            self.comparison: 1,
            self.selection: 2,
            self.builtin: 3,
            self.lane: 2,
            self.through_float: 1,
        }
        return self.dice.choices(list(forms), list(forms.values()))[0]()

    def condition(self) -> str:
        if self.dice.chance(0.2):
            return f"({self.comparison()} {self.dice.choice(['&&', '||'])} {self.comparison()})"
        return self.comparison() if self.dice.chance(0.6) else f"bool({self.operand()} & {self.dice.randint(1, 3)})"

    def operand(self) -> str:
        return replace(self, depth=max(self.depth - 1, 0)).any()

    def leaf(self) -> str:
        usable = [it.text for it in self.scope.variables if it.is_constant or not self.wants_constant]
        if usable and self.dice.chance(0.7):
            # The latest variables are the counters and results that the code nearby is about.
            return self.dice.choice(usable[-4:] if self.dice.chance(0.5) else usable)
        if not self.wants_constant and self.dice.chance(0.5):
            return f"io[(u32({self.scope.counter}) + {self.dice.randrange(4)}) & 63]"
        return self.number()

    def number(self) -> str:
        return f"({self.dice.choice(EDGES)})" if self.dice.chance(0.3) else str(self.dice.randrange(9))

    def cast(self) -> str:
        return f"{self.dice.integer_type()}({self.dice.choice(['', '', '~', '!'])}{self.operand()})"

    def wrapping(self) -> str:
        unsigned = self.dice.choice(["u8", "u32", "u32", "u64", "UInt<9>", "UInt<33>", "UInt<65>"])
        return f"{unsigned}({unsigned}({self.operand()}) {self.dice.choice('+-*')} {unsigned}({self.operand()}))"

    def signed(self) -> str:
        """The operands are narrow enough that nothing overflows."""
        wide, narrow = self.dice.choice([("i32", "i16"), ("i32", "u8"), ("i64", "i32"), ("Int<65>", "i32")])
        return f"({wide}({narrow}({self.operand()})) {self.dice.choice('+-*')} {narrow}({self.operand()}))"

    def bitwise(self) -> str:
        return f"({self.operand()} {self.dice.choice('&|^')} {self.operand()})"

    def division(self) -> str:
        integer = self.dice.integer_type()
        divisor = f"{self.operand()} | 1" if self.dice.chance(0.3) else self.dice.choice([2, 3, 4, 5, 7, -2, -3, -4])
        return f"({integer}({self.operand()}) {self.dice.choice('/%')} {integer}({divisor}))"

    def shift(self) -> str:
        integer = self.dice.integer_type()
        fixed = self.dice.choice([1, 2, integer.bits - 1, self.dice.randrange(integer.bits)])
        distance = f"(u32({self.operand()}) % {integer.bits})" if self.dice.chance(0.3) else fixed
        return f"({integer}({self.operand()}) {self.dice.choice(['<<', '>>'])} {distance})"

    def comparison(self) -> str:
        left, right = (f"{self.dice.integer_type()}({self.operand()})" for _ in range(2))
        return f"({left} {self.dice.choice(['<', '<=', '>', '>=', '==', '!='])} {right})"

    def selection(self) -> str:
        condition = replace(self, wants_constant=self.wants_constant and self.dice.chance(0.7), depth=1).condition()
        return f"({condition} ? {self.operand()} : {self.operand()})"

    def builtin(self) -> str:
        name, parameters = self.dice.choice(BUILTINS)
        return f"{name}({', '.join(f'{parameter}({self.operand()})' for parameter in parameters.split())})"

    def vector(self, lane: str) -> str:
        lanes = [self.operand(), self.leaf(), self.number(), self.number()]
        self.dice.shuffle(lanes)
        return f"(Vec<{lane}, 4>{{{', '.join(f'{lane}({it})' for it in lanes)}}})"

    def lane(self) -> str:
        lane, other = self.dice.choice(STANDARD).name, self.dice.choice(STANDARD).name
        match self.dice.randrange(6):
            case 0:
                operator = self.dice.choice(["+", "-", "*", "&", "^", "<", "=="])
                vector = f"({self.vector(lane)} {operator} {self.vector(lane)})"
            case 1:
                vector = f"({self.vector(lane)} {self.dice.choice(['>>', '/', '%'])} {lane}(3))"
            case 2:
                vector = f"__builtin_convertvector({self.vector(lane)}, Vec<{other}, 4>)"
            case 3:
                picks = ", ".join(str(self.dice.randrange(8)) for _ in range(4))
                vector = f"__builtin_shufflevector({self.vector(lane)}, {self.vector(lane)}, {picks})"
            case 4:
                vector = f"__builtin_bit_cast(Vec<u8, 4>, u32({self.operand()}))"
            case _:
                return f"__builtin_bit_cast(u64, {self.vector('i16')})"
        return f"{vector}[u32({self.leaf()}) & 3]"

    def through_float(self) -> str:
        """Every step is exact, so no choice of rounding or of fast maths can change the result."""
        return f"i32(float(i16({self.operand()})) * {self.dice.choice(['0.5f', '-0.25f', '2.0f'])})"
