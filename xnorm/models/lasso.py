"""L1 logistic regression that starts from an earlier solution.

It minimizes liblinear's objective, |w| + sum of cost * log(1 + exp(-sign * x.w)), by Newton
steps on a small working set of genes. Along a path of nested gene sets or penalties the
solution barely moves, so a few steps suffice.
"""

import numpy as np
from scipy.special import expit, log_expit, softmax

from xnorm._kernels.threads import compiled
from xnorm.matrix import Matrix
from xnorm.models.linear import LinearClassifier, against_the_rest

TOLERANCE = 1e-6  # on the optimality conditions, in units of the penalty


class LassoLogistic(LinearClassifier):
    """Logistic regression with an L1 penalty. With more than two classes, each is set against the rest.

    The intercept is penalized like a gene, as in liblinear.

    Parameters
    ----------
    C : float
        The cost of a training error. A smaller C keeps fewer genes.
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _fit(self, values: np.ndarray, codes: np.ndarray) -> None:
        if not 0 < self.C < np.inf:
            raise ValueError(f"C must be a finite number above 0, not {self.C}.")
        genes = with_intercept(values)
        signs = class_signs(codes)
        weights = np.zeros((len(signs), len(genes)))
        solve(genes, signs, np.full(signs.shape, float(self.C)), weights)
        self.intercept_ = weights[:, 0]
        self.coef_ = weights[:, 1:]

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Return each class's probability."""
        return probabilities(self._match(X) @ self.coef_.T + self.intercept_)


def with_intercept(values: np.ndarray) -> np.ndarray:
    """Turn samples x genes into genes x samples, under a first row of ones."""
    genes = np.ones((values.shape[1] + 1, len(values)))
    genes[1:] = values.T
    return genes


def class_signs(codes: np.ndarray) -> np.ndarray:
    """Return problems x samples: +1 for the class that a problem sets against the rest, and -1 for the rest."""
    return np.array([np.where(codes == target, 1.0, -1.0) for target in against_the_rest(codes)])


def probabilities(log_odds: np.ndarray) -> np.ndarray:
    """Turn samples x problems log odds into one probability per class, summing to 1."""
    if log_odds.shape[1] == 1:
        log_odds = np.hstack([-log_odds, log_odds])
    return softmax(log_expit(log_odds), axis=1)


