import signal

import pytest
from numba import types
from numba.core.codegen import JITCodeLibrary

from threadviz.instrument.compiled.cache import compile_cached


def doubled(x):
    return 2 * x


def test_ctrl_c_while_llvm_emits_code_is_raised_and_spoils_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("THREADVIZ_CACHE_DIR", str(tmp_path))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored

    def on_set(library, name, value):
        if name == "_compiled_object" and value is not None:  # in LLVM's callback, where Python cannot raise
            signal.raise_signal(signal.SIGINT)
        object.__setattr__(library, name, value)

    try:
        with monkeypatch.context() as patch:
            patch.setattr(JITCodeLibrary, "__setattr__", on_set)
            with pytest.raises(KeyboardInterrupt):
                compile_cached(doubled, types.int64(types.int64))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, handler)
    assert compile_cached(doubled, types.int64(types.int64))(21) == 42
