"""State that Python and compiled code share, under the same names.

Both kinds of class declare their fields by annotations. A `Record` is a few numbers, and an element of a
NumPy array. A `Struct` is an ordinary Python object whose fields compiled code can reach too: numbers, arrays
of any size, a record, or other structs. It is passed as one pointer, so one call can work through thousands.
"""

import array
import inspect
from typing import Annotated, Any, ClassVar, Self, get_args, get_origin

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import imputils
from numba.core.typing import templates
from numpy.typing import NDArray

# An array's annotation gives its element and its number of axes. It must be C-contiguous, unless it holds
# records or has the further mark "A". An array of structs holds their addresses.
Bools1 = Annotated[NDArray[np.bool_], np.bool_, 1]
Bools2 = Annotated[NDArray[np.bool_], np.bool_, 2]
Bytes2 = Annotated[NDArray[np.int8], np.int8, 2]
Ints1 = Annotated[NDArray[np.int64], np.int64, 1]
Ints2 = Annotated[NDArray[np.int64], np.int64, 2]
Floats1 = Annotated[NDArray[np.float32], np.float32, 1]
Floats2 = Annotated[NDArray[np.float32], np.float32, 2]
Floats3 = Annotated[NDArray[np.float32], np.float32, 3]
Doubles1 = Annotated[NDArray[np.float64], np.float64, 1]
Doubles2 = Annotated[NDArray[np.float64], np.float64, 2]
Doubles3 = Annotated[NDArray[np.float64], np.float64, 3]
Doubles4 = Annotated[NDArray[np.float64], np.float64, 4]
Single = Annotated[float, np.float32]  # a record's number of 32 bits

_NUMBERS: dict[Any, Any] = {float: np.float64, int: np.int64, bool: np.bool_, Single: np.float32}
_WORD = 8  # bytes

intrinsic: Any = extending.intrinsic  # its stubs describe the typing function, not the call in a kernel


class Record:
    """Compiled code reads a record's fields as attributes, and Python as the fields of a structured array."""

    DTYPE: ClassVar[np.dtype]
    FIELDS: ClassVar[tuple[str, ...]]
    __getitem__: Any  # of the array that stands for it in Python
    __setitem__: Any

    def __init_subclass__(cls) -> None:
        fields = {name: _NUMBERS[hint] for name, hint in inspect.get_annotations(cls).items()}
        cls.DTYPE, cls.FIELDS = np.dtype(list(fields.items()), align=True), tuple(fields)

    @classmethod
    def zeros(cls, *shape: int) -> Any:
        return np.zeros(shape, cls.DTYPE)

    @classmethod
    def over(cls, values: NDArray) -> Any:
        """A record for each row of a C-contiguous array, as a view of its first columns."""
        return np.ndarray(values.shape[:-1], cls.DTYPE, values, strides=values.strides[:-1])


def by_field(records: NDArray) -> NDArray[np.float64]:
    """A view of contiguous records of float64, with the field as its first axis."""
    return np.moveaxis(records[..., None].view(np.float64), -1, 0)


class Struct:
    """Every field must be set before compiled code reads it. Compiled code can set only the numbers.

    It can also call a static method that is itself compiled, so one kernel can serve several classes.
    """

    TYPE: ClassVar["_StructType"]
    _numba_type_: ClassVar["_StructType"]  # where Numba looks first, at every call
    _FIELDS: ClassVar[dict[str, tuple[int, types.Type]]] = {}  # each one's first word, and its type
    _SIZE: ClassVar[int] = 0
    address: int
    _words: array.array

    def __init_subclass__(cls) -> None:
        cls._FIELDS = dict(cls._FIELDS)
        for name, hint in inspect.get_annotations(cls).items():
            if ClassVar not in (hint, get_origin(hint)):
                field = _Number(cls._SIZE, hint) if hint in _NUMBERS else _Reference(cls._SIZE, hint, name)
                setattr(cls, name, field)
                cls._FIELDS[name] = cls._SIZE, field.type
                cls._SIZE += field.size
        cls.TYPE = cls._numba_type_ = _StructType(cls)

    def __new__(cls, *_: Any, **__: Any) -> Self:
        self = super().__new__(cls)
        self._words = array.array("q", bytes(_WORD * cls._SIZE))
        self.address = self._words.buffer_info()[0]
        return self


class _Number:
    """It lies in the struct's words, so both sides see a change."""

    size = 1

    def __init__(self, word: int, kind: type) -> None:
        self._word, self._kind, self.type = word, kind, numba.from_dtype(np.dtype(_NUMBERS[kind]))

    def __get__(self, struct: Struct, _owner: type) -> Any:
        if self._kind is float:
            return memoryview(struct._words).cast("B").cast("d")[self._word]
        return self._kind(struct._words[self._word])

    def __set__(self, struct: Struct, value: Any) -> None:
        if self._kind is float:
            memoryview(struct._words).cast("B").cast("d")[self._word] = value
        else:
            struct._words[self._word] = int(value)


