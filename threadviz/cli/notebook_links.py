"""Links that open a repository's notebook on Binder, on Colab or on a JupyterHub."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlencode, urlsplit

from threadviz.model.errors import ThreadvizError

_GITHUB = "github.com"
# What follows the repository in the address of one of its pages. GitLab puts "/-" first, because its groups nest.
_PAGE = re.compile(r"(?:tree|blob)/(?P<ref>[^/]+)(?:/(?P<file>.*))?")


@dataclass(frozen=True)
class Repository:
    """A repository on the web. `ref` and `notebook` are None where the address did not name them."""

    origin: str
    path: str
    ref: str | None = None
    notebook: str | None = None

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.path}"

    @property
    def on_github(self) -> bool:
        return urlsplit(self.origin).hostname == _GITHUB


def _split(address: str, what: str, example: str) -> tuple[str, str]:
    """The origin and the path of a web address. A password or a token in it is left out, since links get published."""
    try:
        url = urlsplit(address if "://" in address else f"https://{address}")
        host, port = url.hostname or "", url.port
    except ValueError:
        host = ""
    if not re.fullmatch(r"\w[\w.-]*", host) or url.scheme not in ("http", "https", "ssh", "git"):
        raise ThreadvizError(f"That is not the address of {what}. One looks like {example}.")
    if host == f"www.{_GITHUB}":
        host = _GITHUB
    if url.scheme in ("ssh", "git") or host == _GITHUB:
        return f"https://{host}", url.path.strip("/")
    return f"{url.scheme}://{host}{f':{port}' if port else ''}", url.path.strip("/")


def read_repository(address: str) -> Repository:
    """The repository at an address that `git remote -v` prints, or that a browser shows on one of its pages.

    >>> read_repository("git@github.com:school/threadviz.git").url
    'https://github.com/school/threadviz'
    """
    example = "https://github.com/OWNER/NAME"
    address = re.sub(r"^git@([^/:]+):", r"ssh://\1/", address.strip().removeprefix("git+"))
    origin, path = _split(address, "a repository", example)
    if origin == f"https://{_GITHUB}":
        owner, name, page = [*path.split("/", 2), "", ""][:3]
        path = f"{owner}/{name}" if name else ""
    else:
        path, _, page = path.partition("/-/")
    if not path or "." not in origin:
        raise ThreadvizError(f"That is not the address of a repository. One looks like {example}.")
    place = _PAGE.fullmatch(unquote(page))
    file = place["file"] if place else None
    notebook = file if file and file.endswith(".ipynb") else None
    return Repository(origin, path.removesuffix(".git"), place["ref"] if place else None, notebook)


def binder_link(repository: Repository, ref: str | None, notebook: str) -> str:
    spec = f"gh/{repository.path}" if repository.on_github else f"git/{quote(repository.url, safe='')}"
    query = urlencode({"urlpath": f"lab/tree/{quote(notebook)}"})
    return f"https://mybinder.org/v2/{spec}/{quote(ref or 'HEAD', safe='')}?{query}"


def colab_link(repository: Repository, ref: str | None, notebook: str) -> str | None:
    """The link for Colab, or None unless the repository is on GitHub, the only host that Colab opens."""
    if not repository.on_github:
        return None
    place = f"{quote(ref or 'HEAD', safe='')}/{quote(notebook)}"
    return f"https://colab.research.google.com/github/{repository.path}/blob/{place}"


def nbgitpuller_link(repository: Repository, ref: str | None, notebook: str, hub: str | None) -> str:
    """The link that pulls the repository into a JupyterHub. `hub` may be the address of any of the hub's pages."""
    base = "https://YOUR-HUB"
    if hub is not None:
        origin, path = _split(hub.strip(), "a hub", "https://hub.example.edu")
        base = origin + re.sub(r"/(hub|user)/.*", "", f"/{path}/").rstrip("/")
    folder = repository.path.rpartition("/")[2]  # nbgitpuller clones into a folder of the repository's name
    query = {"repo": repository.url, "urlpath": f"lab/tree/{folder}/{quote(notebook)}"}
    if ref:
        query["branch"] = ref
    return f"{base}/hub/user-redirect/git-pull?{urlencode(query)}"
