"""Runs one problem's derivative in JAX on request, jitted and on one core. `enzyme/driver.cpp` has the protocol."""

import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import jax  # it sizes its thread pools when it is imported
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)

# Of the flat parameters and the flat constants.
Function = Callable[[Any, Any], Any]


def gmm(d: int, k: int, n: int, m: int) -> tuple[Function, Function]:
    columns, rows = np.triu_indices(d, 1)
    freedom = d + m + 1
    multigamma = d * (d - 1) * math.log(math.pi) / 4 + sum(math.lgamma((freedom - j) / 2) for j in range(d))

    def objective(parameters: Any, constants: Any) -> Any:
        alpha, mu, q, below = jnp.split(parameters, [k, k + k * d, k + 2 * k * d])
        gamma, x = constants[0], constants[1:].reshape(n, d)
        q = q.reshape(k, d)
        factors = (jnp.exp(q)[:, :, None] * jnp.eye(d)).at[:, rows, columns].set(below.reshape(k, -1))
        # One matrix product for all the components, with each mean taken off afterwards.
        shifts = jnp.einsum("crj,cj->cr", factors, mu.reshape(k, d))
        scaled = (x @ factors.reshape(k * d, d).T).reshape(n, k, d) - shifts
        terms = alpha + q.sum(1) - 0.5 * (scaled * scaled).sum(2)
        likelihood = jax.nn.logsumexp(terms, 1).sum() - n * jax.nn.logsumexp(alpha)
        penalty = 0.5 * gamma**2 * (factors * factors).sum() - m * q.sum()
        wishart = freedom * d * jnp.log(gamma / math.sqrt(2)) - multigamma
        return likelihood - penalty + k * wishart - n * d * math.log(2 * math.pi) / 2

    return objective, jax.grad(objective)


def kmeans(k: int, n: int, d: int) -> tuple[Function, Function]:
    def objective(parameters: Any, constants: Any) -> Any:
        centroids, points = parameters.reshape(k, d), constants.reshape(n, d)
        nearest = ((centroids * centroids).sum(1) - 2 * points @ centroids.T).argmin(1)
        return ((points - centroids[nearest]) ** 2).sum()

    def newton_step(parameters: Any, constants: Any) -> Any:
        gradient, diagonal = jax.jvp(
            lambda at: jax.grad(objective)(at, constants), [parameters], [jnp.ones_like(parameters)]
        )
        return gradient / diagonal

    return objective, newton_step


def lse(_: int) -> tuple[Function, Function]:
    def objective(x: Any, _: Any) -> Any:
        return jax.nn.logsumexp(x)

    return objective, jax.grad(objective)


PROBLEMS: dict[str, Callable[..., tuple[Function, Function]]] = {"gmm": gmm, "kmeans": kmeans, "lse": lse}


def receive(count: int, kind: Any = np.uint64) -> Any:
    return np.frombuffer(sys.stdin.buffer.read(8 * count), kind)


def send(words: Any) -> None:
    sys.stdout.buffer.write(np.asarray(words).tobytes())
    sys.stdout.buffer.flush()


def main() -> None:
    integers, parameters, constants = (receive(int(receive(1)[0]), kind) for kind in (np.uint64, float, float))
    receive(3)
    objective, derivative = map(jax.jit, PROBLEMS[sys.argv[1]](*map(int, integers)))
    inputs = jnp.asarray(parameters), jnp.asarray(constants)
    send(objective(*inputs))
    send(derivative(*inputs))
    send(np.uint64(derivative.lower(*inputs).compile().memory_analysis().temp_size_in_bytes))
    while receive(1).size:
        start = time.perf_counter_ns()
        derivative(*inputs).block_until_ready()
        send(np.uint64(time.perf_counter_ns() - start))


if __name__ == "__main__":
    main()
