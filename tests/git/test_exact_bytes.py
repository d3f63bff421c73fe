"""Whatever git would convert or hide, a step sees the user's bytes, and they get the step's."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.git.support import Repo, editor, lines, shout
from tests.git.test_apply import meanwhile


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def applied(flow, run, script, **data):
    result = run(editor(flow, "a", script).add("apply", "apply-patch", "a", **data))
    assert result.error is None
    return result


def blob(repo, name):
    return subprocess.check_output(["git", "cat-file", "blob", name], cwd=repo.path)


def strip_outputs(repo):
    repo.git("config", "filter.strip.clean", "sh tools/strip")
    repo.git("config", "filter.strip.smudge", "cat")
    repo.commit({".gitattributes": "*.nb filter=strip\n", "tools/strip": "grep -v ^OUTPUT\n"})


TEXT = lines() + "$Id$ é\n"
CRLF = TEXT.replace("\n", "\r\n")
CONVERSIONS = {
    "filter": ("f filter=strip", {}, TEXT + "OUTPUT\n", "utf-8"),
    "same size": ("f filter=rot", {}, TEXT, "utf-8"),
    "autocrlf": ("", {"core.autocrlf": "true"}, CRLF, "utf-8"),
    "autocrlf with LF on disk": ("", {"core.autocrlf": "true"}, TEXT, "utf-8"),
    "input": ("", {"core.autocrlf": "input"}, CRLF, "utf-8"),
    "mixed endings": ("f text eol=crlf", {}, TEXT + "a\r\nb\n", "utf-8"),
    "ident": ("f ident", {}, TEXT.replace("$Id$", "$Id: 12 $"), "utf-8"),
    "UTF-16": ("f working-tree-encoding=UTF-16LE", {}, TEXT, "utf-16-le"),
    "EBCDIC": ("f working-tree-encoding=IBM037", {}, TEXT, "cp037"),
}


@pytest.fixture(params=CONVERSIONS)
def converted(request, repo):
    """The committed file `f`: its text on disk, and its encoding."""
    attributes, config, text, encoding = CONVERSIONS[request.param]
    filters = {"filter.strip.clean": "grep -v ^OUTPUT", "filter.strip.smudge": "cat"}
    filters |= dict.fromkeys(("filter.rot.clean", "filter.rot.smudge"), "tr a-z n-za-m")
    for key, value in (config | filters).items():
        repo.git("config", key, value)
    repo.commit({".gitattributes": attributes, "f": text.encode(encoding)})
    return text, encoding


def test_the_edits_of_both_sides_and_no_other_byte(converted, repo, flow, run, scripted, tmp_path):
    text, encoding = converted
    (tmp_path / "seen").write_bytes(text.encode(encoding))
    (tmp_path / "made").write_bytes(text.replace("line 3", "step").encode(encoding))
    mine = text.replace("line 18", "user")
    meanwhile(scripted, lambda: repo.write({"f": mine.encode(encoding)}))
    editor(flow, "a", f"cmp f {tmp_path}/seen; git diff --quiet; cp {tmp_path}/made f")
    flow.add("to", "apply-patch", "a", branch="b").add("apply", "apply-patch", "a")
    assert run(flow).error is None
    assert repo.files["f"] == mine.replace("line 3", "step").encode(encoding)
    shutil.copy(tmp_path / "made", "f")
    repo.git("add", "f")
    assert blob(repo, "b:f") == blob(repo, ":f")


def test_what_a_filter_strips_is_a_change_too(repo, flow, run):
    strip_outputs(repo)
    repo.commit({"n.nb": "cell\nOUTPUT 1\n"})
    editor(flow, "a", "echo OUTPUT 2 >> n.nb; cp n.nb new.nb").add("apply", "apply-patch", "a")
    assert run(flow.add("to", "apply-patch", "a", branch="b")).error is None
    assert repo.read("n.nb") == repo.read("new.nb") == "cell\nOUTPUT 1\nOUTPUT 2\n"
    assert blob(repo, "b:n.nb") == blob(repo, "b:new.nb") == b"cell\n"


def test_a_branch_keeps_the_line_endings_that_were_committed(repo, flow, run):
    repo.commit({"w": "one\r\n"})
    repo.git("config", "core.autocrlf", "true")
    applied(flow, run, r"printf 'two\r\n' | tee -a w > new", branch="b")
    assert (blob(repo, "b:w"), blob(repo, "b:new")) == (b"one\r\ntwo\r\n", b"two\n")


@needs("git-lfs")
def test_lfs(repo, flow, run):
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    repo.commit({"big.bin": b"\0old", "other.bin": b"\0other"})
    editor(flow, "a", "git diff --quiet; grep -aq other other.bin; printf er >> big.bin")
    flow.add("to", "apply-patch", "a", branch="b").add("apply", "apply-patch", "a")
    assert run(flow).error is None
    assert repo.files["big.bin"] == b"\0older"
    assert blob(repo, "b:big.bin").startswith(b"version https://git-lfs")
    assert repo.git("cat-file", "--filters", "b:big.bin") == "\0older"


@needs("git-crypt")
def test_git_crypt(repo, flow, run, scripted):
    repo.git("crypt", "init")
    repo.commit({".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "a.key": lines()})
    editor(flow, "a", f"git diff --quiet; {shout(1, 'a.key')}; git diff | grep LINE")
    meanwhile(scripted, lambda: repo.write({"a.key": lines(20)}))
    flow.add("to", "apply-patch", "a", branch="b").add("apply", "apply-patch", "a")
    assert run(flow).error is None
    assert repo.read("a.key") == lines(1, 20)
    assert blob(repo, "b:a.key").startswith(b"\0GITCRYPT")
    objects = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"])
    assert b"LINE" not in objects


@pytest.mark.parametrize("how", [["in"], ["--sparse-index", "in"], ["--no-cone", "/in/"]])
def test_a_sparse_checkout_gets_every_change(repo, flow, run, how):
    repo.commit({"in/x": "x\n", "out/y": "y\n", "out/z": "z\n"})
    repo.git("sparse-checkout", "set", *how)
    script = "test ! -e out; git diff --quiet; mkdir new out; echo n > new/n; echo Y > out/y"
    editor(flow, "a", script).add("test", "command", "a", argv=["cat", "new/n", "out/y"])
    assert run(flow.add("apply", "apply-patch", "test")).error is None
    assert (repo.read("new/n"), repo.read("out/y"), "out/z" in repo.files) == ("n\n", "Y\n", False)
    repo.git("sparse-checkout", "disable")
    assert repo.git("status", "--porcelain") == "M out/y\n?? new/"


def test_a_partial_clone_fetches_nothing(repo, flow, run, tmp_path):
    repo.commit({"in/x": "x\n", "out/y": "y\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = Repo(tmp_path / "clone")
    repo.git("clone", "-q", "--sparse", "--filter=blob:none", f"file://{repo.path}", clone.path)
    clone.git("remote", "set-url", "origin", tmp_path / "gone")
    editor(flow, "a", shout(1)).add("apply", "apply-patch", "a")
    assert run(flow, directory=clone.path).error is None
    assert clone.read("a.txt") == lines(1)


def test_modes_that_git_is_told_to_ignore(repo, flow, run):
    repo.commit({"mine.sh": "true\n", "old.sh": ""})
    repo.git("config", "core.fileMode", "false")
    Path("mine.sh").chmod(0o755)
    editor(flow, "a", "./mine.sh; echo >> mine.sh; touch new.sh; chmod +x new.sh old.sh")
    flow.add("to", "apply-patch", "a", branch="b").add("apply", "apply-patch", "a")
    assert run(flow).error is None
    assert all(os.access(name, os.X_OK) for name in ("mine.sh", "old.sh", "new.sh"))
    modes = repo.git("ls-tree", "--format=%(objectmode)", "b", "mine.sh", "new.sh", "old.sh")
    assert modes.split() == ["100644", "100755", "100755"]


def test_private_files_stay_private(repo, flow, run):
    repo.commit({"moved": "key\n", "script": "", "shared": ""})
    for name, mode in (("moved", 0o600), ("script", 0o640), ("shared", 0o666)):
        Path(name).chmod(mode)
    editor(flow, "first", "echo x > new; chmod 600 new")
    editor(flow, "a", "mv moved key; chmod +x script; echo x > shared", "first")
    assert run(flow.add("apply", "apply-patch", "a")).error is None
    modes = [Path(name).stat().st_mode & 0o777 for name in ("key", "script", "shared", "new")]
    assert modes == [0o600, 0o750, 0o666, 0o600]


@pytest.mark.parametrize("file_system_too", [False, True])
def test_a_rename_that_changes_only_case(repo, flow, run, monkeypatch, file_system_too):
    repo.commit({"Foo.ts": "foo\n", "Dir/x": "x\n"})
    repo.git("config", "core.ignoreCase", "true")
    if file_system_too:
        for module in ("collecting", "worktree"):
            monkeypatch.setattr(f"threadle_git.{module}.ignores_case", lambda root: True)
    applied(flow, run, "mv Foo.ts foo.ts; mv Dir dir")
    assert {path.name for path in Path().iterdir()} == {
        ".git",
        ".gitignore",
        "a.txt",
        "b.txt",
        "foo.ts",
        "dir",
    }
    flow.node("ask-a")["data"]["text"] = "echo more >> foo.ts"
    assert (run(flow).error, repo.read("foo.ts")) == (None, "foo\nmore\n")


def test_links_that_git_writes_as_files(repo, flow, run):
    Path("link").symlink_to("a.txt")
    repo.commit({})
    repo.git("config", "core.symlinks", "false")
    Path("link").unlink()
    repo.git("checkout", "link")
    editor(flow, "a", "test ! -L link; printf b.txt > link; ln -s a.txt new")
    flow.add("to", "apply-patch", "a", branch="b").add("apply", "apply-patch", "a")
    assert run(flow).error is None
    assert (Path("link").is_symlink(), repo.read("link")) == (False, "b.txt")
    assert str(Path("new").readlink()) == "a.txt"
    assert (
        repo.git("ls-tree", "--format=%(objectmode)", "b", "link", "new").split() == ["120000"] * 2
    )


def test_a_merge_driver_may_join_but_not_drop(repo, flow, run, scripted):
    repo.git("config", "merge.ours.driver", "true")
    repo.commit({".gitattributes": "a.txt merge=ours\nb.txt merge=union\n"})
    meanwhile(scripted, lambda: repo.write({"a.txt": lines(20), "b.txt": "b\nmine\n"}))
    applied(flow, run, f"{shout(1)}; echo theirs >> b.txt")
    assert (repo.read("a.txt"), repo.read("b.txt")) == (lines(1, 20), "b\nmine\ntheirs\n")


def test_a_folder_and_a_link_change_places(repo, flow, run):
    repo.commit({"d/x": "1\n", "e/x": "2\n"})
    Path("link").symlink_to("e")
    applied(flow, run, "rm -r d link; ln -s e d; mkdir link; echo 3 > link/x")
    assert (str(Path("d").readlink()), repo.read("e/x"), repo.read("link/x")) == ("e", "2\n", "3\n")


def test_a_worktree_has_the_submodules_as_the_user_has_them(repo, flow, run, tmp_path, cli):
    def add(parent, name):
        (child := Repo(tmp_path / name)).path.mkdir()
        child.git("init", "-q")
        child.commit({"file": f"{name}\n"})
        parent.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", child.path, name)
        parent.commit({})
        return Repo(parent.path / name)

    add(add(repo, "outer"), "inner").write({"file": "edited\n"})
    own = repo.own_state
    script = "git status; git -C outer log; cat outer/file outer/inner/file > both"
    editor(flow, "a", script).add("test", "command", "a", argv=["cat", "outer/file"])
    flow.add("to", "apply-patch", "test", branch="b").add("apply", "apply-patch", "test")
    assert run(flow).error is None
    assert repo.read("both") == "outer\nedited\n"
    assert repo.git("diff", "--name-only", "main", "b") == "both"
    repo.git("branch", "-D", "b")
    assert repo.own_state == own
    flow.node("ask-a")["data"]["text"] = "echo more >> outer/inner/file; echo n > outer/new"
    failed = run(flow)
    assert "the changes are in outer, outer/inner: a submodule" in failed.error
    assert "+more" in cli("diff", failed.job_id).out
    flow.node("to")["data"]["branch"] = None
    assert run(flow).error is None
    assert repo.read("outer/inner/file").startswith("edited\nmore\n")
    assert repo.read("outer/new") == "n\n"


@pytest.mark.parametrize("kind", ["shallow", "sha256", "submodule", "separate git dir"])
def test_other_kinds_of_repository(repo, flow, run, tmp_path, kind):
    repo.commit({"second": ""})
    other, url = Repo(tmp_path / "a:b c"), f"file://{repo.path}"
    if kind == "sha256":
        repo.git("init", "-q", "--object-format=sha256", other.path)
        other.commit({"a.txt": lines()})
    elif kind == "submodule":
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", url, "sub")
        other = Repo(repo.path / "sub")
    else:
        option = "--depth=1" if kind == "shallow" else f"--separate-git-dir={tmp_path}/git"
        repo.git("clone", "-q", option, url, other.path)
    other.git("config", "core.autocrlf", "true")
    other.write({"a.txt": lines(20), "w": "w\r\n"})
    editor(flow, "a", f"git diff | grep -q ^+LINE; {shout(1)}").add("apply", "apply-patch", "a")
    flow.add("to", "apply-patch", "a", branch="b")
    assert run(flow, directory=other.path).error is None
    assert (other.read("a.txt"), other.git("show", "b:a.txt")) == (lines(1, 20), lines(1).strip())
    other.git("fsck")


@pytest.mark.parametrize("text", ["1\n", "1\r\n"])
def test_git_applies_a_diff_whatever_the_line_endings(repo, flow, run, cli, text):
    repo.git("config", "core.autocrlf", "true")
    repo.commit({"w": text})
    job = run(editor(flow, "a", "sed s/1/2/ w > new; cat new >> w; rm new")).job_id
    repo.git("apply", input=cli("diff", job, "--json").json[0]["patch"].encode())
    assert repo.read("w").split() == ["1", "2"]
