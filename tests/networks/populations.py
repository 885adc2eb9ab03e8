"""apso, ga and hybrid in plain float64 NumPy, drawing the same random numbers as the core."""

import numpy as np
from scipy.special import expit

from .reference import mse


class Random:
    """SplitMix64."""

    def __init__(self, state):
        self.state = state

    def bits(self):
        self.state = z = (self.state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    def below(self, bound):
        return (self.bits() >> 32) * bound >> 32

    def uniform(self):
        return (self.bits() >> 40) / 2**24


def uniforms(key, size):
    """Two numbers for each weight, from one key."""
    z = np.arange(2 * size, dtype=np.uint32) + np.uint32(key % 2**32)
    z = (z ^ z >> 16) * np.uint32(0x85EBCA6B)
    z = (z ^ z >> 13 ^ np.uint32(key >> 32)) * np.uint32(0xC2B2AE35)
    z = (z ^ z >> 16) * np.uint32(0x85EBCA6B)
    return ((z >> 8 | 1) / 2**24).reshape(size, 2).T


def normals(key, size):
    angle, depth = uniforms(key, size)
    return np.sin(np.pi * (angle - 0.5)) * np.sqrt(-2 * np.log(depth))


class Population:
    """Starts from the core's first random weights, and from there on runs by itself."""

    def __init__(self, settings, state, hidden):
        self.settings, self.hidden, self.random = settings, hidden, Random(state["random"])
        self.points = state["points"].astype(np.float64)
        self.best, self.best_value = self.points[0].copy(), np.inf
        self.size = len(self.best)

    def change(self, X, y):
        self.X, self.y, self.iteration = X, y, 0
        self.respond()

    def step(self):
        self.iterate()
        self.iteration += 1

    def error(self, weights):
        return mse(weights, self.X, self.y, self.hidden)

    def fresh(self):
        draws = np.array([self.random.uniform() for _ in range(self.size)])
        return self.settings.initial_range * (2 * draws - 1)


class Swarm(Population):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.x, self.memory = np.split(self.points, 2)
        self.v, self.scores = np.zeros_like(self.x), np.zeros(len(self.x))

    def restart(self, i):
        self.x[i] = self.memory[i] = self.fresh()
        self.v[i] = 0

    def respond(self):
        self.diversify()
        self.scores = np.array([self.error(weights) for weights in self.memory])
        self.judge()

    def iterate(self):
        self.move()
        self.judge()

    def judge(self):
        errors = np.array([self.error(weights) for weights in self.x])
        improved = errors < self.scores
        self.memory[improved] = self.x[improved]
        self.scores = np.minimum(errors, self.scores)
        self.best, self.best_value = self.memory[self.scores.argmin()].copy(), self.scores.min()


class AdaptivePSO(Swarm):
    """With twelve particles, on a torus of four by three."""

    def diversify(self):
        if np.isinf(self.best_value):
            return
        harm = max(0, 1 - (self.best_value + 0.01) / (self.error(self.best) + 0.01))
        for i in np.flatnonzero(self.scores > self.best_value):
            if self.random.uniform() < 0.15 + 0.5 * harm:
                self.restart(i)
                if i % 2:
                    self.x[i] = self.memory[i] = self.x[i] + self.random.uniform() * self.best

    def move(self):
        gain_range = 1 if hasattr(self, "radius") else 16
        if self.iteration == 0:
            self.success, self.radius = 0.5, 0.3
        else:
            self.success = 0.7 * self.success + 0.3 * (self.x == self.memory).all(axis=1).mean()
            self.radius = np.clip(
                self.radius * (1.2 if self.best_value < self.last else 0.8), 0.02, 1
            )
        self.last = self.best_value
        inertia, cognitive = 0.45 + 0.55 * self.success, 1.2 + 0.6 * self.success
        grid = np.arange(12).reshape(4, 3)
        near = np.array([np.roll(grid, by, axis).ravel() for by in (-1, 0, 1) for axis in (0, 1)]).T
        for i, (x, v) in enumerate(zip(self.x, self.v, strict=True)):
            if i % 6 == 5:
                centre = (0.5 + gain_range * self.random.uniform()) * self.best
                distance = self.radius * np.sqrt(self.size) * self.random.uniform()
                direction = normals(self.random.bits(), self.size)
                x[:] = centre + distance * direction / np.linalg.norm(direction)
                continue
            leader = self.memory[near[i][self.scores[near[i]].argmin()]] if i % 3 else self.best
            r1, r2 = uniforms(self.random.bits(), self.size)
            pull = cognitive * r1 * (self.memory[i] - x) + (3 - cognitive) * r2 * (leader - x)
            v[:] = np.clip(inertia * v + pull, -2, 2)
            x += v


class GeneticAlgorithm(Swarm):
    def diversify(self):
        count = round(self.settings.immigrants * len(self.x))
        for i in np.argsort(self.scores, kind="stable")[::-1][:count]:
            self.restart(i)

    def move(self):
        s = self.settings
        rate = s.mutation_rate * (1 + (s.hypermutation - 1) * 0.7**self.iteration)
        for i, parent in enumerate(self.memory):
            rivals = [self.random.below(len(self.x)) for _ in range(2)]
            mate, key = self.memory[min(rivals, key=self.scores.__getitem__)], self.random.bits()
            blend, chance = uniforms(key, self.size)
            noise = s.mutation_scale * normals(2**64 - 1 - key, self.size)
            self.x[i] = parent + (2 * blend - 0.5) * (mate - parent) + (chance < rate) * noise


class Hybrid(Population):
    RATES = np.array([0.25, 1, 4, 1, 0.25, 1, 0.25, 1, 4, 1])
    INERTIAS = np.array([0, 0, 0, 1, 2, 0, 0.5, 0, 0, 0])
    GAINS = np.array([1, 1, 1, 1, 1, 1.25, 1.1, 1, 0.8, 1.6])
    LIFTS = 0.1 * np.array([0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 1, 1, 1, 1, 1])

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.x, self.former = self.points[:16], self.points[16]
        self.rates, self.lowest, self.stalls = np.zeros((3, 16))

    def respond(self):
        self.linear, self.order = self.y.dtype.kind == "f", list(range(len(self.y)))
        many = not self.linear and self.y.max() > 1
        self.targets = np.eye(self.y.max() + 1)[self.y] if many else self.y[:, None]
        self.usual = self.settings.learning_rate / (16 if self.linear else 1)
        variance = self.targets.var(axis=0).mean()
        self.decay = self.settings.decay * 3e-6 * self.size**2 * variance / len(self.y)
        before, self.best_value = self.best_value, self.error(self.best)
        self.former[:], self.lowest[:] = self.best, np.inf
        if np.isinf(before) or self.best_value > 1.5 * before:
            self.common = self.usual
            for i in range(10, 16):
                self.restart(i)

    def restart(self, i):
        self.x[i] = self.fresh() + (0.5 * self.random.uniform() * self.best if i % 2 else 0)
        self.rates[i] = self.usual * 2 ** (3 * (self.random.uniform() - 0.5))
        self.lowest[i], self.stalls[i] = np.inf, 0

    def iterate(self):
        shrinks = (self.INERTIAS > 0) & (self.iteration == 0)
        gains = np.where(shrinks, 0.5 / (1 + self.INERTIAS), self.GAINS)
        self.x[:10] = gains[:, None] * (
            self.best + np.outer(self.INERTIAS, self.best - self.former)
        )
        self.rates[:10] = self.common * np.where(shrinks, 2, self.RATES)
        for i in np.flatnonzero(self.stalls[10:] >= self.settings.patience):
            self.restart(10 + i)
        order = self.order
        for i in range(len(order)):
            other = i + self.random.below(len(order) - i)
            order[i], order[other] = order[other], order[i]
        for weights, rate, lift in zip(self.x, self.rates, self.LIFTS, strict=True):
            self.epoch(weights, rate, lift)
        self.select(np.array([self.error(weights) for weights in self.x]))

    def epoch(self, weights, first_rate, lift):
        split, count = (self.X.shape[1] + 1) * self.hidden, len(self.order)
        first = weights[:split].reshape(-1, self.hidden)
        second = weights[split:].reshape(self.hidden + 1, -1)
        for start in range(0, count, 64):
            block = self.order[start : start + 64]
            rate = first_rate * (1 - (start + len(block) / 2) / count)
            for rows in (block[i : i + 4] for i in range(0, len(block), 4)):
                x = np.column_stack([self.X[rows], np.ones(len(rows))])
                h = np.column_stack([expit(x @ first), np.ones(len(rows))])
                out = h @ second if self.linear else expit(h @ second)
                slope = 1 if self.linear else out * (1 - out) + lift
                delta = rate * (self.targets[rows] - out) * slope
                first += x.T @ (delta @ second.T * h * (1 - h))[:, :-1]
                second += h.T @ delta
            weights /= 1 + rate * self.decay * second.shape[1] * len(block)

    def select(self, errors):
        gains = errors < 0.99 * self.lowest
        self.lowest[gains], self.stalls = errors[gains], np.where(gains, 0, self.stalls + 1)
        costs = errors + self.decay * (self.x**2).sum(axis=1)
        common = self.common * np.sqrt(self.RATES[costs[:10].argmin()])
        self.common = np.clip(common, self.usual / 16, self.usual * 16)
        winner = costs.argmin()
        if costs[winner] < 0.997 * (self.best_value + self.decay * (self.best**2).sum()):
            self.former[:] = self.best if winner < 10 else self.x[winner]
            self.best, self.best_value = self.x[winner].copy(), errors[winner]
