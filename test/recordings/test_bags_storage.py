"""Every kind of bag file, whole and cut off."""

import shutil
import sqlite3
import struct
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import yaml
from mcap import writer as mcap

from bag_writing import Tape, assert_same_sequence, small_crowd, some_frames, tape_of
from ped_tracker_ros.errors import InputError
from tracker_eval_ros.data.digest import sequence_digest
from tracker_eval_ros.recordings.load import load_recording
from tracker_eval_ros.recordings.options import ReadOptions

KINDS = [
    ("current", "mcap", None),
    ("current", "mcap", "STORAGE"),
    ("current", "mcap", "FILE"),
    ("current", "sqlite3", None),
    ("current", "sqlite3", "MESSAGE"),
    ("foxy", "sqlite3", "FILE"),
    ("converted", "mcap", None),
    ("noetic", "", None),
    ("noetic", "", "LZ4"),
    ("noetic", "", "BZ2"),
]


@pytest.fixture
def walk():
    return small_crowd().sequences[0]


def write(tape, folder, storage="mcap", compression=None):
    """The bag, and its one storage file."""
    bag = tape.write(folder / ("walk.bag" if tape.build.ros1 else "walk"), storage, compression)
    return bag, next(bag.glob("walk.*"), bag)


@pytest.mark.parametrize(("layout", "storage", "compression"), KINDS)
def test_reads_a_bag_and_its_bare_file(tmp_path, walk, layout, storage, compression):
    for path in write(tape_of(walk, layout), tmp_path, storage, compression):
        recording = load_recording(path)
        (sequence,) = recording.sequences
        expected = walk if layout in ("current", "foxy") else replace(walk, labels=None)
        assert (sequence.name, recording.fps) == ("walk", 10)
        assert sequence_digest(sequence) == sequence_digest(expected)
        assert_same_sequence(sequence, walk)
        assert not any("cut off" in note for note in recording.notes)


def test_an_old_bag_has_no_type_definitions(tmp_path, walk):
    bag, file = write(tape_of(walk, "foxy"), tmp_path, "sqlite3")
    with closing(sqlite3.connect(file)) as db:
        db.executescript("DROP TABLE message_definitions; DROP TABLE schema; DROP TABLE metadata")
    information = {"version": 3, "relative_file_paths": ["walk/walk.db3"]}
    (bag / "metadata.yaml").write_text(yaml.dump({"rosbag2_bagfile_information": information}))
    assert sequence_digest(load_recording(bag).sequences[0]) == sequence_digest(walk)


def test_a_split_bag_is_one_sequence_with_or_without_metadata(tmp_path, walk):
    bag, entries = tmp_path / "walk", sorted(tape_of(walk).entries, key=lambda entry: entry[1])
    bag.mkdir()
    names = [f"walk_{part}.mcap" for part in range(12)]
    for part, name in enumerate(names):
        write(Tape(entries=entries[10 * part :][:10]), tmp_path / name)[1].rename(bag / name)
    recording = load_recording(bag)
    assert sequence_digest(*recording.sequences) == sequence_digest(walk)
    assert recording.notes == [
        f"{bag}: no readable metadata.yaml, so the recording may have been cut off"
    ]

    information = {"relative_file_paths": [*names, "walk_12.mcap"]}
    (bag / "metadata.yaml").write_text(yaml.dump({"rosbag2_bagfile_information": information}))
    recording = load_recording(bag)
    assert sequence_digest(*recording.sequences) == sequence_digest(walk)
    assert recording.notes == [f"{bag}: its file walk_12.mcap is missing"]


def test_a_folder_of_bags_has_a_sequence_for_each(tmp_path, walk):
    tape_of(walk).write(tmp_path / "all/hall_1")
    write(tape_of(walk), tmp_path)[1].rename(tmp_path / "all/hall_0.MCAP")
    assert [each.name for each in load_recording(tmp_path / "all").sequences] == [
        "hall_0",
        "hall_1",
    ]
    tape_of(walk, "noetic").write(tmp_path / "all/old.bag")
    with pytest.raises(InputError, match=r"old\.bag: has no labels, though other bags do"):
        load_recording(tmp_path / "all")
    assert len(load_recording(tmp_path / "all", ReadOptions(sequences="old")).sequences) == 1


def test_a_path_may_hold_the_signs_of_a_uri(tmp_path, walk):
    bag = write(tape_of(walk), tmp_path, "sqlite3")[0].rename(tmp_path / "run #1 ?é%41")
    recording = load_recording(bag)
    assert (sequence_digest(*recording.sequences), recording.notes) == (sequence_digest(walk), [])


