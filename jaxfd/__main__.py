"""`python -m jaxfd` is the `jaxfd` command."""

from jaxfd.cli.main import main

main()
