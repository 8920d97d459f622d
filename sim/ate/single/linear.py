"""Batched least squares and logistic regression, on covariates of shape (replications, columns, rows).

An intercept is implied. A column that earlier ones explain gets the coefficient 0, so constant and
collinear columns do no harm. The loops use unsigned indices where they can, which spares numba's check for
negative ones and lets it use vector instructions.
"""

import numpy as np

from sim.arrays import Array, compiled, inlined, kernel, vectorised

_CHUNK = 256  # rows whose columns stay in cache together
_COLLINEAR = 1e-11  # the unexplained share of a column below which it is left out
_NEWTON_STEPS = 200  # at most; only separated classes take more than a few
_SETTLED = 3e-6  # a change in a logit, whose square is negligible
_SHORTEST_STEP = 1e-12  # as a share of Newton's
_LEAST_GAIN = 1e-13  # in the log-likelihood, for another step to be worth taking


@vectorised
def _accumulate(
    covariates: Array, replication: int, weight: Array, response: Array, normal: Array, weighted: Array
) -> None:
    """Fill `normal` with the lower triangle of X'WX and, as its last row, response'X. `weighted` is scratch."""
    _, columns, rows = covariates.shape
    for j in range(columns + 2):
        for k in range(columns + 1):
            normal[j, k] = 0.0
    for start in range(0, rows, _CHUNK):
        size = min(_CHUNK, rows - start)
        first = np.uint64(start)
        total = moment = 0.0
        for row in range(size):
            total += weight[first + np.uint64(row)]
            moment += response[first + np.uint64(row)]
        normal[0, 0] += total
        normal[columns + 1, 0] += moment
        for j in range(columns):
            total = moment = square = 0.0
            for row in range(size):
                at = first + np.uint64(row)
                value = covariates[replication, j, at]
                product = weight[at] * value
                weighted[row] = product
                total += product
                moment += response[at] * value
                square += product * value
            normal[j + 1, 0] += total
            normal[j + 1, j + 1] += square
            normal[columns + 1, j + 1] += moment
            for k in range(j):
                total = 0.0
                for row in range(size):
                    total += weighted[row] * covariates[replication, k, first + np.uint64(row)]
                normal[j + 1, k + 1] += total


@inlined
def _solve(normal: Array, coefficients: Array) -> float:
    """Solve in place by Cholesky, and return response'X (X'WX)⁻¹ X'response.

    `normal` ends as the factor, with reciprocals on its diagonal and 0 there for a column left out.
    """
    size = len(coefficients)
    for j in range(size):
        pivot = normal[j, j]
        for k in range(j):
            pivot -= normal[j, k] ** 2
        normal[j, j] = 1 / np.sqrt(pivot) if pivot > _COLLINEAR * normal[j, j] else 0.0
        for i in range(j + 1, size + 1):
            for k in range(j):
                normal[i, j] -= normal[i, k] * normal[j, k]
            normal[i, j] *= normal[j, j]
    explained = 0.0
    for j in range(size - 1, -1, -1):
        value = normal[size, j]
        explained += value * value
        for i in range(j + 1, size):
            value -= normal[i, j] * coefficients[i]
        coefficients[j] = value * normal[j, j]
    return explained


@inlined
def _linear(covariates: Array, replication: int, coefficients: Array, out: Array) -> None:
    """Fill `out` with one replication's fitted values."""
    intercept = coefficients[0]
    for row in range(len(out)):
        out[row] = intercept
    for j in range(covariates.shape[1]):
        slope = coefficients[j + 1]
        for row in range(len(out)):
            out[row] += slope * covariates[replication, j, row]


@kernel
def normal_equations(covariates: Array, outcome: Array, used: Array) -> Array:
    """The equations of a regression on the rows that are `used`. Those of disjoint rows add up."""
    size, columns, rows = covariates.shape
    normals = np.empty((size, columns + 2, columns + 1))
    weight, response, buffer = np.empty(rows), np.empty(rows), np.empty(_CHUNK)
    for replication in range(size):
        for row in range(rows):
            weight[row] = used[replication, row]
            response[row] = weight[row] * outcome[replication, row]
        _accumulate(covariates, replication, weight, response, normals[replication], buffer)
    return normals


