"""The decoder against rosbags, on generated definitions and values, and on spoilt bytes."""

from contextlib import suppress

import numpy as np
import pytest
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ped_tracker_ros.core.ids import id_number
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.messages import decode_kernels as k
from ped_tracker_ros.messages.decoder import Decoder
from ped_tracker_ros.messages.definitions import NUMBER_BYTES, parse_definition
from ped_tracker_ros.messages.layout import compile_layout
from ped_tracker_ros.messages.message_types import MessageType
from ped_tracker_ros.messages.transforms import Source, decode_transforms
from ped_tracker_ros.messages.wire import MalformedMessageError, Writer

NAME = "made/msg/Top"
NUMBERS = list(NUMBER_BYTES)
WHOLE = [name for name in NUMBERS if "int" in name]
ROW = MessageType(
    "inner.items",
    ("x", "at[1]", "deep.z"),
    label="guesses[].label",
    score="guesses[].score",
    id="key",
    stamp="when",
    frame_id="where",
)


def made_up_text(rng):
    """The fields that ROW names, of any type, shuffled among fields of every other kind."""

    def fields(wanted, nested):
        kinds = [*NUMBERS, "bool", "string", "string", *nested, *nested]
        forms = ["", "", "[]", "[3]", "[1]", "[<=4]"]
        lines = [f"{rng.choice(kinds)}{rng.choice(forms)} f{n}" for n in range(rng.integers(5))]
        return "\n".join(rng.permutation([*wanted, *lines, "int32 LIMIT=3  # a constant"]))

    def number(name):
        return f"{rng.choice(NUMBERS)} {name}"

    label = rng.choice(["string", "string", *WHOLE])
    key = rng.choice(["string", "uint8[16]", *WHOLE])
    array = rng.choice(NUMBERS) + rng.choice(["[2]", "[5]", "[]"])
    item = [number("x"), f"{array} at", "Deep deep", "Guess[] guesses", f"{key} key"]
    types = {
        "Inner": fields(["Item[] items"], ["Leaf"]),
        "Item": fields(item, ["Leaf", "Branch"]),
        "Deep": fields([number("z")], ["Leaf"]),
        "Guess": fields([f"{label} label", number("score")], ["Leaf"]),
        "Branch": fields([number("a")], ["Leaf"]),
        "Leaf": fields([number("b")], []),
    }
    top = fields(["Inner inner", "builtin_interfaces/Time when", "string where"], ["Branch"])
    types = {f"made/{name}": text for name, text in types.items()}
    types["builtin_interfaces/Time"] = "int32 sec\nuint32 nanosec"
    return top + "".join(f"\n{'=' * 80}\nMSG: {name}\n{text}" for name, text in types.items())


def made_up_value(store, node, rng):
    kind, detail = node
    if kind == Nodetype.NAME:
        fields = store.fielddefs[detail][1]
        return store.types[detail](*(made_up_value(store, each, rng) for _, each in fields))
    if kind == Nodetype.BASE and detail[0] == "string":
        return "".join(rng.choice(list("aé7"), rng.integers(12)))
    if kind == Nodetype.BASE:
        if detail[0] not in WHOLE:
            return np.dtype(detail[0]).type(rng.normal()).item()
        limits = np.iinfo(detail[0])
        return int(
            rng.integers(limits.min, min(limits.max, 2**53)) % 2**53
            if "64" in detail[0]
            else rng.integers(limits.min, limits.max)
        )
    entry, length = detail
    length = length if kind == Nodetype.ARRAY else rng.integers(4)
    values = [made_up_value(store, entry, rng) for _ in range(length)]
    is_number = entry[0] == Nodetype.BASE and entry[1][0] != "string"
    return np.array(values, entry[1][0]) if is_number else values


def made_up_messages(seed, count):
    """For ROS 2 and for ROS 1: the definition, and the messages as objects and as bytes."""
    rng = np.random.default_rng(seed)
    text = made_up_text(rng)
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(text, NAME))
    messages = [made_up_value(store, (Nodetype.NAME, NAME), rng) for _ in range(count)]
    for ros1, serialise in ((False, store.serialize_cdr), (True, store.serialize_ros1)):
        yield parse_definition(NAME, text, ros1), [(m, bytes(serialise(m, NAME))) for m in messages]


def expected_item(item):
    best = max(item.guesses, key=lambda guess: guess.score, default=None)
    key = item.key.tobytes().hex() if isinstance(item.key, np.ndarray) else str(item.key)
    numbers = [
        item.x,
        item.at[1] if len(item.at) > 1 else 0,
        item.deep.z,
        best.score if best else 1,
    ]
    return list(map(float, numbers)), str(best.label) if best else "", id_number(key)


