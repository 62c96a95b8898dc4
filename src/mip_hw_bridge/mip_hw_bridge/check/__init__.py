"""`mip check`: guided bring-up of a new robot."""
