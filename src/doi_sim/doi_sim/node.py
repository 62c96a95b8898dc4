"""/doi_sim: the simulated robot."""

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from doi_core.errors import InputError
from doi_core.plants import load_plant
from doi_msgs.msg import Event
from doi_msgs.srv import Push
from doi_ros import claims, topics
from doi_ros.base import MobileBase
from doi_ros.events import Events
from doi_ros.parameters import Parameters
from doi_ros.recorded import recorder_listens
from doi_ros.running import run_node, wall_timer
from doi_ros.settings import ROBOT, WAIT_FOR_RECORDER, Setting
from doi_sim.settings import LOCKSTEP, PHYSICS, PLANT_PREFIX, SEED, START
from doi_sim.world import Pace, World, describe_push
from mip_robot.description.file import load_robot


class SimulatorNode(Node):
    def __init__(self) -> None:
        super().__init__("doi_sim")
        self._claim = claims.claim(self.get_namespace(), claims.ROBOT)
        settings = Parameters(self, ROBOT, SEED, LOCKSTEP, PHYSICS, WAIT_FOR_RECORDER, *START)
        plant = load_plant(settings["robot"])
        self._settings, self._lockstep = settings, settings["lockstep"]
        self._needs_recorder = settings["wait_for_recorder"]
        self._world = world = World(plant, settings["seed"], settings["physics"])
        self._plant_settings = Parameters(
            self,
            *(
                Setting(
                    PLANT_PREFIX + p.name,
                    world.parameters[p.name],
                    f"The true {p.name} [{p.unit or '1'}]. A change takes effect on a reset.",
                    *p.limits,
                    live=True,
                )
                for p in plant.parameters
            ),
        )

        self._pace = Pace(self._lockstep)
        self._base = MobileBase(
            self,
            load_robot(settings["robot"]),
            clock=lambda: world.time,
            on_command=self._step_in_lockstep,
            diagnostics=lambda: {"late ticks": self._pace.late_ticks},
            advice="Press Reset in the live view, or run `mip reset`.",
        )
        self._events = Events(self, self._base.message)
        if self._lockstep:
            self.set_parameters([Parameter("use_sim_time", value=True)])
        own_time = self.get_parameter("use_sim_time").value
        self._clock_out = self.create_publisher(Clock, "/clock", 10) if own_time else None
        self.create_service(Trigger, topics.RESET, self._on_reset)
        self.create_service(Push, topics.PUSH, self._on_push)
        self._reset()
        self.loop = [self._base.commands, wall_timer(self, plant.dt, self._tick)]

    @property
    def _answered(self) -> bool:
        if self._needs_recorder:
            self._needs_recorder = not recorder_listens(self, topics.STATE)
        return self._base.answered == self._base.arming.sequence and not self._needs_recorder

    def _step_in_lockstep(self) -> None:
        if self._lockstep and self._answered:
            self._tick()

    def _tick(self) -> None:
        arming, world = self._base.arming, self._world
        if self._pace.should_step(self._answered, arming.armed):
            world.step(arming.output(world.time))
            self._base.publish(world.measured, self._stamp())
        elif self._pace.should_repeat:
            self._base.repeat(self._stamp())

    def _stamp(self) -> Time | None:
        """Publish and return the simulated time, if that is the time in use."""
        if self._clock_out is None:
            return None
        seconds, microseconds = divmod(round(self._world.time * 1e6), 10**6)
        stamp = Time(sec=seconds, nanosec=1000 * microseconds)
        self._clock_out.publish(Clock(clock=stamp))
        return stamp

    def _reset(self) -> None:
        world = self._world
        values = {name: self._plant_settings[PLANT_PREFIX + name] for name in world.parameters}
        world.reset([self._settings[setting.name] for setting in START], values)
        self._pace.held = True
        self._base.arming.begin(world.time)
        self._base.publish(world.measured, self._stamp())

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._reset()
        response.success, response.message = True, "reset"
        return response

    def _on_push(self, request: Push.Request, response: Push.Response) -> Push.Response:
        try:
            rates = request.speed, request.tilt_rate, request.yaw_rate
            self._world.push(*rates)
            self._events.tell(Event.PUSHED, describe_push(*rates))
            response.success, response.message = True, "pushed"
        except InputError as error:
            response.message = str(error)
        return response


def main() -> int:
    return run_node(SimulatorNode)
