"""Give each photograph of a run its record, and each new one names for its results that nothing else has."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from monai_vessel.errors import cause_of
from monai_vessel.formats.files import stem_of, writable_folder
from monai_vessel.formats.stamps import ENDINGS, stamp_of
from monai_vessel.results.files import Files
from monai_vessel.results.folder import ResultsFolder, folded
from monai_vessel.results.inputs import Inputs, Source
from monai_vessel.results.locating import Surroundings, content_of
from monai_vessel.results.record import Record, hash_of_path, signature_of
from monai_vessel.results.takeover import Unclaimed, mask_fits, record_of_mask, unrecorded_bases
from monai_vessel.threads import in_threads


class Job(NamedTuple):
    """A photograph and its record."""

    path: Path
    record: Record


class Plan(NamedTuple):
    """The work of one run."""

    jobs: list[Job]
    unreadable: dict[Path, str]
    """The files and folders that cannot be opened, each with the cause. Their results, if any, are left as they are."""


@dataclass(eq=False)
class _Photograph:
    source: Source
    path: str
    """The hash of its path."""
    signature: str
    content: str
    record: Record | None = None

    @property
    def place(self) -> str:
        return self.source.place.as_posix()


def _alternatives(source: Source, ending: str) -> Iterator[str]:
    """Names for a photograph: its place, then below its folder's name, then numbered."""
    place = source.place.with_name(ending).as_posix()
    yield place
    if source.root.name and not source.root.name.startswith("."):
        yield f"{source.root.name}/{place}"
    yield from (f"{place}_{number}" for number in count(2))


