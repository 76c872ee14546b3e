import base64
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from bot.changes.diff import load_change
from bot.changes.fetch import FetchDeniedError, Remote
from bot.changes.git import GitError
from bot.changes.mirror import HeadMovedError, Mirror, UnrelatedHistoriesError, mirrors_in, trim_to_budget
from bot.changes.snapshot import GitSnapshot
from bot.domain.errors import InputError
from tests.support.repos import GIT_ENV, BareRepo
from tests.support.server import Response, Server

DAY = 86_400
TOKEN = "ghs_not-a-real-token"
CREDENTIALS = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


class Host(BareRepo):
    """A private repository, served by git's own HTTP backend."""

    def __init__(self, path, server):
        super().__init__(path)
        self.remote = Remote(f"{server.url}/{path.name}", TOKEN)
        self.fetches = 0
        self.serves_commits_by_id = True
        server.answer = self._answer

    def grow(self, branch, count, parents=()):
        return self.commits(branch, [{f"{branch}.txt": f"{n}\n"} for n in range(count)], parents=parents)

    def push_pull(self, files, *parents):
        head = self.commit("pushed", files, parents=parents)
        self.git("update-ref", "refs/pull/1/head", head)
        self.git("update-ref", "-d", "refs/heads/pushed")
        return head

    def _answer(self, request):
        if request.headers["Authorization"] != f"Basic {CREDENTIALS}":
            return Response(401, headers={"WWW-Authenticate": "Basic"})
        self.fetches += request.method == "GET"
        env = GIT_ENV | {
            "GIT_PROJECT_ROOT": str(self.path.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": "version=2" if self.serves_commits_by_id else "version=0",
            "PATH_INFO": request.path,
            "REQUEST_METHOD": request.method,
            "QUERY_STRING": "service=git-upload-pack",
            "CONTENT_TYPE": request.headers["Content-Type"] or "",
        }
        output = subprocess.run(["git", "http-backend"], input=request.body, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        return Response(200, body, dict(line.split(": ", 1) for line in head.decode().split("\r\n")))


@pytest.fixture(scope="module")
def server():
    with Server() as server:
        yield server


@pytest.fixture
def host(tmp_path, server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Host(tmp_path / "host.git", server)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "mirrors" / "1.git"


@pytest.fixture
def fetch(host, cache):
    return lambda head, base="main", remote=host.remote: Mirror(cache).fetch_pull(remote, 1, head, base, "main")


@pytest.fixture
def head(host):
    return host.push_pull({"a.py": "bug\n"}, host.grow("main", 3)[-1])


def changed(fetched):
    return {
        f.path: [line.text for line in f.added]
        for f in load_change(fetched.git, fetched.merge_base, fetched.head).files
    }


def test_what_main_gained_is_never_the_authors_work(host, fetch, head):
    start = host.sha("main")
    tip = host.commit("main", {"other.py": "x\n"}, parents=[start])
    fetched = fetch(head)
    assert (fetched.merge_base, fetched.trusted, changed(fetched)) == (start, tip, {"a.py": ["bug"]})

    fetched = fetch(host.push_pull({"other.py": "x\n"}, head, tip))
    assert (fetched.merge_base, changed(fetched)) == (tip, {"a.py": ["bug"]})


def test_a_stacked_pull_request_trusts_the_default_branch_and_not_its_base(host, fetch, head):
    lower = host.commit("lower", {"policy": "lax\n"}, parents=["main"])
    fetched = fetch(host.push_pull({"b.py": "x\n"}, lower), base="lower")
    assert (fetched.merge_base, fetched.trusted) == (lower, host.sha("main"))


def test_a_recent_branch_needs_one_fetch_and_little_history(host, fetch):
    history = host.grow("main", 100)
    fetched = fetch(host.push_pull({"a.py": "x\n"}, history[-3]))
    assert (fetched.merge_base, host.fetches, fetched.git.has_commit(history[0])) == (history[-3], 1, False)


@pytest.mark.parametrize("behind", [100, 1300])
def test_an_old_branch_deepens_the_mirror_once_and_for_all(host, fetch, behind):
    history = host.grow("main", behind + 200)
    first = host.push_pull({"a.py": "x\n"}, history[-behind])
    assert fetch(first).merge_base == history[-behind]

    host.fetches = 0
    tip = host.commit("main", {"new": "x"}, parents=["main"])
    assert fetch(host.push_pull({"b.py": "x\n"}, tip)).merge_base == tip
    assert fetch(host.push_pull({"a.py": "y\n"}, first)).merge_base == history[-behind]
    assert host.fetches == 2


def commits_in(fetched):
    return fetched.git.text("cat-file", "--batch-all-objects", "--batch-check=%(objecttype)").split().count("commit")


@pytest.mark.parametrize("news", ["an old branch", "an old base", "a busy main"])
def test_a_warm_mirror_fetches_no_more_than_a_cold_one(host, fetch, tmp_path, news):
    history, base = host.grow("main", 400), "main"
    before = commits_in(fetch(host.push_pull({"a.py": "x\n"}, history[-1])))
    start = history[-40]
    if news == "an old base":
        start, base = host.commit("release", {"fix": "x"}, parents=[history[-100]]), "release"
    elif news == "a busy main":
        start = host.grow("main", 400, ["main"])[-1]
    head = host.push_pull({"b.py": "x\n"}, start)
    warm, cold = fetch(head, base), Mirror(tmp_path / "cold.git").fetch_pull(host.remote, 1, head, base, "main")

    assert warm.merge_base == cold.merge_base == start
    assert commits_in(warm) - before <= commits_in(cold) < 250
    warm.git.run("fsck", "--no-dangling")


def test_a_very_old_branch_does_not_bring_all_history(host, fetch):
    history = host.grow("main", 2700)
    fetched = fetch(host.push_pull({"a.py": "x\n"}, history[-1250]))
    assert (fetched.merge_base, fetched.git.has_commit(history[0])) == (history[-1250], False)


def test_a_fetch_keeps_the_history_that_the_mirror_has(host, fetch):
    history = host.grow("main", 100)
    fetch(host.push_pull({"a.py": "x\n"}, history[0]))
    fetched = fetch(host.push_pull({"b.py": "x\n"}, history[-1]))
    assert fetched.git.text("rev-list", "--count", fetched.trusted) == "100"


def test_a_common_commit_in_shallow_history_is_not_taken_for_the_merge_base(host, fetch):
    history = host.grow("main", 100)
    shortcut = host.commit("side", {"side": "x"}, parents=[history[10]])
    host.commit("main", {"side": "x"}, parents=[history[-1], shortcut])
    assert fetch(host.push_pull({"a.py": "x\n"}, history[20])).merge_base == history[20]


@pytest.mark.parametrize("seed", range(3))
def test_in_a_tangled_history_the_merge_base_is_the_one_a_full_clone_finds(host, fetch, seed):
    rng = random.Random(seed)
    history = host.grow("main", 40)
    for _ in range(6):
        side = host.grow("side", rng.randint(1, 40), [rng.choice(history)])
        history += side + host.grow("main", rng.randint(1, 60), ["main", side[-1]])
    for start in (history[-5], *rng.sample(history, 3)):
        head = host.push_pull({"a.py": "x\n"}, start, rng.choice(history))
        assert fetch(head).merge_base in host.git("merge-base", "--all", "main", head).split()


def test_unrelated_histories_are_explained(host, fetch):
    host.grow("main", 50)
    with pytest.raises(UnrelatedHistoriesError, match="shares no history with 'main'"):
        fetch(host.push_pull({"a.py": "x\n"}))


def test_an_earlier_head_outlives_a_force_push_and_housekeeping(host, fetch, head):
    fetch(head)
    fetched = fetch(host.push_pull({"a.py": "amended\n"}, "main"))
    fetched.git.run("gc", "--prune=now")
    assert fetched.git.has_commit(head)
    assert fetched.git.text("rev-parse", "--quiet", "--verify", "HEAD", ok=(1,)) == ""


def test_a_head_that_is_gone_is_never_replaced_by_the_newer_one(host, fetch, head):
    newer = host.push_pull({"a.py": "amended\n"}, "main")
    host.git("gc", "--prune=now")
    with pytest.raises(HeadMovedError, match=newer[:7]):
        fetch(head)


def test_a_host_that_serves_only_named_refs_is_enough(host, fetch, head):
    host.serves_commits_by_id = False
    assert changed(fetch(head)) == {"a.py": ["bug"]}
    unnamed = host.push_pull({"a.py": "2\n"}, head)
    host.push_pull({"a.py": "3\n"}, unnamed)
    with pytest.raises(HeadMovedError):
        fetch(unnamed)


def test_a_pull_request_that_the_host_lacks_is_an_error(host, fetch):
    host.grow("main", 1)
    with pytest.raises(GitError, match="does not have"):
        fetch("f" * 40)


@pytest.mark.parametrize("name", ["--upload-pack=x", "$(id);'\"", "ünï/çödé", "refs/heads/main"])
def test_an_odd_branch_name_is_only_a_name(host, fetch, head, name):
    host.git("update-ref", f"refs/heads/{name}", host.sha("main^"))
    assert fetch(head, base=name).merge_base == host.sha("main^")


@pytest.mark.parametrize(("name", "reason"), [("a:HEAD", "not a name"), ("*", "not a name"), ("gone", "no longer")])
def test_a_base_branch_that_cannot_be_fetched_is_named(fetch, head, name, reason):
    with pytest.raises(InputError, match=reason):
        fetch(head, base=name)


def test_a_head_must_be_a_commit_id(fetch):
    with pytest.raises(InputError, match="not a commit id"):
        fetch("main")


def test_a_refusal_is_told_from_an_outage_and_neither_shows_the_token(server, fetch, head):
    kept = fetch(head)
    echo = {"Content-Type": "text/plain"}
    for status in (401, 403, 404, 429, 500, 503):
        server.answer = lambda request, status=status: Response(status, request.headers["Authorization"].encode(), echo)
        with pytest.raises(GitError) as caught:
            fetch(head)
        assert isinstance(caught.value, FetchDeniedError) == (status in (401, 403, 404)), status
        assert CREDENTIALS not in str(caught.value)
        assert kept.git.has_commit(head)


def test_a_private_repository_is_denied_without_a_token(host, fetch, head):
    with pytest.raises(FetchDeniedError, match="Contents"):
        fetch(head, remote=Remote(host.remote.url))


def test_the_token_is_stored_nowhere(host, fetch, head, cache):
    visible = f"{fetch(head)!r} {host.remote!r}".encode()
    visible += b"".join(path.read_bytes() for path in cache.parent.rglob("*") if path.is_file())
    assert TOKEN.encode() not in visible
    assert CREDENTIALS.encode() not in visible


def test_a_redirect_is_not_followed(server, fetch, head):
    arrived = []
    with Server() as elsewhere:
        elsewhere.answer = lambda request: arrived.append(request) or Response(404)
        target = f"{elsewhere.url}/host.git/info/refs?service=git-upload-pack"
        server.answer = lambda _: Response(302, headers={"Location": target})
        with pytest.raises(GitError, match="302"):
            fetch(head)
    assert arrived == []


def test_several_fetches_at_once_each_get_their_own_pull_request(host, fetch):
    history = host.grow("main", 4)
    heads = [host.commit(f"topic{n}", {"a.py": "x\n"}, parents=[start]) for n, start in enumerate(history)]
    with ThreadPoolExecutor(4) as pool:
        assert [fetched.merge_base for fetched in pool.map(fetch, heads)] == history


def test_locks_left_by_a_killed_git_are_cleared_without_losing_anything(host, fetch, head, cache):
    fetch(head)
    for path in [cache / "shallow", cache / "packed-refs", *cache.glob("refs/keeneye/*/*")]:
        path.with_name(f"{path.name}.lock").touch()
    tip = host.commit("main", {"new": "x"}, parents=["main"])
    fetched = fetch(host.push_pull({"b.py": "x\n"}, tip))
    assert (fetched.trusted, fetched.git.has_commit(head)) == (tip, True)


@pytest.fixture(scope="module")
def packed(tmp_path_factory, server):
    """A repository to copy, its pull request's head, and a mirror to copy."""
    folder = tmp_path_factory.mktemp("packed")
    host = Host(folder / "host.git", server)
    host.commit("main", {f"f{n}": f"{n}" for n in range(100)})  # Enough objects for git to keep them as a pack.
    head = host.push_pull({"a.py": "bug\n"}, host.grow("main", 50, ["main"])[-1])
    Mirror(folder / "1.git").fetch_pull(Remote(host.path.as_uri()), 1, head, "main", "main")
    return host.path, head, folder / "1.git"


@pytest.mark.parametrize(
    "damaged", ["HEAD", "config", "shallow", "objects/pack/*.pack", "objects/pack/*.idx", "refs/keeneye/*/*"]
)
@pytest.mark.parametrize("content", ["half", b"", b"[garbage", None])
def test_a_damaged_mirror_still_gives_the_change(packed, host, fetch, cache, damaged, content):
    original, head, mirror = packed
    shutil.copytree(original, host.path, dirs_exist_ok=True)
    shutil.copytree(mirror, cache)
    paths = list(cache.glob(damaged))
    assert paths
    for path in paths:
        whole = path.read_bytes()
        path.unlink()
        if content is not None:
            path.write_bytes(whole[: len(whole) // 2] if content == "half" else content)
    assert changed(fetch(head)) == {"a.py": ["bug"]}


READS = {
    "diff": changed,
    "file": lambda fetched: GitSnapshot(fetched.git, fetched.head).read("a.py"),
    "search": lambda fetched: GitSnapshot(fetched.git, fetched.head).search("bug", 5),
    "mentions": lambda fetched: GitSnapshot(fetched.git, fetched.head).files_mentioning(["bug"]),
}


@pytest.mark.parametrize("rotten", [True, False], ids=["rotten", "gone"])
def test_damage_that_a_reader_meets_is_an_error_until_the_next_fetch(host, fetch, head, cache, rotten):
    fetched = fetch(head)
    blob = host.sha(f"{head}:a.py")
    path = cache / "objects" / blob[:2] / blob[2:]
    for name, read in READS.items():
        path.unlink()
        if rotten:
            path.write_bytes(b"rotten")
        with pytest.raises(GitError, match=r"damaged|corrupt"):
            read(fetched)
        fetched = fetch(head)
        assert changed(fetched) == {"a.py": ["bug"]}, name


def age(days, *paths):
    for path in paths:
        os.utime(path, (then := time.time() - days * DAY, then))


@pytest.mark.parametrize("in_use", [False, True])
def test_old_heads_are_dropped_but_never_under_a_reader(host, fetch, head, cache, in_use):
    fetch(head)
    age(31, *cache.glob("wanted/refs/*/*/*"))
    newer = fetch(host.push_pull({"a.py": "amended\n"}, "main"))
    with Mirror(cache).hold() if in_use else nullcontext():
        trim_to_budget(cache.parent, 1e9, 30 * DAY)

    assert head not in newer.git.text("for-each-ref")
    assert (newer.git.has_commit(head), changed(newer)) == (in_use, {"a.py": ["amended"]})
    assert changed(fetch(head)) == {"a.py": ["bug"]}


def test_the_budget_takes_the_least_recently_used_and_spares_what_another_process_holds(tmp_path):
    held, _, older, newer, newest = mirrors = [tmp_path / f"{n}.git" for n in (5, 3, 4, 1, 2)]
    script = (
        "import sys, pathlib, bot.changes.mirror as m; f = m.Mirror(pathlib.Path(sys.argv[1])).hold(); print(); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script, held], **pipes) as holder:
        holder.stdout.readline()
        for days, path in zip((50, 40, 3, 2, 1), mirrors, strict=True):
            Mirror(path).hold().close()
            (path / "pack").write_bytes(bytes(100_000))
            age(days, path / "in-use")
        trim_to_budget(tmp_path, 1e9, 30 * DAY)
        assert mirrors_in(tmp_path) == [held, older, newer, newest]
        trim_to_budget(tmp_path, 350_000, 30 * DAY)
        assert mirrors_in(tmp_path) == [held, newer, newest]
        holder.kill()

    trim_to_budget(tmp_path, 1e9, 30 * DAY, unwanted={newest})
    assert list(tmp_path.iterdir()) == [newer]
