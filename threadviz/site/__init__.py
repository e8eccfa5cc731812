"""The live site: static files that run the interpreter in the reader's browser, under Pyodide.

The modules here write a site. `live/` is the Python that runs in the browser, and `static/` is the page around it.
"""