class _Matching:
    """One run's photographs against the folder's records. The caller holds the ``plan`` lock."""

    def __init__(self, folder: ResultsFolder, photographs: list[_Photograph], model: str, overwrite: bool) -> None:
        self.folder = folder
        self.photographs = photographs
        self.model = model
        self.overwrite = overwrite
        self.surroundings = Surroundings(photograph.source for photograph in photographs)
        self.records = {folded(record.base): record for record in folder.records()}
        self.free = dict(self.records)
        self.input_paths = {folded(str(photograph.source.path)) for photograph in photographs}

    def _waiting(self) -> list[_Photograph]:
        return [photograph for photograph in self.photographs if photograph.record is None]

    def _claim(self, photograph: _Photograph, record: Record) -> None:
        photograph.record = self.records[folded(record.base)] = record
        self.free.pop(folded(record.base), None)

    def _pair(self, of_photograph: Callable[[_Photograph], Hashable], of_record: Callable[[Record], Hashable]) -> None:
        """Pair photographs and records with equal keys, unless the record's own photograph is still in its place."""
        by_key: dict[Hashable, list[Record]] = {}
        for record in self.free.values():
            by_key.setdefault(of_record(record), []).append(record)
        for photograph in self._waiting():
            candidates = by_key.get(of_photograph(photograph), [])
            for record in candidates:
                if record.path == photograph.path or not self.surroundings.photograph_of(record):
                    self._claim(photograph, record)
                    candidates.remove(record)
                    break

    def _take_over(self) -> None:
        if not (done := self.folder.state / "taken_over").exists():
            for base in unrecorded_bases(self.folder):
                if folded(base) not in self.records:
                    self.records[folded(base)] = self.free[folded(base)] = record_of_mask(self.folder, base)
                    self.folder.save(self.records[folded(base)])
            done.touch()

    def match(self) -> None:
        """By content first, so that a record follows a photograph that is renamed or moved; then by path."""
        self._take_over()
        self._pair(lambda p: (p.content, p.path), lambda r: (r.content, r.path))
        self._pair(lambda p: (p.content, p.place), lambda r: (r.content, r.place))
        self._pair(lambda p: p.content, lambda r: r.content)
        self._pair(lambda p: p.path, lambda r: r.path)
        # A photograph that was both changed and moved: its old folder is gone, and its neighbours are in this one.
        matched = ((p, p.record) for p in self.photographs if p.record and p.record.place == p.place)
        moves = {r.root: p.source.root for p, r in matched if r.root and not self.surroundings.path_of(r)}
        self._pair(lambda p: (p.source.root, p.place), lambda r: (moves.get(r.root), r.place))
        if orphans := [record for record in self.free.values() if record.content is None]:
            unclaimed = Unclaimed(self.folder, orphans, self.model)
            for find in (lambda p: unclaimed.by_stamp(p.source, p.content), lambda p: unclaimed.by_picture(p.source)):
                for photograph in self._waiting():
                    if record := find(photograph):
                        record.content = photograph.content
                        self._claim(photograph, record)

    def drop_replaced(self) -> None:
        """Forget the photographs that another file has replaced, and the failures whose file is gone.

        A photograph that is gone keeps its results and gives up its path, so that a later file there is a new one.
        """
        paths = {photograph.path for photograph in self.photographs}
        for key, record in self.free.items():
            is_gone = (path := self.surroundings.path_of(record)) is not None and not signature_of(path)
            if record.path in paths or (is_gone and record.failure and "mask" not in record.files):
                with self.folder.locked(record) as current:
                    Files(self.folder, current).discard_all()
                    self.folder.forget(current)
                del self.records[key]
            elif is_gone:
                with self.folder.locked(record) as current:
                    current.path = current.root = record.root = ""
                    self.folder.save(current)

    def _bases(self, photograph: _Photograph, stem_is_shared: bool) -> Iterator[str]:
        source = photograph.source
        by_stem = _alternatives(source, stem_of(source.place))
        if not stem_is_shared:
            yield (plain := next(by_stem))
            holder = self.records.get(folded(plain))
            if holder and folded(holder.name) == folded(photograph.place) and holder.root != hash_of_path(source.root):
                yield next(by_stem)  # the same name in another folder: the ending would not tell them apart
        yield from _alternatives(source, source.place.name)

    def _new_record(self, photograph: _Photograph, base: str, results: Path) -> Record | None:
        """A record at ``base``, if nothing there is anyone else's. A mask of this very photograph is taken over."""
        paths = (folded(str(results / (base + ending))) for ending in ENDINGS.values())
        if folded(base) in self.records or not self.input_paths.isdisjoint(paths):
            return None
        if not (existing := self.folder.signatures(base)):
            return Record(base, "")
        stamps = [stamp for kind in existing if (stamp := stamp_of(self.folder.file(base, kind)))]
        is_proven = any(stamp.photograph == photograph.content for stamp in stamps)
        if is_proven or mask_fits(self.folder, base, photograph.source) or (self.overwrite and not stamps):
            return replace(record_of_mask(self.folder, base), content=photograph.content)
        in_the_way = self.folder.file(base, next(iter(existing)))
        self.folder.tell(f"{in_the_way} is not of {photograph.source.path}, whose results get another name.")
        return None

    def name_results(self) -> None:
        """Give a record to each photograph that has none."""

        def stem(photograph: _Photograph) -> str:
            return folded(str(photograph.source.place.with_name(stem_of(photograph.source.place))))

        waiting, results = self._waiting(), self.folder.path.resolve()
        stems = Counter(map(stem, waiting))
        for photograph in waiting:
            records = (
                self._new_record(photograph, b, results) for b in self._bases(photograph, stems[stem(photograph)] > 1)
            )
            self._claim(photograph, next(filter(None, records)))

    def save(self) -> list[Job]:
        """Write down where each photograph is now, and discard the results of those that have changed."""
        pairs = [(photograph, photograph.record) for photograph in self.photographs if photograph.record]
        renamed = {id(r) for p, r in pairs if not r.name or (r.path != p.path and r.place != p.place)}
        names = {record.name for record in self.records.values() if id(record) not in renamed}
        jobs = []
        for photograph, record in pairs:
            source, name = photograph.source, record.name
            if id(record) in renamed:
                names.add(name := next(name for name in _alternatives(source, source.place.name) if name not in names))
                if record.place and Path(record.place).name != source.place.name and record.files:
                    self.folder.tell(
                        f"{source.path} was {record.name}. Its mask is still {record.base}{ENDINGS['mask']}."
                    )
            seen = {"name": name, "path": photograph.path, "signature": photograph.signature}
            seen |= {"content": photograph.content, "root": hash_of_path(source.root), "place": photograph.place}
            if any(getattr(record, key) != value for key, value in seen.items()):
                with self.folder.locked(record) as record:
                    if record.content not in (None, photograph.content):
                        Files(self.folder, record).discard_all()
                        record = Record(record.base, name, owed=record.owed)
                    vars(record).update(seen)
                    self.folder.save(record)
            jobs.append(Job(source.path, record))
        return jobs


def plan(folder: ResultsFolder, inputs: Inputs, model: str, overwrite: bool = False) -> Plan:
    """Record a run's photographs in a folder. No two share a result, and no result replaces an input.

    Args:
        folder: the results.
        inputs: the photographs.
        model: the digest of the model in use.
        overwrite: whether a new photograph's results may take the place of files that this program did not write.
    """
    writable_folder(folder.path)
    by_path = {record.path: record for record in folder.records()}

    def look_at(source: Source) -> _Photograph | str:
        try:
            path, signature = hash_of_path(source.path), signature_of(source.path)
            return _Photograph(source, path, signature, content_of(source.path, by_path.get(path)))
        except OSError as error:
            return cause_of(error)

    seen = list(in_threads(look_at, inputs.sources))
    unreadable = {
        source.path: cause for source, cause in zip(inputs.sources, seen, strict=True) if isinstance(cause, str)
    }
    with folder.lock("plan"):
        matching = _Matching(folder, [each for each in seen if isinstance(each, _Photograph)], model, overwrite)
        matching.match()
        matching.drop_replaced()
        matching.name_results()
        return Plan(matching.save(), inputs.unreadable | unreadable)
