"""The sliders, buttons and menus that change what an explorer runs or saves."""
