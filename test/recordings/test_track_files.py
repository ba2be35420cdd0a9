"""Tracks through `pedeval export` and `pedeval score`."""

import gzip
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from ped_tracker_ros import InputError
from scenes import metrics, pedeval, small_recording
from tracker_eval_ros.data import files
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.recording import Sequence, fixed_poses
from tracker_eval_ros.recordings.exporting import write_csv_tracks, write_jrdb_tracks
from tracker_eval_ros.recordings.importing import ImportOptions, import_tracks
from tracker_eval_ros.recordings.jrdb_index import TEST

HEADER = "frame,id,x,y,z,l,w,h,yaw,score\n"
BOX = "1,2,0.8,0.7,0.5,1.7,0"


@pytest.fixture
def hall():
    return small_recording().sequences[0]


@pytest.fixture(params=[files.BLOCK_CHARACTERS, 1], ids=["one block", "a block a line"])
def any_blocks(request, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", request.param)


def read_tracks(source, sequence, notes=None, match="iou", **options):
    notes = [] if notes is None else notes
    recording = replace(small_recording(), sequences=[sequence], notes=notes)
    return import_tracks(source, recording, ImportOptions(**options), match)[0]


def read(tmp_path, hall, text, **options):
    (tmp_path / "hall.csv").write_bytes(text.encode())
    return read_tracks(tmp_path / "hall.csv", hall, **options)


@pytest.mark.parametrize("kind", ["csv", "jrdb"])
def test_exported_tracks_score_as_the_run_did(data, tmp_path, kind):
    run, out, scored = (tmp_path / name for name in ("run", "out", "scored"))
    assert pedeval("run", data, "--trackers", "pedreftrack", "--no-report", "--out", run) == 0
    assert pedeval("export", run, "--format", kind, "--out", out) == 0
    assert pedeval("export", run, "--format", kind, "--out", out) == 2
    assert (
        pedeval("score", data, "--tracks", out / "pedreftrack", "--no-report", "--out", scored) == 0
    )
    before, after = (metrics(folder)["combined"] for folder in (run, scored))
    assert after["counts"] == before["counts"]
    assert after["hota"]["HOTA"] == pytest.approx(before["hota"]["HOTA"], abs=1e-9)


def test_jrdb_text_has_the_toolkits_order_and_reading_inverts_writing(tmp_path, hall):
    seen = np.array([[4.0, 1.0, 0.1, 0.9, 0.5, 1.8, -0.5, 0.75]])
    tracks = BoxTable.from_rows(60, np.array([30]), np.array([7]), seen).transformed(hall.poses)
    write_jrdb_tracks(tmp_path / "a.txt", tracks, hall)
    box = "-1.000000 0.800000 4.000000 0.500000 1.800000 0.900000 5.783185"
    assert (
        tmp_path / "a.txt"
    ).read_text() == f"30 7 pedestrian 0 0 -1 -1 -1 -1 -1 {box} 0.750000\n"
    np.testing.assert_allclose(read_tracks(tmp_path / "a.txt", hall).boxes, tracks.boxes, atol=1e-6)


def test_a_real_submission_with_sizes_in_the_other_order_is_noticed(shared):
    path = shared / "data/jrdb-tracks/0007.txt"
    frame, number, right, _, ahead, l, h, w, ry = np.loadtxt(path, usecols=(0, 1, *range(10, 17))).T
    boxes = np.column_stack([ahead, -right, 0 * h, l, w, h, ry, 0 * h])
    labels = BoxTable.from_rows(425, frame.astype(int), number.astype(int), boxes)
    sequence = Sequence("a", np.arange(425), fixed_poses(425), labels, labels)
    with pytest.raises(InputError, match=r"0007\.txt: .* seem swapped.* --size-order lhw"):
        read_tracks(path, sequence)
    tracks = read_tracks(path, sequence, size_order="lhw", allow_track_slips=True)
    assert tracks.boxes[0, 3:6].tolist() == [0.91, 0.5, 1.74]


def test_files_named_by_jrdbs_index(tmp_path, hall):
    recording = replace(small_recording(), sequences=[replace(hall, name=TEST[7])])
    write_jrdb_tracks(tmp_path / "0007.txt", hall.labels.transformed(hall.poses), hall)
    (tmp_path / "0000.txt").write_text("")
    assert len(import_tracks(tmp_path, recording, ImportOptions())[0]) == len(hall.labels)


@pytest.mark.parametrize("text", ["", "\n", HEADER, HEADER + ",,,,\n"])
def test_an_empty_file_is_a_tracker_that_saw_nobody(tmp_path, hall, any_blocks, text):
    assert read(tmp_path, hall, text).counts.tolist() == [0] * 60


def test_ids_of_any_kind_stay_apart_and_negative_ones_go(tmp_path, hall, any_blocks):
    ids = [
        "7",
        "7a",
        str(2**53),
        str(2**53 + 1),
        str(10**30),
        str(10**30 + 1),
        "0f8f-ab",
        "-1",
        "-1",
    ]
    rows = [f"{frame},{name},{BOX}," for frame in ("3.0", "1") for name in ids]
    tracks = read(tmp_path, hall, HEADER + "\n".join(rows))
    assert tracks.counts[:4].tolist() == [0, 7, 0, 7]
    assert tracks.ids[:7].tolist() == tracks.ids[7:].tolist()
    assert len(set(tracks.ids)) == 7
    assert set(tracks.boxes[:, 7]) == {1.0}


def test_other_classes_and_frames_from_one(tmp_path, hall):
    text = f"class,{HEADER}Pedestrian,60,1,{BOX},1\ncar,60,1,{BOX},1\n"
    with pytest.raises(InputError, match="pass --first-frame 1"):
        read(tmp_path, hall, text)
    assert read(tmp_path, hall, text, first_frame=1).frames.tolist() == [59]


def test_classes_are_judged_over_the_whole_file(tmp_path, hall, any_blocks):
    def ids_of(*classes):
        rows = [f"{name},0,{number},{BOX},1" for number, name in enumerate(classes)]
        return read(tmp_path, hall, f"class,{HEADER}" + "\n".join(rows)).ids.tolist()

    assert ids_of("car", "car", "Person", "car", "pedestrian", "bus") == [2, 4]
    assert ids_of("3", "3") == [0, 1]
    with pytest.raises(InputError, match="line 2: no class is 'pedestrian', only '3', '4'"):
        ids_of("3", "3", "4")
    with pytest.raises(InputError, match=r"only 'car'.* --track-classes"):
        ids_of("car", "car")


def test_rows_left_out_are_counted_and_may_not_be_all(tmp_path, hall):
    notes = []
    rows = [f"{name},0,{number},{BOX},1" for name, number in (("person", 1), ("car", 2), ("", -1))]
    assert len(read(tmp_path, hall, f"class,{HEADER}" + "\n".join(rows), notes=notes)) == 1
    assert [note.split("hall.csv: ")[1] for note in notes] == [
        "left out 1 of 3 rows, of the classes 'car'",
        "left out 1 of 2 rows, whose id is negative",
    ]
    with pytest.raises(InputError, match="all 1 rows have a negative id"):
        read(tmp_path, hall, f"class,{HEADER}{rows[2]}")


def test_x_and_y_are_enough_for_matching_by_distance(tmp_path, hall):
    text = f"Time;Track ID;X;Y\n{hall.stamps[7] / 1e9:.3f};a;1,5;2\n"
    tracks = read(tmp_path, hall, text, match="distance")
    assert (tracks.frames.tolist(), tracks.boxes[:, :2].tolist()) == ([7], [[1.5, 2.0]])
    with pytest.raises(InputError, match=r"has no z, l, w, h, yaw.* --match distance"):
        read(tmp_path, hall, text)


def test_what_numpy_saves_by_default(tmp_path, hall):
    np.savetxt(tmp_path / "a.csv", [[12, 7, 1, 2], [13, -1, 1, 2]], header="frame id x y")
    tracks = read_tracks(tmp_path / "a.csv", hall, match="distance")
    assert (tracks.frames.tolist(), tracks.ids.tolist()) == ([12], [7])


def columns_of(sequence):
    world = sequence.labels.transformed(sequence.poses)
    return dict(
        zip(HEADER.strip().split(","), (world.frames, world.ids, *world.boxes.T), strict=True)
    )


@pytest.mark.parametrize(
    "form",
    [
        dict,
        pa.table,
        lambda columns: np.column_stack(list(columns.values())),
        lambda columns: np.column_stack(list(columns.values())).tolist(),
        lambda columns: np.rec.fromarrays(columns.values(), names=[*columns]),
        lambda columns: pa.table(columns).to_pylist(),
    ],
    ids=["dict", "arrow", "array", "lists", "structured", "records"],
)
def test_tables_in_memory(form):
    recording = small_recording()
    tables = {each.name: form(columns_of(each)) for each in recording.sequences}
    for source in (tables, list(tables.values())):
        found = import_tracks(source, recording, ImportOptions())
        for tracks, sequence in zip(found, recording.sequences, strict=True):
            assert tracks.ids.tolist() == sequence.labels.ids.tolist()
            assert (tracks.boxes == sequence.labels.transformed(sequence.poses).boxes).all()


def test_rows_are_not_lost_to_letter_case_or_taken_for_comments(tmp_path):
    recording = small_recording()
    rows = ["0,1,0,0,hall", "1,1,0,0,Hall", "# a comment", "0,1,0,0,YARD"]
    (path := tmp_path / "tracks.csv").write_text("\n".join(["frame,id,x,y,sequence", *rows]))
    options = ImportOptions(allow_track_slips=True)
    assert list(map(len, import_tracks(path, recording, options, "distance"))) == [2, 1]
    path.write_text(path.read_text().replace("# a comment", "#REF!,1,0,0,hall"))
    with pytest.raises(InputError, match="line 4: frame must be a whole number"):
        import_tracks(path, recording, options, "distance")


def test_one_table_names_its_sequences_and_is_checked_as_a_file_is():
    recording = small_recording()
    parts = [
        pa.table({"Sequence": [each.name] * len(each.labels), **columns_of(each)})
        for each in recording.sequences
    ]
    found = import_tracks(pa.concat_tables(parts[::-1]), recording, ImportOptions())
    assert list(map(len, found)) == list(map(len, parts))
    for source, message in [
        (parts[0], "no row of sequence yard"),
        (pa.concat_tables([*parts, parts[0][:1]]), f"row {sum(map(len, parts))}: id .* twice"),
        ({"hall": parts[0]}, "no tracks for sequence yard"),
        ({"hall": np.zeros((3, 7)), "yard": []}, r"table of hall: .* not the shape \(3, 7\)"),
        ({"x": [1], "y": [1, 2]}, "from 1 to 2 rows"),
        (np.zeros((3, 4)), "one table for 2 sequences"),
    ]:
        with pytest.raises(InputError, match=message):
            import_tracks(source, recording, ImportOptions())


@pytest.mark.parametrize(
    ("text", "message"),
    [("\0" * 100, "no header"), (HEADER + "1" * 3 * 2**20, "over the limit of 1 MB for one line")],
    ids=["zeros", "no line end"],
)
def test_what_is_no_table_is_refused(tmp_path, hall, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, hall, text)


def test_the_limit_holds_for_what_a_gzipped_file_unpacks_to(tmp_path, hall, monkeypatch):
    monkeypatch.setattr("ped_tracker_ros.files.MAX_FILE_BYTES", 1000)
    (tmp_path / "hall.csv.gz").write_bytes(gzip.compress(HEADER.encode() + b"\n" * 1000))
    with pytest.raises(InputError, match=r"over the limit of .* for one file"):
        read_tracks(tmp_path / "hall.csv.gz", hall)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (f"5,1,{BOX},1\n\n0,1,{BOX},1\n5,1.0,{BOX},1", "line 5: id 1 appears twice"),
        (f"0,1,{BOX.replace('0.7', 'nan')},1\n0,2,{BOX},1", "line 2: the box of id 1 is NaN"),
        (f"0,1,{BOX.replace('0.7', '0')},1\n0,2,{BOX},1", "line 2: the box of id 1"),
        (
            f"0,1,{BOX},1\n0,2,{BOX.replace('0.7', 'wide')},1",
            "line 3: l must be a number, not 'wide'",
        ),
        (f"0.5,1,{BOX},1", "line 2: frame must be a whole number"),
        (f"0,,{BOX},1", "line 2: the id is missing"),
        (f"0,1.23457E+15,{BOX},1", "a spreadsheet rounded"),
        (f"900,1,{BOX},1", "line 2: frame 900 is not in hall"),
        (f"0,1,{BOX},1\r\n# note\r\n0,2", "line 4: 2 values, not 10"),
    ],
)
def test_a_bad_row_is_named(tmp_path, hall, any_blocks, rows, message):
    with pytest.raises(InputError, match=f"hall.csv: .*{message}"):
        read(tmp_path, hall, HEADER + rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda world, sensor: sensor, "they are in the sensor frame, but must be in the world"),
        (lambda world, sensor: world * [*[30] * 6, 1, 1], "must be in metres"),
        (lambda world, sensor: world * [*[1000] * 6, 1, 1], "must be in metres"),
        (
            lambda world, sensor: world - 0.85 * np.eye(8)[2],
            "0.85 m below .* --track-z-offset 0.85",
        ),
    ],
)
def test_tracks_in_another_frame_unit_or_height_are_diagnosed(tmp_path, hall, change, message):
    world = hall.labels.transformed(hall.poses)
    write_csv_tracks(
        tmp_path / "hall.csv", replace(world, boxes=change(world.boxes, hall.labels.boxes)), hall
    )
    with pytest.raises(InputError, match=message):
        import_tracks(tmp_path, replace(small_recording(), sequences=[hall]), ImportOptions())


def test_a_missing_sequence_is_not_scored_as_empty(data, tmp_path, capsys):
    (tmp_path / "tracks").mkdir()
    (tmp_path / "tracks/hall.csv").write_text(HEADER)
    command = ["score", data, "--tracks", f"a={tmp_path}/tracks", "--out", tmp_path / "run"]
    assert pedeval(*command) == 2
    assert "no yard.csv" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
    shutil.copy(tmp_path / "tracks/hall.csv", tmp_path / "tracks/yard.csv")
    assert pedeval(*command) == 0
    assert metrics(tmp_path / "run", "a")["combined"]["hota"]["HOTA"] == 0
