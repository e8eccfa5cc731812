import re
from collections import Counter
from importlib.resources import files
from string import Formatter

import pytest

pytest.importorskip("PIL")
from threadviz.export.payload import Payload
from threadviz.export.scripts import bundled
from threadviz.export.subject import Look

MODULES = [file.read_text("utf-8") for file in (files("threadviz.export") / "static").iterdir() if ".js" in file.name]
TOP_LEVEL_NAME = re.compile(r"^(?:export )?(?:async )?(?:function|class|const|let)[* ]+(\w+)", re.MULTILINE)


def test_the_viewers_modules_can_share_one_scope():
    names = Counter(name for module in MODULES for name in TOP_LEVEL_NAME.findall(module))
    assert [name for name, count in names.items() if count > 1] == []
    assert set(names) <= set(TOP_LEVEL_NAME.findall(bundled("export/static/viewer.js")))
    assert not re.search(r"^(import|export) ", bundled("export/static/viewer.js"), re.MULTILINE)


def test_the_viewer_is_given_every_phrase_that_it_uses():
    phrases = Payload(Look()).data(None, ())["phrases"]
    shared, by_access = (
        set(re.findall(rf"\b{name}\.(\w+)", bundled("export/static/viewer.js")))
        for name in ("phrases", "accessPhrases")
    )
    assert {"ZOOM_IN", "SHOW_EXAMPLE"} <= shared <= set(phrases)
    assert {"untouched"} <= by_access <= set(phrases["ACCESSES"]["reads"])


def test_no_phrase_needs_more_than_its_fields_filled_by_name():
    phrases = Payload(Look()).data(None, ())["phrases"]
    texts = [text for group in (phrases, *phrases["ACCESSES"].values()) for text in group.values()]
    fields = [field for text in texts if isinstance(text, str) for field in Formatter().parse(text)]
    assert {(specification or None, conversion) for _, _, specification, conversion in fields} == {(None, None)}