def solve(genes: np.ndarray, signs: np.ndarray, costs: np.ndarray, weights: np.ndarray) -> None:
    """Improve ``weights`` (problems x genes) in place until they are optimal.

    ``genes`` is genes x samples. ``signs`` (+1 or -1) and ``costs`` are problems x samples;
    a cost of 0 leaves the sample out.
    """
    rows, todo = np.flatnonzero(costs.any(axis=0)), np.arange(len(weights))
    for _ in range(100):
        used = np.flatnonzero(weights.any(axis=0))
        margins = weights[np.ix_(todo, used)] @ genes[used]
        gradients = (-signs[todo] * costs[todo] * expit(-signs[todo] * margins)) @ genes.T
        unfinished = []
        for problem, gradient in zip(todo, gradients):
            w = weights[problem]
            active = np.flatnonzero(w)
            excess = abs(gradient) - 1
            drift = abs(gradient[active] + np.sign(w[active])).max(initial=0)
            excess[active] = -np.inf
            if max(excess.max(), drift) <= 10 * TOLERANCE:
                continue
            near = np.flatnonzero(excess > -0.05)
            working = np.concatenate([active, near[np.argsort(-excess[near])[: 20 + len(active) // 2]]])
            before, x = w[working], genes[working][:, rows].astype(float, order="C")
            w[working] = _newton(x, signs[problem, rows], costs[problem, rows], before.copy())
            if not np.array_equal(before, w[working]):
                unfinished.append(problem)
        if not unfinished:
            return
        todo = np.array(unfinished)
    raise ArithmeticError("L1 logistic regression did not converge. Normalize the data, or lower C.")


@compiled
def _newton(x: np.ndarray, signs: np.ndarray, costs: np.ndarray, w: np.ndarray) -> np.ndarray:
    margin = w @ x
    loss = _loss(margin, signs, costs, w)
    for _ in range(50):
        wrong = 1 / (1 + np.exp(signs * margin))
        gradient = x @ (-signs * costs * wrong)
        violation = _violation(gradient, w)
        if violation <= TOLERANCE:
            break
        scaled = x * np.sqrt(costs * wrong * (1 - wrong))
        goal = _quadratic(scaled @ scaled.T, gradient, w, max(min(violation, 1) ** 2 / 10, TOLERANCE / 2))
        change, step = (goal - w) @ x, 1.0
        while step > 1e-9:
            trial = w + step * (goal - w)
            new_loss = _loss(margin + step * change, signs, costs, trial)
            if new_loss <= loss * (1 + 1e-14):
                break
            step /= 2
        else:
            break
        w, margin, loss = trial, margin + step * change, new_loss
    return w


@compiled
def _quadratic(hessian: np.ndarray, gradient: np.ndarray, start: np.ndarray, tolerance: float) -> np.ndarray:
    """Minimize the quadratic model plus |w| by coordinate descent, with exact jumps on the active genes."""
    w, slope = start.copy(), gradient.copy()
    for j in range(len(w)):
        hessian[j, j] = hessian[j, j] * (1 + 1e-10) + 1e-12
    for sweep in range(1, 2000):
        for j in range(len(w)):
            free = w[j] - slope[j] / hessian[j, j]
            _move(w, slope, hessian, j, np.sign(free) * max(abs(free) - 1 / hessian[j, j], 0.0))
        if _violation(slope, w) <= tolerance:
            break
        if sweep % 8 == 0:  # correlated genes make coordinate descent crawl
            _jump(w, slope, hessian)
    return w


@compiled
def _jump(w: np.ndarray, slope: np.ndarray, hessian: np.ndarray) -> None:
    """Solve exactly for the current signs, dropping each gene whose weight reaches zero on the way."""
    active = np.flatnonzero(w)
    if len(active) == 0:
        return
    inverse = np.linalg.inv(hessian[active][:, active])
    direction = -(inverse @ (slope[active] + np.sign(w[active])))
    for _ in range(len(active)):
        step, first = 1.0, -1
        for i, j in enumerate(active):
            if w[j] * direction[i] < 0 and -w[j] / direction[i] < step:
                step, first = -w[j] / direction[i], i
        for i, j in enumerate(active):
            if w[j] != 0:
                _move(w, slope, hessian, int(j), 0.0 if i == first else w[j] + step * direction[i])
        if first < 0 or inverse[first, first] <= 0:
            return
        column = inverse[first].copy()
        for i in range(len(active)):
            direction[i] *= 1 - step
        pivot = direction[first] / column[first]
        for i in range(len(active)):
            direction[i] -= pivot * column[i]
            for other in range(len(active)):
                inverse[i, other] -= column[i] / column[first] * column[other]


@compiled
def _move(w: np.ndarray, slope: np.ndarray, hessian: np.ndarray, j: int, new: float) -> None:
    change = new - w[j]
    if change != 0:
        w[j] = new
        for i in range(len(w)):
            slope[i] += change * hessian[j, i]


@compiled
def _violation(gradient: np.ndarray, w: np.ndarray) -> float:
    worst = 0.0
    for j in range(len(w)):
        worst = max(worst, abs(gradient[j] + np.sign(w[j])) if w[j] else abs(gradient[j]) - 1)
    return worst


@compiled
def _loss(margin: np.ndarray, signs: np.ndarray, costs: np.ndarray, w: np.ndarray) -> float:
    total = 0.0
    for i in range(len(margin)):
        z = -signs[i] * margin[i]
        total += costs[i] * (max(z, 0.0) + np.log1p(np.exp(-abs(z))))
    for weight in w:
        total += abs(weight)
    return total
