import argparse
import sys

from .app import SearchApp

parser = argparse.ArgumentParser(
    prog="python -m client_examples.tui",
    description="Search dsh conversations as you type.",
    epilog="All other arguments, such as --root DIR and --index FILE, go to dsh-search-server.",
)
app = SearchApp(["dsh-search-server", *parser.parse_known_args()[1]])
app.run()
sys.exit(app.return_code)
