"""IR types. They are interned, so `is` compares them. Layout is LLVM's for amdgcn."""

from wavec.native import Final, final

# Kinds. OTHER covers label, metadata and token.
VOID_KIND: Final = 0
INTEGER: Final = 1
FLOAT: Final = 2
POINTER: Final = 3
VECTOR: Final = 4
ARRAY: Final = 5
STRUCT: Final = 6
OTHER: Final = 7

# Address spaces.
FLAT: Final = 0
GLOBAL: Final = 1
REGION: Final = 2
LOCAL: Final = 3
CONSTANT: Final = 4
PRIVATE: Final = 5
CONSTANT_32BIT: Final = 6
BUFFER_POINTER: Final = 7
BUFFER_RESOURCE: Final = 8
BUFFER_STRIDED: Final = 9

_POINTER_BITS: Final = (64, 64, 32, 32, 64, 32, 32, 160, 128, 192)


@final
class Type:
    def __init__(self, name: str, kind: int, bits: int, align: int) -> None:
        self.name = name
        self.hash = (sum(name[:32].encode()) + bits) & 0x1FF  # the same whichever types were made before
        self.kind = kind
        self.bits = bits
        self.align = align
        self.store_size = (bits + 7) >> 3
        self.size = align_up(self.store_size, align)  # the stride in an array
        self.words = (bits + 31) >> 5
        self.mask = (1 << bits) - 1 if INTEGER <= kind <= POINTER else 0
        self.space = 0
        self.count = 1
        self.pieces = 1  # its members at all depths, itself included
        self.members: list[Type] = []  # a struct's fields, or the one element type
        self.offsets: list[int] = []  # of a struct's fields

    @property
    def scalar(self) -> Type:
        """The element of a vector; any other type itself."""
        return self.members[0] if self.kind == VECTOR else self

    def member(self, index: int) -> Type:
        return self.members[index if self.kind == STRUCT else 0]

    def offset_of(self, index: int) -> int:
        return self.offsets[index] if self.kind == STRUCT else index * self.members[0].size

    def __repr__(self) -> str:
        return self.name


_interned: Final[dict[str, Type]] = {}
_integers: Final[dict[int, Type]] = {}


def align_up(value: int, align: int) -> int:
    return (value + align - 1) & -align


def _intern(new: Type) -> Type:
    return _interned.setdefault(new.name, new)


def _natural_align(bits: int) -> int:
    return 1 << (((bits + 7) >> 3) - 1).bit_length()


def integer(bits: int) -> Type:
    found = _integers.get(bits)
    if found is None:
        found = _integers[bits] = _intern(Type(f"i{bits}", INTEGER, bits, min(8, _natural_align(bits))))
    return found


def pointer(space: int) -> Type:
    name = f"ptr addrspace({space})" if space else "ptr"
    found = _interned.get(name)
    if found is not None:
        return found
    bits = _POINTER_BITS[space] if space < len(_POINTER_BITS) else 64
    new = Type(name, POINTER, bits, _natural_align(bits))
    new.space = space
    return _intern(new)


def _sequence(name: str, kind: int, element: Type, count: int, bits: int, align: int) -> Type:
    found = _interned.get(name)
    if found is not None:
        return found
    new = Type(name, kind, bits, align)
    new.members = [element]
    new.count, new.pieces = count, 1 + count * element.pieces
    return _intern(new)


def vector(element: Type, count: int) -> Type:
    bits = element.bits * count
    return _sequence(f"<{count} x {element.name}>", VECTOR, element, count, bits, _natural_align(bits))


def array(element: Type, count: int) -> Type:
    return _sequence(f"[{count} x {element.name}]", ARRAY, element, count, 8 * element.size * count, element.align)


def struct(fields: list[Type], packed: bool = False) -> Type:
    offsets: list[int] = []
    end, align = 0, 1
    for field in fields:
        if not packed:
            end, align = align_up(end, field.align), max(align, field.align)
        offsets.append(end)
        end += field.size
    name = "{ " + ", ".join([field.name for field in fields]) + " }"
    new = Type(f"<{name}>" if packed else name, STRUCT, 8 * align_up(end, align), align)
    new.members, new.offsets, new.count = fields, offsets, len(fields)
    new.pieces += sum([field.pieces for field in fields])
    return _intern(new)


def shaped_like(shape: Type, element: Type) -> Type:
    """`element`, or a vector of it if `shape` is a vector."""
    return vector(element, shape.count) if shape.kind == VECTOR else element


VOID: Final = _intern(Type("void", VOID_KIND, 0, 1))
LABEL: Final = _intern(Type("label", OTHER, 0, 1))
METADATA: Final = _intern(Type("metadata", OTHER, 0, 1))
TOKEN: Final = _intern(Type("token", OTHER, 0, 1))
I1: Final = integer(1)
I8: Final = integer(8)
I16: Final = integer(16)
I32: Final = integer(32)
I64: Final = integer(64)
F16: Final = _intern(Type("half", FLOAT, 16, 2))
BF16: Final = _intern(Type("bfloat", FLOAT, 16, 2))
F32: Final = _intern(Type("float", FLOAT, 32, 4))
F64: Final = _intern(Type("double", FLOAT, 64, 8))


def _pair(element: Type) -> Type:
    """A vector that packed instructions work on. Once legalised, its constants are bits like any other."""
    pair = vector(element, 2)
    pair.mask = (1 << pair.bits) - 1
    return pair


V2I16: Final = _pair(I16)
V2F16: Final = _pair(F16)
V2F32: Final = _pair(F32)
