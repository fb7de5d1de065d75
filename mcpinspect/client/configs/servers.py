"""The servers that the user's clients are configured with. Nothing here starts one."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mcpinspect.client.configs.clients import CLAUDE_CODE, ConfigFile, identify, known_files
from mcpinspect.client.configs.document import Keys
from mcpinspect.client.configs.entry import Launch, ProxyLine, launch_of, proxy_line
from mcpinspect.client.configs.formats import read_document
from mcpinspect.client.configs.placeholders import expand, read_env_file
from mcpinspect.errors import Problem
from mcpinspect.text.nearest import nearest
from mcpinspect.text.redaction import Redactor
from mcpinspect.text.safe import one_line
from mcpinspect.wire.jsontext import Json, as_object
from mcpinspect.wire.target import Command, Target, Url


@dataclass(frozen=True)
class ConfiguredServer:
    """One entry, at `keys` in its file. `project` is the folder that it is for, or None if it is for all."""

    source: ConfigFile
    keys: Keys
    project: Path | None
    launch: Launch = field(repr=False, hash=False)
    proxy: ProxyLine | None = field(repr=False, hash=False)

    @property
    def name(self) -> str:
        return str(self.keys[-1])

    @property
    def client(self) -> str:
        return self.source.client.name

    @property
    def file(self) -> Path:
        return self.source.path

    @property
    def in_project(self) -> bool:
        """Whether the file came with a project, so that someone else may have written it."""
        return self.source.project is not None

    @property
    def wrapped(self) -> bool:
        return self.proxy is not None

    @property
    def lock(self) -> Path | None:
        lock = self.proxy and self.proxy.option("--lock")
        return self._path(lock) if lock else None

    @property
    def pin_name(self) -> str:
        return (self.proxy and self.proxy.option("--name")) or self.name

    @property
    def summary(self) -> str:
        return one_line(self.full_summary)

    @property
    def full_summary(self) -> str:
        redactor = Redactor()
        redactor.learn_environment(self.launch.env)
        words = redacted_words(self.launch.words or [self.launch.url or ""], redactor)
        return " ".join(shlex.quote(word) if " " in word else word for word in words)

    def target(self) -> Target:
        """The real server, as its client would reach it."""
        try:
            return self._url(self.launch.url) if self.launch.url else self._command()
        except Problem as problem:
            raise Problem(f"{self.name} in {self.file}: {problem}") from None

    def _command(self) -> Command:
        launch = self.launch
        env = read_env_file(self._path(launch.env_file)) if launch.env_file else {}
        env |= {name: self._expand(value) for name, value in launch.env.items()}
        cwd = self._path(launch.cwd) if launch.cwd else self.project
        return Command([self._expand(word) for word in launch.words], env or None, cwd)

    def _url(self, url: str) -> Url:
        launch, address = self.launch, self._expand(url)
        if not address.lower().startswith(("http://", "https://")):
            raise Problem(f"{self.summary} is not an http:// or https:// URL")
        headers = {name: self._expand(value) for name, value in launch.headers.items()}
        headers |= {name: os.environ[key] for name, key in launch.header_variables.items() if key in os.environ}
        if launch.bearer_variable:
            if not os.environ.get(launch.bearer_variable):
                raise Problem(f"its token is in the variable {launch.bearer_variable}, which is not set")
            headers["Authorization"] = f"Bearer {os.environ[launch.bearer_variable]}"
        return Url(address, headers)

    def _expand(self, text: str) -> str:
        return expand(text, self.source.client.placeholder, self.project or Path.cwd())

    def _path(self, text: str) -> Path:
        return (self.project or Path.cwd()) / os.path.expanduser(self._expand(text))


def redacted_words(words: list[str], redactor: Redactor) -> list[str]:
    return [redactor.url(word) if "://" in word else word for word in redactor.command(words)]


def survey(config: Path | None = None) -> tuple[list[ConfiguredServer], dict[ConfigFile, Problem]]:
    """The servers in `config`, else in every known file, the user's first; and the files that could not be read."""
    if config:
        path = Path(os.path.abspath(config))
        settings = read_document(path)[1]
        return list(_servers_in(identify(path, settings), settings, every_project=True)), {}
    servers: list[ConfiguredServer] = []
    unreadable = {}
    for file in known_files():
        if os.path.exists(file.path):
            try:
                servers += _servers_in(file, read_document(file.path)[1], every_project=False)
            except Problem as problem:
                unreadable[file] = problem
    return servers, unreadable


def configured_servers(config: Path | None = None) -> list[ConfiguredServer]:
    return survey(config)[0]


def named(name: str, servers: list[ConfiguredServer]) -> list[ConfiguredServer]:
    """Every entry called `name`. Raises Problem when there is none."""
    if matches := [server for server in servers if server.name == name]:
        return matches
    similar = nearest(name, (server.name for server in servers))
    hint = f"did you mean {similar!r}?" if similar else "`mcpinspect wrap` lists the configured servers."
    raise Problem(f"no configured server is named {name!r}; {hint}")


def find_server(name: str, config: Path | None = None) -> ConfiguredServer:
    """The one server that `name` means. Of entries that are alike, the user's own and a wrapped one come first."""
    servers, unreadable = survey(config)
    try:
        matches = named(name, servers)
    except Problem as problem:
        raise Problem("\n".join(map(str, [problem, *unreadable.values()]))) from None
    if len({server.file for server in matches}) == 1:
        # Within Claude Code's own file, this project's entry overrides the general one.
        here = [server for server in matches if server.project == Path.cwd()]
        matches = here or [server for server in matches if not server.project] or matches
    first = min(matches, key=lambda server: (server.in_project, not server.wrapped))
    if any(server.launch != first.launch for server in matches):
        choices = "".join(f"\n  {server.file} ({server.client}): {server.summary}" for server in matches)
        raise Problem(f"{name!r} names different servers; choose a file with --config:{choices}")
    for file, reason in unreadable.items():
        if first.in_project and not file.project:
            raise Problem(f"{reason}\nIt may hold your own {name!r}. For the project's, add --config {first.file}")
    return first


def _servers_in(file: ConfigFile, settings: Json, every_project: bool) -> Iterator[ConfiguredServer]:
    scopes: list[tuple[Keys, Json, Path | None]] = [((), settings, file.project)]
    if file.client is CLAUDE_CODE and not file.project:
        scopes += [
            (("projects", folder), as_object(scope), Path(folder))
            for folder, scope in as_object(settings.get("projects")).items()
            if every_project or Path(folder) == Path.cwd()
        ]
    for keys, scope, project in scopes:
        for name, entry in as_object(scope.get(file.client.section)).items():
            if launch := launch_of(as_object(entry), file.client):
                yield ConfiguredServer(file, (*keys, file.client.section, name), project, launch, proxy_line(entry))
