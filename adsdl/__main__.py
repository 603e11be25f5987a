"""`python -m adsdl` is the `adsdl` command."""

from adsdl.cli import main

raise SystemExit(main())
