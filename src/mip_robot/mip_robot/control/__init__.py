"""From what people ask of the robot to what its motors get.

    orders ─▶ tasks ─aim─▶ steering ─state in a goal's frame─▶ policy ─commands─▶ arming ─▶ motors

The `Balancer` runs tasks, steering and policy. Whoever owns the motors runs the arming.
"""
