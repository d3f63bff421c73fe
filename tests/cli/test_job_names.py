"""`last`, and the start of an id, name a job."""


def test_last_is_the_newest_job_of_this_project(main, project, tmp_path, monkeypatch):
    assert "there is no job yet" in main("logs", "last").err
    main("run", "hello-wire")
    here = main("run", "hello-wire", "--json").json["jobId"]
    elsewhere = main("run", "hello-wire", "--dir", tmp_path, "--json").json["jobId"]
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert main("logs", "last", "--json").json["jobId"] == here
    monkeypatch.chdir(project.parent)
    assert main("logs", "last", "--json").json["jobId"] == elsewhere


def test_the_start_of_an_id(main):
    first, second = (main("run", "hello-wire", "--json").json["jobId"] for _ in range(2))
    start = first.rpartition("_")[0]
    for name in (start, start.removeprefix("job_")):
        assert main("logs", name, "--json").json["jobId"] == first
    both = main("stop", "job_")
    assert both.code == 2
    assert f"fits 2 jobs: {second}, {first}" in both.err
    assert 'there is no job "nothing"' in main("resume", "nothing").err
