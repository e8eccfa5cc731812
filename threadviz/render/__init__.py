"""From a run and a viewport to pixels, labels and a legend. Nothing here knows of widgets."""
