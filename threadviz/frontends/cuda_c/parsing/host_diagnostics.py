"""Clang's errors in host code, which the machine's own compiler may well accept."""

import re

from threadviz.frontends.cuda_c.features import KERNEL_FEATURES, LACKING_FEATURES, NATIVE_FEATURES
from threadviz.frontends.cuda_c.parsing.diagnostics import Diagnostic, Diagnostics
from threadviz.frontends.cuda_c.refusal import NATIVE, LinkError, naming_native
from threadviz.frontends.cuda_c.text import is_plain_c, is_torch_extension
from threadviz.model.errors import KernelError, ThreadvizError

# Errors that come of our small library, or of reading C as C++, as often as of a mistake.
_OF_THE_LIBRARY = re.compile(
    "undeclared identifier|unknown type name|no (template|member|type) named|no (matching|viable)|invalid operands"
    "|incomplete type|undefined template|template arguments|'void \\*'|__tv_|expected namespace name|cannot use 't"
)
_IF_IT_IS_RIGHT = (
    f"Only a small part of the C and C++ libraries is declared here. If a compiler accepts this code, use {NATIVE}, "
    "which builds it with this machine's own and runs it with your rights."
)


class HostDiagnostics(Diagnostics):
    """A string is no program, and has only one way to run. For a program, an error names the other where that helps."""

    @property
    def _is_program(self) -> bool:
        return self.source.reads_headers and not is_torch_extension(self.source)

    def feature(self, error: Diagnostic) -> str | None:
        for features in (NATIVE_FEATURES, LACKING_FEATURES, KERNEL_FEATURES):
            if feature := self.named_feature(error, features):
                return feature
        if found := re.search(r"named '(\w+)' in (?:namespace )?'(std\b[\w:]*)", error.message):
            return f"this part of the standard library (`{found[2]}::{found[1]}`)"
        if found := re.search(r"named '(\w+)' in (?:namespace )?'(?:const )?(at\b[\w:]*)", error.message):
            return f"this part of PyTorch's C++ API (`{found[2]}::{found[1]}`)"
        return "a structured binding" if "decomposes into" in error.message else None

    def explain(self, errors: list[Diagnostic]) -> ThreadvizError:
        if lacking := [each for each in errors if self.named_feature(each, LACKING_FEATURES)]:
            return super().explain(lacking)  # whatever else is refused, `native` would stop here too
        error = super().explain(errors)
        if not self._is_program or self.pasted_wrapping() or self.missing_headers_for(errors):
            return error
        if not isinstance(error, KernelError):
            return naming_native(error)
        is_of_library = is_plain_c(self.source) or any(_OF_THE_LIBRARY.search(each.message) for each in errors)
        return naming_native(error, _IF_IT_IS_RIGHT) if is_of_library and not self.constants_may_cure(errors) else error

    def explain_reader_error(self, error: ThreadvizError) -> ThreadvizError:
        explained = super().explain_reader_error(error)
        if isinstance(error, LinkError) or self.stands_in_for_errors(error) or not self._is_program:
            return explained
        return naming_native(explained)