@pytest.mark.parametrize(
    ("layout", "storage", "compression"), [*KINDS[:2], *KINDS[3:5], *KINDS[7:9]]
)
def test_a_cut_off_file_yields_what_it_holds(tmp_path, layout, storage, compression):
    walk = small_crowd(200).sequences[0]
    _, file = write(tape_of(walk, layout), tmp_path, storage, compression)
    whole, counts = file.read_bytes(), []
    for size in (
        0,
        5,
        40,
        4200,
        *(len(whole) * share // 10 + 3 for share in range(1, 10)),
        len(whole) - 1,
    ):
        file.write_bytes(whole[:size])
        try:
            recording = load_recording(file, ReadOptions(fps=10))
        except InputError:
            counts.append(0)
            continue
        (sequence,) = recording.sequences
        assert len(sequence) == len(walk) or any("cut off" in note for note in recording.notes)
        expected = some_frames(walk, np.arange(len(sequence)))
        assert_same_sequence(replace(sequence, labels=None), expected)
        counts.append(len(sequence))
    assert counts == sorted(counts)
    assert counts[0] == 0
    assert counts[-2] > 130
    assert counts[-1] >= 195
    assert layout == "noetic" or sequence.labels is not None


def test_a_ros1_bag_as_a_killed_recorder_leaves_it(tmp_path, walk):
    """No index, and the open chunk still has a size of 0."""
    whole = bytearray(write(tape_of(walk, "noetic"), tmp_path)[0].read_bytes())
    index = whole.index(b"index_pos=") + 10
    whole[index : index + 8] = bytes(8)
    chunk = 13 + 4096 + 8 * (whole[13 + 4096] == ord(" "))
    size_at = chunk + 4 + struct.unpack_from("<I", whole, chunk)[0]
    end = size_at + 4 + struct.unpack_from("<I", whole, size_at)[0]
    whole[size_at : size_at + 4] = bytes(4)
    (tmp_path / "crash.bag.active").write_bytes(whole[:end])
    recording = load_recording(tmp_path / "crash.bag.active")
    assert_same_sequence(recording.sequences[0], walk)
    assert "never closed" in recording.notes[0]


def test_messages_in_a_write_ahead_log_are_read_and_left_there(tmp_path, walk):
    bag, file = write(tape_of(walk), tmp_path, "sqlite3")
    with closing(sqlite3.connect(file, isolation_level=None)) as db:
        late = db.execute("SELECT * FROM messages WHERE id > 30").fetchall()
        db.executescript("DELETE FROM messages WHERE id > 30; PRAGMA journal_mode = WAL; BEGIN")
        db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        db.execute("COMMIT")
        crashed = shutil.copytree(bag, tmp_path / "crashed")
    before = [path.read_bytes() for path in (crashed / "walk.db3", crashed / "walk.db3-wal")]
    assert sequence_digest(*load_recording(crashed).sequences) == sequence_digest(walk)
    assert before == [
        path.read_bytes() for path in (crashed / "walk.db3", crashed / "walk.db3-wal")
    ]


@pytest.mark.parametrize(
    ("layout", "storage", "compression"), [KINDS[0], KINDS[1], KINDS[3], KINDS[7]]
)
def test_damage_gives_a_recording_or_one_line(tmp_path, walk, layout, storage, compression):
    _, file = write(tape_of(some_frames(walk, range(8)), layout), tmp_path, storage, compression)
    whole, rng, errors = file.read_bytes(), np.random.default_rng(0), []
    for _ in range(60):
        data, at = bytearray(whole), rng.integers(len(whole) - 64)
        data[at : at + 64] = rng.bytes(64)
        file.write_bytes(data)
        try:
            load_recording(file)
        except InputError as error:
            errors.append(str(error))
    assert errors
    assert not any("\n" in error for error in errors)


@pytest.mark.parametrize("name", ["a.bag", "a.mcap", "a.db3", "a.db3.zstd"])
def test_another_file_under_a_bags_name(tmp_path, name):
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(InputError, match=f"{name}: not a bag"):
        load_recording(tmp_path / name)


def foreign_mcap(tape, path, **options):
    """Written by the mcap library, out of order, and with channels that are not ROS's."""
    with path.open("wb") as stream:
        writer = mcap.Writer(stream, chunk_size=8000, **options)
        writer.start(profile="ros1" if tape.build.ros1 else "")
        for encoding, text in (("jsonschema", "json"), ("unknown", "cdr")):
            schema = writer.register_schema("other/Thing", encoding, b"\xff{}")
            writer.add_message(writer.register_channel(f"/{text}", text, schema), 0, b"{}", 0)
        channels = {}
        version = 1 if tape.build.ros1 else 2
        for topic, time, message in tape.entries:
            if topic not in channels:
                kind = message.__msgtype__
                text = tape.build.store.generate_msgdef(kind, ros_version=version)[0].encode()
                schema = writer.register_schema(kind.replace("/msg", ""), f"ros{version}msg", text)
                channels[topic] = writer.register_channel(
                    topic, ("ros1", "cdr")[version - 1], schema
                )
            writer.add_message(channels[topic], time, tape.build.serialise(message), time)
        writer.finish()
    return path


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        ("noetic", {}),
        ("current", {"compression": mcap.CompressionType.LZ4}),
        ("current", {"use_chunking": False}),
        ("current", {"index_types": mcap.IndexType.CHUNK}),
        ("current", {"index_types": mcap.IndexType.NONE, "use_statistics": False}),
        ("current", {"repeat_channels": False, "repeat_schemas": False}),
    ],
)
def test_any_valid_mcap_opens(tmp_path, walk, layout, options):
    recording = load_recording(foreign_mcap(tape_of(walk, layout), tmp_path / "a.mcap", **options))
    assert_same_sequence(recording.sequences[0], walk)
    assert not any("cut off" in note for note in recording.notes)


