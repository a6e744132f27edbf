"""Every setting, with its type, its default and the description that the manual shows."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from afterword.config import dates

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
SMALLEST_BRIEF = 200

Category = Literal[
    "fact", "reference", "decision", "correction", "playbook", "context", "capability"
]
ProjectStore = Literal["episodes", "state", "user"]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
_any_case = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


def _day(value: object) -> object:
    return dates.moment_of(str(value).strip()).date() if isinstance(value, str | date) else value


_Wanted = Annotated[
    str,
    Field(
        max_length=1000,
        description="What to keep or leave out, for a model that reads whole sessions.",
    ),
]


def _severity(value: object) -> object:
    if isinstance(value, dict):
        raise ValueError("a rule with dots in its name needs quotes around it")
    return value.strip().capitalize() if isinstance(value, str) else value


_Severity = Annotated[Literal["Critical", "High", "Medium", "Low"], BeforeValidator(_severity)]
_every_rule = BeforeValidator(lambda value: {"*": value} if isinstance(value, str) else value)
Severities = dict[str, Annotated[dict[str, _Severity], _every_rule]]
"""By tool, and then by rule, family of rules or glob."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Limits(Section):
    calls_per_minute: int = Field(default=60, gt=0, description="Model calls in any 60 seconds.")
    daily_calls: int = Field(default=300, ge=0, description="Model calls a day, re-asks included.")
    daily_tokens: int = Field(default=1_000_000, ge=0, description="Input and output tokens a day.")
    daily_cost: float = Field(default=1.0, ge=0, description="US dollars a day.")
    run_minutes: float = Field(
        default=20, gt=0, description="`run` starts no call after this long."
    )
    call_seconds: float | None = Field(
        default=None,
        gt=0,
        le=86_400,
        description="The deadline for a whole reply. Default: 120 to 1,800, by the kind of model.",
    )
    idle_minutes: float = Field(default=10, ge=0, description="A session is graded once this idle.")
    on_battery: bool = Field(
        default=False, description="Let `run` use the embedded model on battery."
    )
    quota_share: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="An agent's command line grades only below this share of its reported quota.",
    )


class Transcripts(Section):
    discover: bool = Field(
        default=True, description="Look in the agents' own folders, and in known projects."
    )
    commits: bool = Field(default=True, description="Read your own commit messages too.")
    folders: list[UserPath] = Field(
        default=[], description="More folders to search, such as repositories with Aider history."
    )
    exclude: list[UserPath] = Field(
        default=[], description="Never grade or archive sessions held in these folders."
    )
    since: Annotated[date | None, BeforeValidator(_day)] = Field(
        default=None, description="Skip transcripts last changed before this day."
    )
    archive_days: int | None = Field(
        default=None,
        ge=0,
        le=100_000,
        description="Delete an archived session this long after its end. 0 keeps none.",
    )


class Scope(Section):
    keywords: list[str] = Field(
        default=[], description="Whole words that put a memory in this scope."
    )
    index: str | None = Field(default=None, description="The scope's own index page.")


class Target(Section):
    path: str = Field(description="File for the category; takes `{scope}`, `{project}`, `{topic}`.")
    grows_at_top: bool = Field(default=False, description="Put new entries first.")


class SensitiveClass(Section):
    tokens: list[str] = Field(min_length=1, description="Words that mark the class.")
    destination: str = Field(description="The file that takes its memories.")
    surfacing: str = Field(
        default="Only when its topic is asked for.", description="Clause written beside the marker."
    )
    may_create: bool = Field(default=False, description="Create the destination if it is missing.")


class Layout(Section):
    """How memory stores are arranged. Paths are relative to the store."""

    index: str = Field(default="MEMORY.md", description="The index page.")
    staging: str = Field(default="staging", description="The staging folder.")
    run_log: str = Field(default="save-log.md", description="The run log.")
    self_indexing: bool = Field(
        default=False, description="Skip updating the search index after a write."
    )
    scopes: dict[str, Scope] = {}
    targets: dict[Category, Target] = {}
    sensitive: dict[str, SensitiveClass] = {}


class ProjectOptions(Section):
    store: UserPath | None = Field(
        default=None,
        description="An existing folder to use as this project's store, in the background too.",
    )
    inbox: UserPath | None = Field(
        default=None, description="A folder whose audit reports `run` saves as findings."
    )
    learn: list[Annotated[ProjectStore, _any_case]] = Field(
        default=[], description="The stores that background work may write. `init` sets it."
    )
    keep: _Wanted = ""
    severities: Severities = Field(
        default={}, description="[A scanner's severities](../scanners.md#severities), by rule."
    )
    state_root: UserPath | None = Field(
        default=None, description="The working state's folder, in place of `design/memory`."
    )
    user_root: UserPath | None = Field(
        default=None, description="The user context's folder, in place of the one in `thoughts`."
    )


class Settings(Section):
    """What `config.toml` in the home may hold."""

    model: str = Field(
        default="local",
        description="`local`, `none`, `claude-cli`, `codex-cli`, `gemini-cli`, or a litellm name.",
    )
    api_base: str | None = Field(default=None, description="The model's address.")
    model_file: UserPath | None = Field(default=None, description="A GGUF file for `local` to run.")
    context_tokens: int | None = Field(
        default=None,
        ge=2048,
        description="The model's window. Default: 4,096 for `local`, else 16,000 to 64,000.",
    )
    thorough: bool | None = Field(
        default=None,
        description="Have the model read whole sessions. Default: on, but off for `local`.",
    )
    input_price: float | None = Field(
        default=None, ge=0, description="Dollars a million input tokens."
    )
    output_price: float | None = Field(
        default=None, ge=0, description="Dollars a million output tokens."
    )
    promotion: Annotated[Literal["auto", "review"], _any_case] = Field(
        default="auto", description="`review` holds every graded memory for `afterword review`."
    )
    embedder: str = Field(
        default=DEFAULT_EMBEDDER, description="`multilingual`, or any sentence-transformers model."
    )
    global_store: UserPath | None = Field(
        default=None, description="A folder for the global store."
    )
    brief_tokens: int = Field(default=1200, ge=SMALLEST_BRIEF, description="The size of the brief.")
    maestro_api: str | None = Field(
        default=None, description="AI Maestro's address. Without one, nothing connects."
    )
    limits: Limits = Field(default_factory=Limits)
    transcripts: Transcripts = Field(default_factory=Transcripts)
    memory: Layout = Field(default_factory=Layout)
    projects: dict[str, ProjectOptions] = {}


class ProjectFile(Section):
    """What a repository's `.afterword.toml` may hold. A clone is untrusted, so it is little."""

    store: str | None = Field(default=None, description="A memory folder inside the repository.")
    shared: bool = Field(
        default=False, description="Whether that folder is [the team's](../sharing.md)."
    )
    memory: Layout | None = None
    keep: _Wanted = ""
    severities: Severities = {}
