"""The subcommands of `doi`. Each imports its work after parsing, so that --help is quick."""
