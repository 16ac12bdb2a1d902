"""How each kind of simulated servo moves. Travel is from −1 to 1, and a force of 1 stalls the drive."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiled import compiled

KINDS = ("electric", "hydraulic", "geared", "speed", "attitude", "pneumatic")
_ELECTRIC, _HYDRAULIC, _GEARED, _SPEED, _ATTITUDE, _PNEUMATIC = range(len(KINDS))
_STOP = 1.1


class Drive(NamedTuple):
    """`bandwidth` is in rad/s, `top_speed` in travel a second, and `stiffness` in force for each of travel.

    `integral` is the rate of the controller's integrator, as a share of the bandwidth.
    """

    kind: int
    bandwidth: float
    damping: float
    top_speed: float
    delay_s: float
    dead_band: float
    stiffness: float
    integral: float
    feedforward: float
    friction: float
    drag: float
    spring: float


class Damage(NamedTuple):
    """What is changed from `row` on. These defaults change nothing."""

    row: int = 0
    is_jammed: bool = False
    runaway: float = 0.0  # its speed
    wave: float = 0.0  # the amplitude of a sine in the command
    wave_hz: float = 0.0
    is_solid: bool = False  # the sine replaces the command
    delay_s: float = 0.0
    slowing: float = 1.0  # of the bandwidth and the top speed
    play: float = 0.0
    is_play_in_loop: bool = False
    friction: float = 0.0
    drag: float = 0.0


@compiled(inline="always")
def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@compiled(inline="always")
def _slide(v: float, push: float, friction: float, gain: float) -> float:
    """The speed after one step against dry friction, which holds the drive until the push overcomes it."""
    if v == 0.0 and abs(push) <= 1.15 * friction:
        return 0.0
    after = v + gain * (push - math.copysign(friction, v if v else push))
    return 0.0 if after * v < 0 else after


@compiled()
def move(
    drive: Drive, damage: Damage, commands: NDArray, loads: NDArray, steering: float, dt: float
) -> NDArray[np.float64]:
    """Rows of command, response and effort. Each command holds until the next.

    With `steering`, an autopilot makes the commands, so that the response's integral follows `commands`.
    """
    kind, rows, lead = drive.kind, len(commands), int(12 / drive.bandwidth / dt) + 2
    steps = int(dt * drive.bandwidth * (40 if kind in (_ATTITUDE, _PNEUMATIC) else 16)) + 1
    h, out, reach = dt / steps, np.zeros((rows, 3)), np.abs(commands).max()
    x = output = body = held = last = commands[0] * (steering == 0)
    v = effort = summed = turn = course = pace = 0.0
    for t in range(-lead, rows):  # it settles before the log begins
        row, is_faulty = max(t, 0), t >= damage.row
        response = body if kind == _ATTITUDE else output
        course = course + steering * dt * response if t > 0 else commands[0]
        out[row, 0] = _clip(3 * (commands[row] - course), reach) if steering else commands[row]
        out[row, 1], out[row, 2] = response, effort
        slowing, play = (damage.slowing, damage.play) if is_faulty else (1.0, 0.0)
        omega, top = drive.bandwidth * slowing, drive.top_speed * slowing
        friction, drag = drive.friction + is_faulty * damage.friction, drive.drag + is_faulty * damage.drag
        delay = (drive.delay_s + is_faulty * damage.delay_s) / dt
        for step in range(steps):
            at = t + step / steps
            wanted = out[max(math.floor(at - delay), 0), 0]
            held = held if is_faulty and damage.is_solid else wanted
            pace += (_clip((held - last) / h, 50 * top) - pace) * min(h / dt, 3 * omega * h)
            wanted = last = held
            if is_faulty and damage.wave:
                wanted += damage.wave * math.sin(2 * math.pi * damage.wave_hz * (at - damage.row) * dt)
            if kind == _ATTITUDE:  # the drive moves a surface, and the surface turns the airframe
                turn += h * 2 * drive.bandwidth * (drive.bandwidth * (output + loads[row]) - turn)
                body = _clip(body + h * turn, 3.0)
                summed = _clip(summed + h * drive.integral * omega * (wanted - body), 0.5)
                wanted = _clip(0.6 * (wanted - body) + summed, 1.0)
            error = wanted - (output if is_faulty and damage.is_play_in_loop else x)
            error -= _clip(error, drive.dead_band)
            # Within its play the drive carries no load, and only its own friction.
            carried = 0.3 if abs(x - output) < 0.499 * play else 1.0
            load = carried * (loads[row] + drive.spring * x) + drag * v / drive.top_speed
            asked, dry = _clip(0.6 * omega * error + drive.feedforward * pace, top), carried * friction
            if kind == _ELECTRIC:  # a speed loop within a position loop, with a limit on the current
                gain = drive.bandwidth**2 / drive.stiffness
                demand = 2.4 * drive.damping * drive.bandwidth * (asked - v) / gain
                effort = _clip(demand + summed, 1.0)
                summed += h * drive.integral * omega * demand * (abs(effort) < 1)
                v = _slide(v, effort - load, dry, h * gain)
            elif kind == _SPEED:  # x is a shaft's speed
                effort = _clip(drive.stiffness / 4 * slowing * error + summed, 1.0)
                summed += h * drive.integral * omega * drive.stiffness / 4 * error * (abs(effort) < 1)
                push = effort - 0.5 * loads[row] - (drag + drive.spring) * x
                v = (_slide(x, push, friction, 4 * h * drive.bandwidth / drive.stiffness) - x) / h
            elif kind == _PNEUMATIC:  # the valve fills an air spring, which pushes a piston that sticks
                flow = asked * math.sqrt(max(1 - 0.8 * effort * np.sign(asked), 0.0))
                air, natural = 2 + drive.stiffness / 2, 3 * drive.bandwidth
                effort = _clip(effort + h * air * (flow - v) - h * 0.02 * omega * effort, 1.0)
                gain = natural**2 / air
                v = _slide(v, effort - load - drive.damping * natural * v / gain, dry, h * gain)
            else:  # a valve or a geared motor sets the speed, which sags with the force
                force = _clip(8 * drive.stiffness * asked / omega, 1.0)
                needed = load + math.copysign(dry, asked)
                spare = max(1 - needed * np.sign(asked), 0.0) * (abs(force - load) > dry or force * load < 0)
                rate = 8 * omega if kind == _ATTITUDE else 2.4 * drive.damping**2 * omega / 0.6
                speed = asked * (5 if kind == _ATTITUDE else 1)
                change = min(rate * h, 1.0) * (speed * (spare**0.5 if kind == _HYDRAULIC else spare) - v)
                is_stalled = is_faulty and damage.is_jammed
                inertia = change / h * drive.stiffness / drive.bandwidth**2 / 6
                aim = force if is_stalled else load + dry * math.tanh(40 * v / top) + inertia
                effort += min(6 * omega * h, 1.0) * (_clip(aim, 1.0) - effort)
                v += change
            if is_faulty and (damage.is_jammed or damage.runaway):
                v = damage.runaway
            x += h * v
            if abs(x) > _STOP:
                x, v = _clip(x, _STOP), 0.0
            output = x + _clip(output - x, play / 2)
    return out