@pytest.mark.parametrize("seed", range(25))
def test_agrees_with_rosbags(seed):
    for definition, messages in made_up_messages(seed, 6):
        decoder = Decoder(definition, ROW)
        for message, data in messages:
            found = decoder.decode(data)
            assert found.stamp_ns == message.when.sec * 10**9 + message.when.nanosec
            assert found.frame_id == message.where
            numbers = found.rows[:, [0, 1, 2, k.ROW_SCORE]].tolist()
            classes = [found.classes[int(index)] for index in found.rows[:, k.CLASS_INDEX]]
            items = list(zip(numbers, classes, found.ids().tolist(), strict=True))
            assert items == list(map(expected_item, message.inner.items))


def spoilt(data, rng):
    data = bytearray(data)
    for at in rng.integers(4, len(data), size=rng.integers(4)):
        patches = [
            b"\xff" * 4,
            b"\xff\xff\xff\x7f",
            bytes(4),
            b"\2\0\0\0",
            rng.bytes(rng.integers(6)),
        ]
        data[at : at + 4] = patches[rng.integers(len(patches))]
    return bytes(data[: rng.integers(len(data) + 1)] if rng.random() < 0.3 else data)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(6))
def test_spoilt_bytes_never_lead_out_of_bounds(seed):
    """The kernel also runs as plain Python, where any read past an array raises IndexError."""
    rng = np.random.default_rng(seed)
    outcomes = set()
    for definition, messages in made_up_messages(seed, 4):
        decoder = Decoder(definition, ROW)
        program, _ = compile_layout(definition, ROW)
        for round_ in range(400):
            data = spoilt(messages[round_ % 4][1], rng)
            status = k.decode_message(data, program, 1.0, k.ROW_WIDTH)[2][k.STATUS]
            outcomes.add(status)
            if round_ < 80:
                assert (
                    k.decode_message.py_func(data, program, 1.0, k.ROW_WIDTH)[2][k.STATUS] == status
                )
            with suppress(MalformedMessageError):
                found = decoder.decode(data)
                assert len(found.ids()) == len(found)
            for source in Source:
                with suppress(MalformedMessageError):
                    decode_transforms(source, data, definition.ros1)
    assert {k.WHOLE, k.BROKEN} <= outcomes


def things(item, more=""):
    return parse_definition("a/Things", f"Thing[] things\n===\nMSG: a/Thing\n{item}{more}")


def test_a_count_past_the_limit_is_refused_at_once():
    decoder = Decoder(things("float32[3] at"), MessageType("things", "at"))
    with pytest.raises(MalformedMessageError, match="over 5000 boxes"):
        decoder.decode(Writer().count(2**32 - 1).finish())
    with pytest.raises(MalformedMessageError, match="not little-endian"):
        decoder.decode(bytes(8))


def test_units_yaw_empty_messages_and_skipped_objects():
    definition = things("Nothing no\nint16[2] at\nuint8 state\nfloat32 yaw", "\n==\nMSG: a/Nothing")
    row = MessageType("things", "at", unit="cm", yaw="yaw", skip={"state": (2,)})
    data = Writer().count(2)
    for state in (2, 1):
        data.put(b"\0").put(np.int16([150, -20]).tobytes(), 2).put(bytes([state]))
        data.put(np.float32(1.0).tobytes(), 4)
    (found,) = Decoder(definition, row).decode(data.finish()).rows
    assert found[:3] == pytest.approx([1.5, -0.2, 0.0])
    assert found[k.QX + 2 : k.QX + 4] == pytest.approx([np.sin(0.5), np.cos(0.5)])


@pytest.mark.parametrize(
    ("item", "position", "cause"),
    [
        ("float32[3] centre", "center", "did you mean 'centre'"),
        ("string at", "at", "unknown field 'x'"),
        ("float32[2] at", ("at[0]", "at[2]"), "only 2 entries"),
        ("float32[3] at\nThing again", "at", "nested too deeply"),
        ("float32[3] at\nother/Missing more", "at", "lacks other/msg/Missing"),
        ("float32[3] at\nwstring text", "at", "wstring"),
        ("float32[3] at\nnot a field!", "nothing", "unknown field"),
    ],
)
def test_a_row_that_does_not_fit_is_refused(item, position, cause):
    with pytest.raises(InputError, match=cause):
        Decoder(things(item), MessageType("things", position))
