"""From what people ask of the robot to what its policy is shown.

orders ─▶ tasks ─aim─▶ steering ─state in a goal's frame─▶ policy, all run by the pilot
"""
