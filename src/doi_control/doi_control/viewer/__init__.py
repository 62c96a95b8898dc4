"""A live view of the robot in the browser, and a remote control for it.

    ROS ──▶ node ──▶ situation, history ──▶ frames ──▶ server ──▶ page/
    ROS ◀── node ◀── remote ◀───────────── messages ◀── server ◀── page/

`access` decides who gets to the server, and `messages` describes what goes over its websocket.
"""
