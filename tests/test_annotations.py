import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from unmask.annotations import LabelledPhoto, held_out, read_labels
from unmask.errors import UnmaskError
from unmask.faces.face import LABELS

SIZE = (200, 100)
FACE = ("with_mask", 20, 10, 60, 50)


def put(path, content=None, size=SIZE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        Image.new("RGB", size).save(path, **options)
    else:
        path.write_text(content, encoding="utf-8")


def voc(faces, size=SIZE, filename="stale.jpg"):
    objects = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax>"
        "</bndbox></object>"
        for name, x0, y0, x1, y1 in faces
    )
    sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{filename}</filename>{sides}{objects}</annotation>"


def yolo(faces):
    return "".join(
        f"{LABELS.index(name)} {(x0 + x1) / 400} {(y0 + y1) / 200} {(x1 - x0) / 200} {(y1 - y0) / 100}\n"
        for name, x0, y0, x1, y1 in faces
    )


def coco(photos, **extra):
    annotations = [
        {"image_id": i, "category_id": LABELS.index(name) + 7, "bbox": [x0, y0, x1 - x0, y1 - y0]} | extra
        for i, faces in enumerate(photos.values())
        for name, x0, y0, x1, y1 in faces
    ]
    images = [{"id": i, "file_name": name, "width": 200, "height": 100} for i, name in enumerate(photos)]
    categories = [{"id": i + 7, "name": name} for i, name in enumerate(LABELS)]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories})


def write_voc(root, split, photos):
    put(root / "ImageSets" / f"{split}.txt", "\n".join(photos))
    for name, faces in photos.items():
        put(root / "Annotations" / split / f"{Path(name).stem}.xml", voc(faces))


def write_ultralytics(root, split, photos):
    put(root / "data.yaml", f"names: {dict(enumerate(LABELS))}")
    put(root / "README.txt", "3 classes\n")
    for name, faces in photos.items():
        put(root / "labels" / split / f"{Path(name).stem}.txt", yolo(faces))


def write_darknet(root, split, photos):
    put(root / "obj.names", "\r\n".join(LABELS))
    put(root / f"{split}.txt", "\n".join(photos))
    for name, faces in photos.items():
        if faces:
            put(root / "images" / split / f"{Path(name).stem}.txt", yolo(faces))


def write_coco(root, split, photos):
    put(root / "images" / split / "_annotations.coco.json", coco(photos))


def write_coco_with_folders(root, split, photos):
    put(root / "annotations" / f"{split}.json", coco({f"{split}\\{name}": faces for name, faces in photos.items()}))


@pytest.mark.parametrize("write", [write_voc, write_ultralytics, write_darknet, write_coco, write_coco_with_folders])
def test_every_layout_gives_back_the_same_boxes_although_splits_share_file_names(tmp_path, write):
    rng, expected = np.random.default_rng(0), {}
    for split in ("train", "val"):
        photos = {}
        for count, name in enumerate(["0.jpg", "café.v2.png", "z.JPG"]):
            put(tmp_path / "images" / split / name)
            photos[name] = [(rng.choice(LABELS), *rng.uniform(0, 40, 2), *rng.uniform(50, 99, 2)) for _ in range(count)]
            expected[f"images/{split}/{Path(name).stem}"] = photos[name]
        write(tmp_path, split, photos)
    read = read_labels(tmp_path)
    assert [photo.name for photo in read] == list(expected)
    for photo, faces in zip(read, expected.values(), strict=True):
        assert photo.labels == [face[0] for face in faces]
        np.testing.assert_allclose(photo.boxes, np.reshape([face[1:] for face in faces], (-1, 4)))


def test_one_split_of_a_yolo_set_finds_the_names_above_it(tmp_path):
    put(tmp_path / "images/val/a.jpg")
    write_ultralytics(tmp_path, "val", {"a.jpg": [FACE]})
    for root, labels in (("images/val", "labels/val"), (".", "data.yaml")):
        assert read_labels(tmp_path / root, tmp_path / labels)[0].labels == ["with_mask"]


def test_own_class_names_are_mapped_or_dropped(tmp_path):
    put(tmp_path / "a.jpg")
    put(tmp_path / "a.xml", voc([("Good Mask", 1, 1, 9, 9), ("dog", 2, 2, 2, 2), ("Without-Mask", 3, 3, 9, 9)]))
    (photo,) = read_labels(tmp_path, classes={"good_mask": "with_mask", "dog": None})
    assert (photo.labels, photo.boxes[:, 0].tolist()) == (["with_mask", "without_mask"], [1, 3])
    with pytest.raises(UnmaskError, match="maps dog to cat"):
        read_labels(tmp_path, classes={"dog": "cat"})


def test_yolo_numbers_without_names_are_never_guessed(tmp_path):
    put(tmp_path / "a.jpg")
    put(tmp_path / "a.txt", yolo([FACE]))
    with pytest.raises(UnmaskError, match=r"a\.txt has the unknown class '0'"):
        read_labels(tmp_path)
    assert read_labels(tmp_path, classes={0: "without_mask"})[0].labels == ["without_mask"]


@pytest.mark.parametrize(
    ("labels", "box"),
    [
        (voc([("with_mask", -5, 90, 30, 130)]), [0, 90, 30, 100]),
        (voc([FACE], size=(400, 200)), [10, 5, 30, 25]),
        (voc([FACE], size=(0, 0)), [20, 10, 60, 50]),
    ],
    ids=["over the edge", "resized since", "no stated size"],
)
def test_boxes_are_brought_into_the_picture(tmp_path, labels, box):
    put(tmp_path / "a.jpg")
    put(tmp_path / "a.xml", labels)
    assert read_labels(tmp_path)[0].boxes.tolist() == [box]


