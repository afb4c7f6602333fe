"""Identify a plant, then control it by nonlinear model predictive control in CasADi."""

import casadi
import numpy as np

import lmnet

HORIZON = 15


class Tank:
    """A conical tank with a free outflow, behind an equal-percentage valve. Its level is
    measured."""

    def __init__(self):
        self.level, self.rng = 0.5, np.random.default_rng(0)

    def step(self, valve):
        measured = self.level + self.rng.normal(0, 0.002)
        inflow, outflow = 0.12 * 8 ** (valve - 1), 0.1 * np.sqrt(self.level)
        self.level += (inflow - outflow) / (0.3 + self.level**2)
        return measured


def controller(model):
    """A function from the state, the last input, a bias and the set point to the next inputs."""
    step, problem = lmnet.export.to_casadi(model), casadi.Opti()
    valve = problem.variable(1, HORIZON)
    state = problem.parameter(step.size1_in("state"))
    last, bias, wanted = (problem.parameter() for _ in range(3))
    _, level = step.mapaccum(HORIZON)(state, valve)
    moves = casadi.diff(casadi.horzcat(last, valve))
    problem.minimize(casadi.sumsqr(level + bias - wanted) + 0.02 * casadi.sumsqr(moves))
    problem.subject_to(problem.bounded(0, valve, 1))
    problem.solver("ipopt", {"print_time": False}, {"print_level": 0, "sb": "yes"})
    return problem.to_function("controller", [state, last, bias, wanted], [valve])


def main():
    tank = Tank()
    u = lmnet.aprbs([(0, 1)], 800, hold=(5, 50))[:, 0]
    y = np.array([tank.step(valve) for valve in u])
    model = lmnet.StateSpaceModel(n_states=1, max_models=6).fit(u, y)
    print(model.summary())

    plan, observer = controller(model), model.runner(u[-1], y[-1])
    valve, bias, errors = u[-1], 0.0, []
    for wanted in (0.2, 0.8, 0.4):
        for _ in range(40):
            valve = float(plan(observer.state, valve, bias, wanted)[0])
            level = tank.step(valve)
            bias += 0.3 * (level - observer.step(valve) - bias)  # removes a steady offset
        errors.append(level - wanted)
        print(f"Set point {wanted}: level {level:.3f} with the valve at {valve:.3f}")
    return errors


if __name__ == "__main__":
    main()
