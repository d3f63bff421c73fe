from pathlib import Path


def test_nothing_is_exported_that_import_would_not_read(main, monkeypatch):
    monkeypatch.setattr("threadle_authoring.commands.export.MAX_FILE_BYTES", 10)
    ran = main("export", "--backup", "out.json")
    assert (ran.code, Path("out.json").exists()) == (1, False)
    assert "more than `import` reads" in ran.err
