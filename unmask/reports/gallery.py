"""index.html of `sample`, `synth` and `detect`, and their last words in the terminal. What went wrong comes first."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from unmask.faces.face import WITH_MASK, WITHOUT_MASK, WORN_WRONGLY
from unmask.faces.outcomes import BARE, NO_OUTLINE, OUTSIDE_MASK, TOO_SMALL, UNMASKED, UNSURE
from unmask.io.ownership import remove
from unmask.io.results import RESULTS, Record, read_records
from unmask.reports.document import count
from unmask.reports.html import render_page
from unmask.reports.writers import write_text

INDEX, LATER_PAGES = "index.html", "pages/[0-9]*.html"
GALLERY_FILES = (INDEX, LATER_PAGES)
PICTURES_PER_PAGE = 600  # so that a page opens at once, however many photos there are
MOST_NAMED = 5  # in the terminal

WHY_LEFT = {TOO_SMALL: "too small", NO_OUTLINE: "no outline found", UNSURE: "unsure which way is up"}
OUTCOMES = {UNMASKED: "", BARE: "no mask seen", OUTSIDE_MASK: "outside your mask"}
LABELS = {WITH_MASK: "mask", WITHOUT_MASK: "no mask", WORN_WRONGLY: "mask worn wrongly"}


class Section(NamedTuple):
    heading: str
    phrase: str  # after a count
    is_problem: bool = False
    advice: str = ""


class Caption(NamedTuple):
    text: str
    is_changed: bool  # if not, one view of the face is enough
    is_problem: bool = False


FAILED = Section("Failed", "failed", True)
INCOMPLETE = Section("Read only in part", "read only in part", True)
LEFT_MASKED = Section(
    "Masks left on", "with masks left on", True, "Lower min_face= to fill smaller faces, or brush them in unmask ui."
)
NO_FACE = Section("No face found", "with no face found")


@dataclass(frozen=True)
class Gallery:
    """How one command's records are shown."""

    title: str
    sections: Mapping[str, Section]  # by status, in the order shown
    caption: Callable[[Record], Caption]  # of a face
    files: Mapping[str, str]  # links, with {} for REL; the first is the photo's own
    linked: Sequence[str]  # the statuses that have those files
    clip_note: str = ""

    def section(self, record: Record) -> Section:
        """A photo is `ok` once one mask is off, so its faces tell whether others are still on."""
        if record["status"] == "ok" and any(map(_is_left_masked, record["faces"])):
            return LEFT_MASKED
        return self.sections[record["status"]]

    def links(self, record: Record) -> dict[str, str]:
        if record["status"] not in self.linked or "video" in record:
            return {}
        links = {label: pattern.format(record["name"]) for label, pattern in self.files.items()}
        return links | ({"result": record["image"]} if "image" in record else {})


def _is_left_masked(face: Record) -> bool:
    return face.get("outcome") in WHY_LEFT or bool(face.get("left_masked"))


def _unmasked(face: Record) -> Caption:
    outcome = face.get("outcome", UNMASKED)
    if _is_left_masked(face):
        return Caption(f"Mask left on: {WHY_LEFT.get(outcome, 'in some frames')}", outcome == UNMASKED, True)
    return Caption(OUTCOMES[outcome], outcome == UNMASKED)


def _masked(face: Record) -> Caption:
    drawn = [str(face[key]).replace("_", " ") for key in ("style", "wear") if key in face]
    return Caption(", ".join(drawn), bool(drawn))


SAMPLE = Gallery(
    "Before and after",
    {
        "failed": FAILED,
        "incomplete": INCOMPLETE,
        "left_masked": LEFT_MASKED,
        "no_face": NO_FACE,
        "ok": Section("Unmasked", "unmasked"),
        "no_mask": Section("No mask seen", "with no mask seen"),
    },
    _unmasked,
    {"result": "images/{}.png", "mask": "masks/{}.png"},
    ("ok", "left_masked", "no_face", "no_mask"),
    "The mouth is invented and does not follow the speech.",
)
SYNTH = Gallery(
    "Masks drawn",
    {
        "failed": FAILED,
        "incomplete": INCOMPLETE,
        "no_face": Section("No pair: no face to draw on", "with no face to draw on", True),
        "already_masked": Section("No pair: masked already", "masked already", True),
        "ok": Section("Pairs", "given masks"),
    },
    _masked,
    {"masked": "masked/{}.png", "clean": "clean/{}.png", "mask": "masks/{}.png"},
    ("ok",),
)
DETECT = Gallery(
    "Faces found",
    {"failed": FAILED, "no_face": NO_FACE, "ok": Section("Found", "with faces")},
    lambda face: Caption(f"{LABELS[face['label']]}, {face['score']:.2f}", False),
    {"annotated": "images/{}.jpg"},
    ("ok", "no_face"),
)


