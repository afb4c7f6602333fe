"""Simulated plants with short, noisy or drifting records. Each gives `u, y` for a generator."""

import numpy as np
from scipy.signal import lfilter


def coloured(rng, n, pole, size):
    return size * np.sqrt(1 - pole**2) * lfilter([1], [1, -pole], rng.normal(size=n + 500))[500:]


def steps(rng, n, shortest, longest):
    return np.repeat(rng.uniform(-1, 1, n), rng.integers(shortest, longest + 1, n))[:n]


def mixed(rng, u, slowest):
    """Each column of u through a random second-order lag, added up, with unit variance."""
    y = sum(
        lfilter([0, *rng.normal(size=2) * [1, 0.4]], np.poly(rng.uniform(0.3, slowest, 2)), own)
        for own in u.T
    )
    return y / y.std()


def dryer(rng, n=850):
    """Nearly linear, with dead time and a drift."""
    u = np.sign(steps(rng, n, 1, 8))
    y = lfilter([0, 0, 0, 0.066, 0.044, 0.01], [1, -1.27, 0.39], u)
    return u, y - 0.06 * y**2 + coloured(rng, n, 0.97, 0.07) + coloured(rng, n, 0.6, 0.04)


def reactor(rng, n=2500):
    """Concentration and temperature of an exothermic reaction, under the coolant flow."""
    u, c, T, y = 100 + 9 * steps(rng, n, 5, 30), 0.1, 438.5, np.empty((n, 2))
    for k, flow in enumerate(u):
        y[k] = c, T
        cooling = 1 + 0.01 * flow * (1 - np.exp(-700 / flow))
        for _ in range(20):
            rate = 7.2e10 * np.exp(-1e4 / T) * c
            c, T = c + 0.005 * (1 - c - rate), T + 0.005 * (200 * rate + cooling * (350 - T))
    return u, y + 0.003 * y.std(axis=0) * rng.normal(size=y.shape)


def neutraliser(rng, n=2000):
    """The pH in a tank that is fed acid and base."""
    u = 1 + 0.8 * np.column_stack([steps(rng, n, 5, 40) for _ in range(2)])
    held, excess = np.full(2, 0.5), np.empty(n)
    for k, flows in enumerate(u):
        excess[k] = held[1] - held[0]
        held = held + 0.05 * (flows - flows.sum() * held)
    return u, 7 + 0.7 * np.arcsinh(300 * excess) + 0.8 * (excess > 0) + 0.03 * rng.normal(size=n)


def belt(rng, n=700):
    """A resonant drive whose sensor cannot tell the direction."""
    u = 0.5 + 2 * steps(rng, n, 5, 5)
    speed = lfilter([0, 0.02, 0.06, 0.015], np.poly([0.8 + 0.45j, 0.8 - 0.45j, 0.85]).real, u)
    y = lfilter([0.6], [1, -0.4], np.abs(speed))
    return u, y + coloured(rng, n, 0.5, 0.04 * y.std())


def winder(rng, n=2500):
    """Five inputs, two outputs, and a periodic disturbance."""
    u = np.column_stack([steps(rng, n, 2, 25) + coloured(rng, n, 0.5, 0.1) for _ in range(5)])
    y = np.column_stack([mixed(rng, u, 0.9) for _ in range(2)]) * (1 + 0.1 * u[:, :2])
    y += np.column_stack([coloured(rng, n, 0.9, 0.25), coloured(rng, n, 0.98, 0.2)])
    return u, y + 0.15 * np.sin(0.31 * np.arange(n))[:, None]


def evaporator(rng, n=3000):
    """Linear, with three inputs, two outputs and large drifts."""
    u = np.sign(np.column_stack([steps(rng, n, 3, 30) for _ in range(3)]))
    y = np.column_stack([mixed(rng, u, 0.95) + coloured(rng, n, p, 0.5) for p in (0.995, 0.95)])
    return u, y + 0.1 * rng.normal(size=y.shape)


def lamp(rng, n=800):
    """Heating by the square of a voltage, with only a handful of steps."""
    u, y, plate, wire = 6 + 3 * steps(rng, n, 30, 120), np.empty(n), 24.0, 25.0
    for k, voltage in enumerate(u):
        y[k] = plate
        plate += 0.03 * (wire - plate - 0.002 * plate**2)
        wire += 0.2 * (voltage**2 - wire)
    return u, y + 0.15 * rng.normal(size=n) + coloured(rng, n, 0.995, 0.4)


def wall(rng, n=1680):
    """Linear heat flow, under two temperatures that nobody chose."""
    day = 0.26 * np.arange(n)
    inside = coloured(rng, n, 0.99, 1) + 0.3 * np.sin(day)
    outside = coloured(rng, n, 0.99, 3) + 2 * np.sin(day + 1)
    lag = [1, -1.6, 0.62]
    y = lfilter([3, -5.2, 2.22], lag, inside) - lfilter([0, 0, 0.01, 0.01], lag, outside)
    return np.column_stack([inside, outside]), y + coloured(rng, n, 0.8, 0.1 * y.std())


def beam(rng, n=1000):
    """A double integrator with friction and a disturbance, recorded under feedback."""
    wanted, pushes = steps(rng, n, 20, 80), coloured(rng, n, 0.9, 0.02)
    u, y, place, speed = np.empty(n), np.empty(n), 0.0, 0.0
    for k in range(n):
        y[k] = place + 0.003 * rng.normal()
        u[k] = np.clip(wanted[k] - y[k] - 25 * speed, -1, 1) + 0.1 * rng.normal()
        speed += 0.003 * (u[k] + pushes[k] - 0.05 * np.tanh(300 * speed))
        place += speed
    return u, y


def motor(rng, n=900):
    """A dead zone and quadratic drag."""
    u, y, speed = steps(rng, n, 3, 25), np.empty(n), 0.0
    for k, torque in enumerate(u - np.clip(u, -0.2, 0.2)):
        y[k] = speed
        speed += 0.15 * (torque - 0.6 * speed * (1 + abs(speed)))
    return u, y + 0.02 * rng.normal(size=n) + coloured(rng, n, 0.98, 0.02)


def damper(rng, n=1800):
    """Dahl friction beside a viscous force."""
    u, y, friction = lfilter([1], np.poly([0.85, 0.85]), rng.normal(size=n)), np.empty(n), 0.0
    u /= u.std()
    for k, speed in enumerate(u):
        for _ in range(5):
            friction += 0.15 * (speed - abs(speed) * friction)
        y[k] = friction + 0.25 * speed
    return u, y + coloured(rng, n, 0.7, 0.06)


PLANTS = dryer, reactor, neutraliser, belt, winder, evaporator, lamp, wall, beam, motor, damper