class _Reference:
    """Python keeps the object itself, and the struct's words describe it. An absent struct is None."""

    def __init__(self, word: int, hint: Any, name: str) -> None:
        self._word, self._name = word, name
        element, *marks = (
            get_args(hint)[1:] if get_origin(hint) is Annotated else get_args(hint)[:1] or (hint,)
        )
        is_struct, is_record = issubclass(element, Struct), issubclass(element, Record)
        self._dtype = np.dtype(np.int64 if is_struct else element.DTYPE if is_record else element)
        self.type, self.size = element.TYPE if is_struct else numba.from_dtype(self._dtype), 1
        if marks:
            self.type = types.Array(self.type, marks[0], "A" if is_record or marks[1:] else "C")
            self.size = 5 + 2 * marks[0]

    def __set__(self, struct: Struct, value: Any) -> None:
        if isinstance(self.type, _StructType):
            words = [0 if value is None else value.address]
        else:
            words = self._describe(value)
        struct._words[self._word : self._word + self.size] = array.array("q", words)
        vars(struct)[self._name] = value

    def _describe(self, values: NDArray) -> list[int]:
        axes, layout = getattr(self.type, "ndim", 0), getattr(self.type, "layout", "A")
        if (values.dtype, values.ndim) != (self._dtype, axes) or not (
            layout == "A" or values.flags.c_contiguous
        ):
            raise ValueError(f"{self._name} must be {self.type}")
        address = values.__array_interface__["data"][0]
        # As Numba holds an array: two owners, its size and that of an element, its data, shape and strides.
        return (
            [0, 0, values.size, values.itemsize, address, *values.shape, *values.strides]
            if axes
            else [address]
        )


class _StructType(types.Type):
    def __init__(self, kind: type[Struct]) -> None:
        self.kind, self.fields = kind, kind._FIELDS
        super().__init__(f"{kind.__module__}.{kind.__name__}")


extending.register_model(_StructType)(extending.models.OpaqueModel)


@extending.unbox(_StructType)
def _unbox(kind: _StructType, struct: ir.Value, unboxing: Any) -> Any:
    address = unboxing.pyapi.object_getattr_string(struct, "address")
    pointer = unboxing.pyapi.long_as_voidptr(address)
    unboxing.pyapi.decref(address)
    return extending.NativeValue(pointer)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = _StructType

    def generic_resolve(self, kind: _StructType, name: str) -> Any:  # type: ignore[override]
        return kind.fields[name][1] if name in kind.fields else numba.typeof(getattr(kind.kind, name))


def _place(context: Any, builder: ir.IRBuilder, kind: _StructType, struct: ir.Value, name: str) -> ir.Value:
    word, field = kind.fields[name]
    held = ir.IntType(64) if field == types.boolean else context.get_value_type(field)
    return builder.bitcast(builder.gep(struct, [ir.IntType(64)(_WORD * word)]), held.as_pointer())


@imputils.lower_getattr_generic(_StructType)
def _get(context: Any, builder: ir.IRBuilder, kind: _StructType, struct: ir.Value, name: str) -> ir.Value:
    if name not in kind.fields:
        return context.get_dummy_value()  # a method is known by its type alone
    value = builder.load(_place(context, builder, kind, struct, name))
    return builder.trunc(value, ir.IntType(1)) if kind.fields[name][1] == types.boolean else value


@imputils.lower_setattr_generic(_StructType)
def _set(context: Any, builder: ir.IRBuilder, signature: Any, values: Any, name: str) -> None:
    (kind, given), field = signature.args, signature.args[0].fields[name][1]
    value = context.cast(builder, values[1], given, types.int64 if field == types.boolean else field)
    builder.store(value, _place(context, builder, kind, values[0], name))


@intrinsic
def struct_at(_: Any, like: Any, address: Any) -> Any:
    """The struct at an address, which is of the same class as `like`."""
    return like(like, types.int64), lambda _, builder, __, values: builder.inttoptr(values[1], values[0].type)


@intrinsic
def address_of(_: Any, struct: Any) -> Any:
    return types.int64(struct), lambda _, builder, __, values: builder.ptrtoint(values[0], ir.IntType(64))


@intrinsic
def floats_at(_: Any, address: Any) -> Any:
    """A pointer to float32, for samples that Python keeps alive."""
    pointer = ir.FloatType().as_pointer()
    return types.CPointer(types.float32)(types.int64), lambda _, builder, __, at: builder.inttoptr(
        at[0], pointer
    )
