from threadviz.render import palette
from threadviz.render.fault_styles import FaultStyle, LegendKey
from threadviz.render.legend import in_order, shortened

FAULT = LegendKey("fault", style=FaultStyle("fault", "error", "crossed", "solid"))
BLOCKS = tuple(LegendKey(f"block {n}", (palette.CATEGORIES[n],), series="blocks") for n in range(4))
NEEDED, HELPFUL = LegendKey("Not drawn: 3 reads."), LegendKey("A long word of advice, " * 3, optional=True)
LEGEND = (FAULT, *BLOCKS, NEEDED, HELPFUL)


def test_faults_come_first_and_optional_remarks_last():
    assert in_order([HELPFUL, *BLOCKS, NEEDED, FAULT]) == LEGEND


def test_a_legend_gives_up_no_more_than_it_must_and_never_a_colour():
    assert shortened(LEGEND, 600, lines=2) == LEGEND
    assert shortened(LEGEND, 400, lines=2) == LEGEND[:-1]
    fault, blocks, remark = shortened(LEGEND, 100, lines=2)
    assert (fault, blocks.label, blocks.colors, remark) == (FAULT, "blocks", palette.CATEGORIES[:4], NEEDED)
