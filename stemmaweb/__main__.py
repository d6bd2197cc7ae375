"""Entry point for `python -m stemmaweb`."""

from stemmaweb.cli import main

if __name__ == "__main__":
    main()
