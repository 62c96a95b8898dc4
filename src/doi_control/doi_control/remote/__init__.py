"""The `mip` subcommands that talk to a running robot."""
