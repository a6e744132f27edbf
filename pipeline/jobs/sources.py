"""Which transcripts a job reads, and the project that each belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from afterword.pipeline.jobs import repositories
from afterword.pipeline.storage import projects
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.transcripts import discovery, placing
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.queue import is_excluded, is_too_old
from afterword.pipeline.transcripts.turns import Cursor
from afterword.pipeline.workspace import Workspace


@dataclass
class Sources:
    """Just the `paths`, or without any, all that can be found."""

    workspace: Workspace
    paths: Sequence[Path | Transcript] = ()
    by_hook: Mapping[str, str] = field(default_factory=dict)
    """The folder that a hook gave with each path, for a transcript that does not name its own."""
    may_claim: bool = True
    """Whether a project that was named takes the transcripts of other folders too."""
    with_commits: bool = True
    """Finding them can take a git process, which a question does not wait for."""
    _projects: dict[tuple[str, str], Project] = field(default_factory=dict)

    @property
    def are_asked_for(self) -> bool:
        """A path that the person names is read however old it is, unlike one that a hook names."""
        return bool(self.paths) and not self.by_hook

    @cached_property
    def found(self) -> list[tuple[Transcript, bool]]:
        """Each with whether it is expected to be a transcript, or only lies among some."""
        listed = self._named() if self.paths else self._discovered()
        return list({transcript.key: (transcript, e) for transcript, e in listed}.values())

    def project_of(self, transcript: Transcript, cursor: Cursor) -> Project | None:
        """None for one that is excluded, or not placed yet."""
        workspace = self.workspace
        cursor.folder = cursor.folder or self.by_hook.get(transcript.path, "")
        if cursor.folder_code and not cursor.folder:
            cursor.folder = self._coded.get(cursor.folder_code, "")
        if cursor.folder and is_excluded(Path(cursor.folder), workspace.settings.transcripts):
            return None
        if self.is_unplaced(cursor):
            return None
        is_claimed = self.may_claim and workspace.project_is_explicit and not transcript.commits
        if is_claimed or not cursor.folder:
            return workspace.project
        if (place := (cursor.folder, cursor.remote)) not in self._projects:
            self._projects[place] = projects.identify(workspace.db, Path(place[0]), place[1])
        return self._projects[place]

    def is_unplaced(self, cursor: Cursor) -> bool:
        """A session that was merely found is not guessed at: its folder may be an excluded one."""
        return bool(cursor.folder_code and not cursor.folder and not self.paths)

    def knows_folder(self, code: str) -> bool:
        return code in self._coded

    def _named(self) -> list[tuple[Transcript, bool]]:
        found = []
        for path in self.paths:
            if isinstance(path, Transcript):
                found.append((path, True))
            elif path.is_dir():
                inside = sorted(discovery.in_folder(path), key=lambda transcript: transcript.key)
                found += [(t, t.path.endswith((".jsonl", ".zst"))) for t in inside]
            else:
                found += [(transcript, True) for transcript in discovery.named(path)]
        return found

    def _discovered(self) -> list[tuple[Transcript, bool]]:
        workspace, options = self.workspace, self.workspace.settings.transcripts
        found = [(t, False) for folder in options.folders for t in discovery.in_folder(folder)]
        if options.discover:
            roots = {project.root for project in workspace.all_projects()}
            for each in (*discovery.in_agent_folders().values(), discovery.in_projects(roots)):
                found += [(transcript, True) for transcript in each]
            if options.commits and self.with_commits:
                found += [(month, True) for month in repositories.months_of_commits(workspace)]
        # An agent creates the file before it has anything to write.
        return [
            (t, expected)
            for t, expected in found
            if not is_too_old(t.changed_at, options) and not t.stamp.endswith(":0")
        ]

    @cached_property
    def _coded(self) -> dict[str, str]:
        settings = self.workspace.settings
        named = [*settings.transcripts.exclude, *map(Path, settings.projects)]
        return placing.by_code(
            [
                self.workspace.project.root,
                *sorted(projects.known_folders(self.workspace.db)),
                *(folder.expanduser().absolute() for folder in named),
            ]
        )