@kernel
def solve(normals: Array) -> tuple[Array, Array]:
    """Coefficients (replications, 1 + columns), and the factors that `leverage` takes."""
    factors = normals.copy()
    coefficients = np.empty((len(normals), normals.shape[2]))
    for replication in range(len(normals)):
        _solve(factors[replication], coefficients[replication])
    return coefficients, factors


@kernel
def predict(covariates: Array, coefficients: Array) -> Array:
    """Fitted values (replications, rows)."""
    fitted = np.empty((len(covariates), covariates.shape[2]))
    for replication in range(len(covariates)):
        _linear(covariates, replication, coefficients[replication], fitted[replication])
    return fitted


@kernel
def leverage(covariates: Array, factors: Array) -> Array:
    """x' (X'X)⁻¹ x for each row x of `covariates`."""
    size, columns, rows = covariates.shape
    leverages = np.empty((size, rows))
    whitened = np.empty((columns + 1, _CHUNK))  # L⁻¹ x, for the Cholesky factor L
    for replication in range(size):
        for start in range(0, rows, _CHUNK):
            length = min(_CHUNK, rows - start)
            first = np.uint64(start)
            for row in range(length):
                whitened[0, row] = factors[replication, 0, 0]
                leverages[replication, first + np.uint64(row)] = factors[replication, 0, 0] ** 2
            for j in range(1, columns + 1):
                for row in range(length):
                    whitened[j, row] = covariates[replication, j - 1, first + np.uint64(row)]
                for k in range(j):
                    factor = factors[replication, j, k]
                    for row in range(length):
                        whitened[j, row] -= factor * whitened[k, row]
                factor = factors[replication, j, j]
                for row in range(length):
                    whitened[j, row] *= factor
                    leverages[replication, first + np.uint64(row)] += whitened[j, row] ** 2
    return leverages


@compiled
def _deviance(labels: Array, logits: Array, change: Array, length: float) -> float:
    """Minus the log-likelihood, at logits + length · change."""
    total = 0.0
    for row in range(len(labels)):
        against = (logits[row] + length * change[row]) * (1 - 2 * labels[row])
        total += max(against, 0.0) + np.log1p(np.exp(-abs(against)))
    return total


@kernel
def logistic(covariates: Array, labels: Array) -> tuple[Array, Array]:
    """Unpenalised maximum likelihood by Newton's method: coefficients and fitted probabilities.

    Where the classes separate, the coefficients diverge but the probabilities still converge.
    """
    size, columns, rows = covariates.shape
    coefficients = np.zeros((size, columns + 1))
    chances = np.empty((size, rows))
    logits = np.empty(rows)
    change = np.empty(rows)  # in the logits, under a full Newton step
    weight = np.empty(rows)
    residual = np.empty(rows)
    normal = np.empty((columns + 2, columns + 1))
    step = np.empty(columns + 1)
    buffer = np.empty(_CHUNK)
    for replication in range(size):
        label = labels[replication]
        chance = chances[replication]
        ones = 0
        for row in range(rows):
            ones += label[row]
        intercept = np.log(ones / (rows - ones))
        coefficients[replication, 0] = intercept
        for row in range(rows):
            logits[row] = intercept
            chance[row] = ones / rows
        for _ in range(_NEWTON_STEPS):
            for row in range(rows):
                weight[row] = chance[row] * (1 - chance[row])
                residual[row] = label[row] - chance[row]
            _accumulate(covariates, replication, weight, residual, normal, buffer)
            decrement = _solve(normal, step)
            if not decrement > 0:
                break
            _linear(covariates, replication, step, change)
            far = moved = 0  # counts of rows
            for row in range(rows):
                far += abs(change[row]) > 1
                moved += abs(change[row]) > _SETTLED
            length = 1.0
            if far:  # a step that moves no logit by more than 1 always improves the likelihood
                now = _deviance(label, logits, change, 0.0)
                while length > _SHORTEST_STEP and _deviance(label, logits, change, length) > now:
                    length /= 2
            for j in range(columns + 1):
                coefficients[replication, j] += length * step[j]
            if not moved:  # the next step would be this one squared, and so is the error of this update
                for row in range(rows):
                    chance[row] += weight[row] * change[row]
                break
            for row in range(rows):
                logits[row] += length * change[row]
                chance[row] = 1 / (1 + np.exp(-logits[row]))
            if decrement < _LEAST_GAIN:
                break
    return coefficients, chances
