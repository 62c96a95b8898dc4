"""The controller node, recorder, viewer, launch file and the mip command."""