def test_a_database_with_a_definition_of_unknown_encoding_is_whole(tmp_path, walk):
    bag, file = write(tape_of(walk), tmp_path, "sqlite3")
    with closing(sqlite3.connect(file)) as db:
        db.executescript("UPDATE message_definitions SET encoding = 'unknown'")
    recording = load_recording(bag)
    assert (sequence_digest(*recording.sequences), recording.notes) == (sequence_digest(walk), [])


def test_damage_in_a_database_with_a_silent_topic_hides_no_other_topic(tmp_path, walk):
    bag, file = write(tape_of(walk), tmp_path, "sqlite3")
    with closing(sqlite3.connect(file)) as db:
        db.executescript(
            "CREATE TEMP TABLE silent AS SELECT * FROM topics LIMIT 1;"
            "UPDATE silent SET id = 99, name = '/silent'; INSERT INTO topics SELECT * FROM silent"
        )
    data = bytearray(file.read_bytes())
    start = len(data) // 4096 * 3 // 4 * 4096
    data[start : start + 8 * 4096] = bytes(8 * 4096)
    file.write_bytes(data)
    recording = load_recording(bag)
    assert "read as far as it goes" in recording.notes[0]
    assert len(walk) / 2 < len(recording.sequences[0]) < len(walk)
    assert recording.sequences[0].labels is not None


def test_definitions_in_idl(tmp_path, walk):
    tape = Tape().add_odometry(walk.stamps, walk.poses)
    for stamp in walk.stamps:
        tape.add("/people", stamp, tape.build.poses(stamp, "base_link", [[1, 2, 3]]))
    bag, file = write(tape, tmp_path, "sqlite3")
    structs = {
        "geometry_msgs/PoseArray": "std_msgs::msg::Header header; "
        "sequence<geometry_msgs::msg::Pose> poses;",
        "geometry_msgs/Pose": "double position[3]; double orientation[4];",
        "std_msgs/Header": "builtin_interfaces::msg::Time stamp; string frame_id;",
    }
    idl = "".join(
        "{}\nIDL: {}/msg/{}\nmodule {} {{ module msg {{ struct {} {{ {} }}; }}; }};\n".format(
            "=" * 80, *name.split("/") * 2, fields
        )
        for name, fields in structs.items()
    )
    with closing(sqlite3.connect(file)) as db, db:
        db.execute(
            "UPDATE message_definitions SET encoding = 'ros2idl', encoded_message_definition = ?",
            [idl],
        )
    assert np.allclose(load_recording(bag).sequences[0].detections.boxes[:, :3], [1, 2, 3])


@pytest.mark.parametrize(
    "names",
    [
        ["walk_9.bag", "walk_10.bag"],
        ["walk_2024-05-01-10-00-58_0.bag", "walk_2024-05-01-10-01-00_1.bag"],
        ["0_walk_2026_05_01-10_00_58.mcap", "1_walk_2026_05_01-10_01_00.mcap"],
        ["walk_0.db3", "walk_1.db3"],
    ],
)
def test_bare_files_that_follow_each_other_are_one_bag(tmp_path, walk, names):
    (folder := tmp_path / "parts").mkdir()
    layout = "noetic" if names[0].endswith(".bag") else "current"
    storage = "mcap" if names[0].endswith(".mcap") else "sqlite3"

    def sequences(*frames, **options):
        for name, part in zip(names, frames, strict=True):
            shutil.rmtree(tmp_path / name, ignore_errors=True)
            tape = tape_of(some_frames(walk, part), layout)
            write(tape, tmp_path / name, storage)[1].replace(folder / name)
        return load_recording(folder, ReadOptions(**options)).sequences

    (whole,) = sequences(range(20), range(20, 40))
    assert whole.name == "walk"
    assert_same_sequence(whole, walk)
    assert len(sequences(range(20), range(20, 40), sequences=names[1].partition(".")[0])[0]) == 20
    assert len(sequences(range(10), range(25, 40))) == 2
