"""A live view of the robot in the browser, and a remote control for it.

    ROS ──▶ node ──▶ situation, history ──▶ snapshots ──▶ server ──▶ page/
    ROS ◀── node ◀── dispatcher ◀────────── messages ◀─── server ◀── page/

`access` decides who gets to the server, and `messages` describes what goes over its websocket.
"""
