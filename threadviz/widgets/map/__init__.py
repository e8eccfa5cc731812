"""The maps: bqplot figures that can be zoomed, panned and pointed at."""
