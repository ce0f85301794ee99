"""Where a positron's energy goes: its own track, and the Compton scatters of its gammas.

Electrons and positrons travel a few centimetres at most, so each gives its light at one spot.
The paper's target is the deposited energy. So that this equals the energy asked for, a cascade
in which a gamma leaves the scintillator is drawn again from the same vertex.
"""

import math

import numpy as np

from junoopt.juno import constants as c
from junoopt.juno.kernels import helper, kernel
from junoopt.juno.simulation import stopping
from junoopt.juno.simulation.directions import turned
from junoopt.juno.streams import exponential, uniform

X, Y, Z, TIME, DEPOSIT, LIGHT = range(6)
"""Columns of a spot. Its light is in MeV, on the scale where the non-linearity factor is 1."""
_POSITRON, _ELECTRON, _GAMMA = 0.0, 1.0, 2.0
_ESCAPED = -1
Direction = tuple[float, float, float]


def deposit(
    energies: np.ndarray, vertices: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The offsets of each event's spots, and the spots, for positrons of these visible energies."""
    table = stopping.stopping_table()
    # An event has about 17 spots, and fewer than 1 more for each MeV.
    room = int(200 * len(energies) + 10 * energies.sum()) + 1000
    offsets, spots = np.zeros(len(energies) + 1, np.int64), np.empty((room, 6))
    waiting = np.empty((int(stopping.MAX_ENERGY / stopping.HARD_ENERGY), 6))
    most = table[:, stopping.ANNIHILATION_RATE].max()
    _cascade(energies, vertices, keys, table, most, waiting, offsets, spots)
    return offsets, spots[: offsets[-1]]


@kernel
def _cascade(
    energies: np.ndarray,
    vertices: np.ndarray,
    keys: np.ndarray,
    table: np.ndarray,
    highest_rate: float,
    waiting: np.ndarray,
    offsets: np.ndarray,
    spots: np.ndarray,
) -> None:
    """`waiting` is a stack of particles: kind, kinetic energy, the spot of birth, direction."""
    for event in range(len(energies)):
        state, first = keys[event : event + 1], offsets[event]
        vertex = vertices[event, 0], vertices[event, 1], vertices[event, 2]
        kinetic, end = max(0.0, energies[event] - c.ANNIHILATION_ENERGY), _ESCAPED
        while end == _ESCAPED:
            end = _write(spots, first, (*vertex, 0.0, 0.0, 0.0))
            heading = turned(0.0, 0.0, 1.0, 2 * uniform(state) - 1, uniform(state))
            top = _write(waiting, np.int64(0), (_POSITRON, kinetic, float(first), *heading))
            while top and end != _ESCAPED:
                top -= 1
                if waiting[top, 0] == _GAMMA:
                    top, end = _scatter(state, table, waiting, top, spots, end)
                else:
                    top = _slow_down(state, table, highest_rate, waiting, top, spots)
        offsets[event + 1] = end


@helper
def _write(rows: np.ndarray, row: int, values: tuple[float, ...]) -> int:
    if row == len(rows):
        raise IndexError("the cascade outgrew its buffer")
    for column in range(6):
        rows[row, column] = values[column]
    return row + 1


@helper
def _look_up(table: np.ndarray, column: int, energy: float) -> float:
    place = math.sqrt(energy) * stopping.STEPS_PER_ROOT
    row = int(place)
    return table[row, column] + (place - row) * (table[row + 1, column] - table[row, column])


@helper
def _slow_down(
    state: np.ndarray,
    table: np.ndarray,
    highest_rate: float,
    waiting: np.ndarray,
    top: int,
    spots: np.ndarray,
) -> int:
    """Stop the electron or positron on top of the stack, and stack what it sets free."""
    positron, energy, birth = waiting[top, 0] == _POSITRON, waiting[top, 1], waiting[top, 2]
    heading = waiting[top, 3], waiting[top, 4], waiting[top, 5]
    spot, light = int(birth), np.int64(stopping.LIGHT)
    while energy > 0:
        # Steps are drawn at the highest rate; those that no process claims change nothing.
        left = 0.0
        if energy > 2 * stopping.HARD_ENERGY:
            left = max(0.0, energy - exponential(state) / highest_rate)
        spots[spot, DEPOSIT] += energy - left
        spots[spot, LIGHT] += _look_up(table, light, energy) - _look_up(table, light, left)
        energy = left
        if energy <= stopping.HARD_ENERGY:
            continue
        row, process = int(math.sqrt(energy) * stopping.STEPS_PER_ROOT), uniform(state)
        if process * highest_rate < table[row, stopping.DELTA_RATE]:
            taken = stopping.HARD_ENERGY / uniform(state)
            bhabha = 1 - taken / energy * (1 - taken / energy)  # the root of its spin factor
            if taken < (energy * (uniform(state) < bhabha * bhabha) if positron else energy / 2):
                top = _write(waiting, top, (_ELECTRON, taken, birth, *heading))
                energy -= taken
        elif process * highest_rate < table[row, stopping.RADIATION_RATE]:
            taken = energy * (stopping.HARD_ENERGY / energy) ** uniform(state)
            if taken < energy * uniform(state):
                top = _write(waiting, top, (_GAMMA, taken, birth, *heading))
                energy -= taken
        elif positron and process * highest_rate < table[row, stopping.ANNIHILATION_RATE]:
            break
    if positron:
        share, one, other = _annihilate(state, energy, heading)
        total = energy + c.ANNIHILATION_ENERGY
        top = _write(waiting, top, (_GAMMA, share * total, birth, *one))
        top = _write(waiting, top, (_GAMMA, (1 - share) * total, birth, *other))
    return top


@helper
def _annihilate(
    state: np.ndarray, energy: float, heading: Direction
) -> tuple[float, Direction, Direction]:
    """One gamma's share of the energy, from Heitler's spectrum, and both gammas' directions."""
    gamma = 1 + energy / c.ELECTRON_MASS
    momentum = math.sqrt(gamma * gamma - 1)
    share, cosine = 0.5, 2 * uniform(state) - 1
    while energy > 0:
        least = (1 - momentum / (gamma + 1)) / 2
        share = least * (1 / least - 1) ** uniform(state)
        cosine = (share * (gamma + 1) - 1) / (share * momentum)
        if uniform(state) < 1 - share + (2 * gamma - 1 / share) / ((gamma + 1) * (gamma + 1)):
            break
    x, y, z = turned(heading[0], heading[1], heading[2], cosine, uniform(state))
    along, back = momentum / ((gamma + 1) * (1 - share)), share / (1 - share)
    hx, hy, hz = heading
    return share, (x, y, z), (along * hx - back * x, along * hy - back * y, along * hz - back * z)


@helper
def _scatter(
    state: np.ndarray, table: np.ndarray, waiting: np.ndarray, top: int, spots: np.ndarray, end: int
) -> tuple[int, int]:
    """Follow the gamma on top of the stack until it is absorbed or leaves the scintillator."""
    energy, spot = waiting[top, 1], int(waiting[top, 2])
    dx, dy, dz = waiting[top, 3], waiting[top, 4], waiting[top, 5]
    x, y, z, time = spots[spot, X], spots[spot, Y], spots[spot, Z], spots[spot, TIME]
    while energy > stopping.SOFT_GAMMA:
        # Klein-Nishina scatters: drawn at the rate of a 1/kept spectrum, the excess rejected.
        k = energy / c.ELECTRON_MASS
        span = math.log(1 + 2 * k)
        step = exponential(state) * k / (2 * span * c.ELECTRON_AREA * c.DENSITY)
        x, y, z, time = x + step * dx, y + step * dy, z + step * dz, time + step / c.LIGHT_SPEED
        if x * x + y * y + z * z >= c.SCINTILLATOR_RADIUS * c.SCINTILLATOR_RADIUS:
            return top, _ESCAPED
        kept = math.exp(-span * uniform(state))
        cosine = 1 - (1 / kept - 1) / k
        if 2 * uniform(state) < 1 + kept * (kept - 1 + cosine * cosine):
            spot, end = end, _write(spots, end, (x, y, z, time, 0.0, 0.0))
            top = _write(waiting, top, (_ELECTRON, energy * (1 - kept), float(spot), dx, dy, dz))
            dx, dy, dz = turned(dx, dy, dz, cosine, uniform(state))
            energy *= kept
    spots[spot, DEPOSIT] += energy
    spots[spot, LIGHT] += _look_up(table, np.int64(stopping.GAMMA_LIGHT), energy)
    return top, end