def test_boxes_belong_to_the_upright_photo(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    put(tmp_path / "a.jpg", size=SIZE[::-1], exif=exif)
    put(tmp_path / "a.txt", yolo([FACE]))
    np.testing.assert_allclose(read_labels(tmp_path, classes={0: "with_mask"})[0].boxes, [FACE[1:]])


def test_a_voc_file_may_name_its_picture_and_unlabelled_pictures_are_left_out(tmp_path, caplog):
    put(tmp_path / "a.jpg"), put(tmp_path / "b.jpg")
    put(tmp_path / "0001.xml", voc([FACE], filename="C:\\set\\a.jpg"))
    assert [photo.name for photo in read_labels(tmp_path)] == ["a"]
    assert "b.jpg" in caplog.text


def test_coco_crowds_are_not_faces(tmp_path):
    put(tmp_path / "a.jpg")
    put(tmp_path / "a.json", coco({"a.jpg": [FACE]}, iscrowd=1))
    assert read_labels(tmp_path)[0].boxes.shape == (0, 4)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", voc([("with_mask", 210, 10, 260, 50)]), "no area inside a.jpg"),
        ("a.xml", voc([("with_mask", 60, 10, 20, 50)]), "no area inside a.jpg"),
        ("a.xml", voc([("helmet", 1, 1, 9, 9)]), "unknown class 'helmet'"),
        ("a.xml", voc([("with_mask", "1,5", 1, 9, 9)]), "<xmin> of object 1.*'1,5'"),
        ("a.xml", voc([FACE], size=(100, 200)), "turned or cropped"),
        ("a.xml", voc([FACE])[:-20], "not valid XML"),
        ("a.xml", "", "is empty"),
        ("gone.xml", voc([FACE]), "which is not in"),
        ("gone.txt", yolo([FACE]), "which is not in"),
        ("a.txt", "0 40 30 40 40", "line 1.*look like pixels"),
        ("a.txt", "\n0 0.5 0.5 0.1", "line 2.*found 4 fields"),
        ("a.txt", "0 0.5 nan 0.1 0.1", "found 'nan'"),
        ("set.json", "", "not valid JSON"),
        ("set.json", coco({"gone.jpg": [FACE]}), "gone.jpg, which is not in"),
        ("set.json", coco({"a.jpg": [FACE]}, image_id=5), "no image has the id 5"),
        ("set.json", coco({"a.jpg": [FACE]}, category_id=99), "unknown class '99'"),
        ("set.json", coco({"a.jpg": [FACE]}, bbox=[1, 2]), "bbox must be"),
        ("set.json", '{"images": [], "annotations": []}', "lacks the COCO field 'categories'"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_bad_labels_get_one_line_that_names_the_file(tmp_path, name, content, message):
    put(tmp_path / "a.jpg")
    put(tmp_path / name, content)
    with pytest.raises(UnmaskError, match=message) as error:
        read_labels(tmp_path)
    assert name in str(error.value) and "\n" not in str(error.value)


def test_no_labels_and_ambiguous_labels_are_refused(tmp_path):
    put(tmp_path / "x/a.jpg")
    with pytest.raises(UnmaskError, match="no Pascal VOC, COCO or YOLO labels"):
        read_labels(tmp_path)
    put(tmp_path / "old/a.xml", voc([])), put(tmp_path / "new/a.xml", voc([]))
    with pytest.raises(UnmaskError, match="labelled twice"):
        read_labels(tmp_path)
    put(tmp_path / "y/a.jpg")
    with pytest.raises(UnmaskError, match="could mean"):
        read_labels(tmp_path)


def test_the_split_depends_on_the_stem_alone():
    def set_aside(folder, stems):
        photos = [LabelledPhoto(stem, Path(folder, f"{stem}.jpg"), np.zeros((0, 4)), []) for stem in stems]
        kept, aside = held_out(photos)
        assert sorted(photo.name for photo in kept + aside) == sorted(stems)
        return {photo.name for photo in aside}

    stems = [f"photo{number}" for number in range(2000)]
    assert len(set_aside("a", stems)) == pytest.approx(400, abs=50)
    assert set_aside("b", stems[::-3]) == set_aside("a", stems) & set(stems[::-3])


def test_the_real_scenes_have_their_published_counts_and_a_fixed_split(shared_data):
    photos = read_labels(shared_data / "scenes")
    counts = Counter(label for photo in photos for label in photo.labels)
    assert counts == dict(zip(LABELS, (2138, 534, 85), strict=True))
    assert [len(side) for side in held_out(photos)] == [412, 125]  # the shipped detector was trained on this split


def test_the_named_yaml_gives_the_classes_and_unnamed_rivals_are_refused(tmp_path):
    put(tmp_path / "images/a.jpg")
    put(tmp_path / "labels/a.txt", "0 0.5 0.5 0.2 0.2")
    put(tmp_path / "another.yaml", "names: [without_mask]")
    put(tmp_path / "data.yaml", "names: [with_mask]")
    assert read_labels(tmp_path, tmp_path / "data.yaml")[0].labels == ["with_mask"]
    with pytest.raises(UnmaskError, match=r"another\.yaml and .*data\.yaml list different classes"):
        read_labels(tmp_path)


@pytest.mark.parametrize("name", ["a.json", "a.xml"])
def test_boxes_in_fractions_are_refused_where_pixels_are_due(tmp_path, name):
    faces = [("with_mask", 0.1, 0.1, 0.3, 0.5)]
    put(tmp_path / "a.jpg")
    put(tmp_path / name, coco({"a.jpg": faces}) if name == "a.json" else voc(faces))
    with pytest.raises(UnmaskError, match=f"{name}: .* fractions"):
        read_labels(tmp_path)
