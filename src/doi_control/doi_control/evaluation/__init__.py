"""Say what happened in recorded runs, score them goal by goal, and report them side by side.

run ─▶ stretches, incidents ─▶ outcomes ─▶ scores ─▶ tables, plots ─▶ report
"""
