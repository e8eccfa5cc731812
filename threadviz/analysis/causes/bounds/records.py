"""Arrays that hold a few values for each item, such as the three colours of a pixel."""

import re

from threadviz.analysis.causes.bounds.survey import Survey
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.model.cause import Cause
from threadviz.model.remedies.substitution import Substitute


def wrong_field(survey: Survey, access: SymbolicAccess) -> Cause | None:
    """An offset such as that of `c[3 * i + 3]`, where the kernel uses all the other values of an item."""
    end = next((each for each in survey.breaches(access) if survey.is_past_its_record(each.coordinate)), None)
    if not end or end.overshoot != 1:
        return None
    width, site = end.coordinate.stride, access.site
    fields, name = survey.fields(end.coordinate), survey.unit_name(end.coordinate)
    if not name or len(fields) != width or fields not in ({*range(width - 1), width}, {*range(1, width + 1)}):
        return None
    statement = (
        f"Off by one: `{site.text}` on {survey.context.kernel.where(site.span)} belongs to the next `{name}`. "
        f"Each has {width} elements, at the offsets 0 to {width - 1}."
    )
    if 0 not in fields:
        return Cause("off-by-one", (site.span,), statement, "Count the offsets from 0.")
    new, found = re.subn(rf"(?<=\+)( *){width}(?= *\]$)", rf"\g<1>{width - 1}", site.text)
    if not found:
        return Cause("off-by-one", (site.span,), statement)
    return Cause("off-by-one", (site.span,), statement, f"Write `{new}`.", (Substitute(site.span, site.text, new),))
