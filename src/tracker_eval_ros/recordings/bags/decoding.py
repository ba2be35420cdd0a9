"""Decodes one topic of a bag, by the definition that the bag carries or else by one that fits."""

import re
from collections.abc import Iterator
from typing import Any

from ped_tracker_ros.errors import InputError
from ped_tracker_ros.messages.decoder import Decoder, Objects
from ped_tracker_ros.messages.definitions import (
    SEQUENCE,
    Definition,
    Field,
    class_definition,
    field_kind,
    installed_class,
    parse_definition,
)
from ped_tracker_ros.messages.message_types import MessageType
from ped_tracker_ros.messages.wire import MalformedMessageError
from tracker_eval_ros.recordings.bags.known_definitions import known_definitions, known_types
from tracker_eval_ros.recordings.bags.storage import Channel

_IDL_SEPARATOR = re.compile(r"^=+\s*^IDL:.*$", re.M)


def _idl_field(owner: str, name: str, node: Any) -> Field:
    from rosbags.interfaces import Nodetype

    kind, detail = node
    if kind in (Nodetype.ARRAY, Nodetype.SEQUENCE):
        length = detail[1] if kind == Nodetype.ARRAY else SEQUENCE
        return _idl_field(owner, name, detail[0])._replace(length=length)
    return Field(name, field_kind(detail if kind == Nodetype.NAME else detail[0], owner))


def _idl_definition(channel: Channel) -> Definition:
    from rosbags.typesys import TypesysError, get_types_from_idl  # slow to load, and rarely needed

    types = {}
    for text in filter(str.strip, _IDL_SEPARATOR.split(channel.definition)):
        try:
            parsed = get_types_from_idl(text)
        except TypesysError:
            raise InputError(f"the IDL of {channel.kind} cannot be parsed") from None
        for name, (_, fields) in parsed.items():
            types[name] = [_idl_field(name, *each) for each in fields]
    return Definition(channel.kind, types)


def _definitions(channel: Channel, row: MessageType) -> Iterator[Definition]:
    """The candidates, the likeliest first."""
    if channel.definition and channel.is_idl:
        yield _idl_definition(channel)
    elif text := channel.definition or row.definition:
        own = parse_definition(channel.kind, text, channel.ros1)
        yield Definition(own.name, known_types() | own.types, own.ros1)
    else:
        yield from known_definitions(channel.kind)
        try:
            yield class_definition(installed_class(channel.kind))
        except InputError:
            return


class TopicDecoder:
    """Without a definition in the bag, the layout is the one that fits the bytes."""

    def __init__(self, channel: Channel, row: MessageType) -> None:
        """Raises InputError if no definition is to be had, or the row does not fit it."""
        self._untried = (Decoder(each, row) for each in _definitions(channel, row))
        self._advice = "" if channel.definition else f"; {_lack_of_definition(channel)}"
        if (first := next(self._untried, None)) is None:
            raise InputError(_lack_of_definition(channel))
        self._decoders = [first]

    def decode(self, data: bytes, width: int) -> Objects:
        """Raises MalformedMessageError."""
        try:
            return self._decoders[0].decode(data, width)
        except MalformedMessageError as error:
            self._decoders += self._untried
            for index, decoder in enumerate(self._decoders[1:], 1):
                try:
                    objects = decoder.decode(data, width)
                except MalformedMessageError:
                    continue
                self._decoders.insert(0, self._decoders.pop(index))
                return objects
            raise MalformedMessageError(f"{error}{self._advice}") from None


def _lack_of_definition(channel: Channel) -> str:
    return (
        f"the bag has no definition of {channel.kind}: source the workspace that has the type, or "
        "give its .msg text as `definition` in --detector-config"
    )