class _Card(NamedTuple):
    """What is shown of one record."""

    section: Section
    input: str
    name: str
    reason: str
    links: dict[str, str]
    video: str | None
    views: list[str] | None  # None if its close-ups were not written, as by 0.3.0
    faces: list[Caption]

    @property
    def rows(self) -> list[tuple[int, Caption]]:
        """The faces with their rows in the sheet: those left masked, then those changed, then the rest."""
        return sorted(enumerate(self.faces), key=lambda x: (not x[1].is_problem, not x[1].is_changed))

    @property
    def pictures(self) -> int:
        if self.video:
            return PICTURES_PER_PAGE // 20  # a browser keeps only so many players
        return 1 + sum(len(self.views or []) if face.is_changed else 1 for face in self.faces)


def write_gallery(output: Path, gallery: Gallery, records: Iterable[Record] | None = None) -> None:
    """index.html, and pages/N.html for what does not fit; by default of the lines of results.jsonl."""
    cards = _cards(records or read_records(output / RESULTS), gallery)
    pages, counts = list(_paginate(cards)), Counter(card.section for card in cards)
    paths = [INDEX, *(f"pages/{number}.html" for number in range(2, len(pages) + 1))]
    starts = {card.section: path for path, x in zip(paths[::-1], pages[::-1], strict=True) for card in x}
    for stale in list(output.glob(LATER_PAGES)):
        remove(stale)
    shared = {"total": _total(cards), "counts": counts, "starts": starts, "gallery": gallery, "output": output}
    for number, path in enumerate(paths):
        page = render_page("gallery.html", title=gallery.title, pages=pages, paths=paths, number=number, **shared)
        write_text(output / path, page)


def summarise(output: Path, gallery: Gallery) -> str:
    """How the inputs ended, and the first few that still have masks on."""
    cards = _cards(read_records(output / RESULTS), gallery)
    counts = Counter(card.section for card in cards)
    lines = [f"{_total(cards)}: {', '.join(f'{n:,} {section.phrase}' for section, n in counts.items())}."]
    left = [card for card in cards if card.section == LEFT_MASKED]
    lines += [f"  {card.input}: {card.reason}" for card in left[:MOST_NAMED]]
    lines += [f"  and {len(left) - MOST_NAMED:,} more"] * (len(left) > MOST_NAMED)
    lines += [f"  {LEFT_MASKED.advice}"] * bool(left)
    lines += [f"Open {output / INDEX}"] * (output / INDEX).exists()
    return "\n".join(lines).encode(errors="backslashreplace").decode()  # a file name need not be valid Unicode


def masks_left_on(reasons: Iterable[str]) -> str:
    """From each face's reason, as "3 masks are still on (2 too small, 1 no outline found)"; empty if none is."""
    counts = Counter(reasons)
    why = ", ".join(f"{n} {reason}" if len(counts) > 1 else reason for reason, n in counts.items())
    return f"{count(counts.total(), 'mask')} {'is' if counts.total() == 1 else 'are'} still on ({why})" if why else ""


def _cards(records: Iterable[Record], gallery: Gallery) -> list[_Card]:
    def card(record: Record) -> _Card:
        faces, reason = record["faces"], record.get("reason", "")
        if "video" not in record:
            reason = masks_left_on(WHY_LEFT[face["outcome"]] for face in faces if _is_left_masked(face)) or reason
        shown = gallery.links(record), record.get("video"), record.get("views"), [*map(gallery.caption, faces)]
        return _Card(gallery.section(record), record["input"], record["name"], reason, *shown)

    order = list(gallery.sections.values())
    return sorted(map(card, records), key=lambda card: order.index(card.section))


def _paginate(cards: Sequence[_Card]) -> Iterator[list[_Card]]:
    page, pictures = list[_Card](), 0
    for card in cards:
        if page and pictures + card.pictures > PICTURES_PER_PAGE:
            yield page
            page, pictures = [], 0
        page.append(card)
        pictures += card.pictures
    yield page


def _total(cards: Sequence[_Card]) -> str:
    counts = Counter("clip" if card.video else "photo" for card in cards)
    return " and ".join(count(number, kind) for kind, number in sorted(counts.items(), reverse=True))
