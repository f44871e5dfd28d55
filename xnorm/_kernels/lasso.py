"""The solver of L1 logistic regression, which can start from an earlier solution.

With x[i] a sample, s[i] its sign (+1 or -1) and c[i] its cost, it minimizes

    sum_j |w[j]|  +  sum_i c[i] log(1 + exp(-s[i] x[i].w))

With g the gradient of the second sum, w is optimal when g[j] = -sign(w[j]) for each *active* gene
(one with a nonzero weight), and |g[j]| <= 1 for the others. Three loops, one inside another, get there:

1. `solve` picks a small working set of genes that break these conditions, or nearly do.
2. `_newton` replaces the loss on that set by a quadratic, and searches along the way to its minimum.
3. `_minimize_quadratic` finds that minimum by coordinate descent.

Along a path of nested gene sets or penalties the solution barely moves, so a few steps suffice.

References
----------
Yuan, Ho and Lin (2012). An improved GLMNET for L1-regularized logistic regression. JMLR 13, 1999-2030.
"""

import numpy as np
from scipy.special import expit

from xnorm._kernels.threads import compiled

TOLERANCE = 1e-6  # on the optimality conditions within a working set, in units of the penalty
OVERALL_TOLERANCE = 10 * TOLERANCE  # over all genes; looser, so that rounding cannot reopen a solved set

MAX_WORKING_SETS = 100
NEARLY_ACTIVE = 0.05  # a gene whose |gradient| is this close to 1 may join the working set
FEWEST_NEW_GENES = 20  # that may join at once; a further one may for every two active genes

MAX_NEWTON_STEPS = 50
SMALLEST_STEP = 1e-9  # the line search gives up below this share of a Newton step
LOSS_ROUNDING = 1e-14  # a relative rise of the objective that is only rounding

MAX_PASSES = 2000  # of coordinate descent
PASSES_PER_JUMP = 8
RELATIVE_RIDGE = 1e-10  # on the Hessian's diagonal, so that duplicated genes leave it invertible
ABSOLUTE_RIDGE = 1e-12  # the same for genes that are all zero


def solve(genes: np.ndarray, signs: np.ndarray, costs: np.ndarray, weights: np.ndarray) -> None:
    """Improve the weights of several problems, in place, until they are optimal.

    Parameters
    ----------
    genes : array, genes x samples
    signs, costs : array, problems x samples
        A cost of 0 leaves the sample out of that problem.
    weights : array, problems x genes
    """
    samples = np.flatnonzero(costs.any(axis=0))
    unsolved = np.arange(len(weights))
    for _ in range(MAX_WORKING_SETS):
        gradients = _loss_gradients(genes, signs, costs, weights, unsolved)
        changed = []
        for problem, gradient in zip(unsolved, gradients):
            working_set = _working_set(gradient, weights[problem])
            if len(working_set) == 0:
                continue
            x = genes[working_set][:, samples].astype(float, order="C")
            before = weights[problem, working_set]
            after = _newton(x, signs[problem, samples], costs[problem, samples], before)
            weights[problem, working_set] = after
            if not np.array_equal(before, after):
                changed.append(problem)
        if not changed:
            return
        unsolved = np.array(changed)
    raise ArithmeticError("L1 logistic regression did not converge. Normalize the data, or lower C.")


def _loss_gradients(
    genes: np.ndarray, signs: np.ndarray, costs: np.ndarray, weights: np.ndarray, problems: np.ndarray
) -> np.ndarray:
    """Return the gradient g of each of these problems, in one pass over the genes for them all."""
    active = np.flatnonzero(weights.any(axis=0))
    margins = weights[np.ix_(problems, active)] @ genes[active]
    error_probabilities = expit(-signs[problems] * margins)
    return (-signs[problems] * costs[problems] * error_probabilities) @ genes.T


def _working_set(gradient: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Return the active genes and the best candidates to join them, or no genes if w is optimal."""
    active = np.flatnonzero(w)
    active_violation = abs(gradient[active] + np.sign(w[active])).max(initial=0)
    excess = abs(gradient) - 1
    excess[active] = -np.inf
    if max(excess.max(), active_violation) <= OVERALL_TOLERANCE:
        return np.empty(0, int)

    candidates = np.flatnonzero(excess > -NEARLY_ACTIVE)
    best_first = candidates[np.argsort(-excess[candidates])]
    n_new_genes = FEWEST_NEW_GENES + len(active) // 2
    return np.concatenate([active, best_first[:n_new_genes]])


@compiled
def _newton(x: np.ndarray, signs: np.ndarray, costs: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Return the optimal weights of one problem on the genes x (genes x samples)."""
    w = start.copy()
    margins = w @ x
    objective = _objective(margins, signs, costs, w)
    for _ in range(MAX_NEWTON_STEPS):
        error_probabilities = 1 / (1 + np.exp(signs * margins))
        gradient = x @ (-signs * costs * error_probabilities)
        violation = _violation(gradient, w)
        if violation <= TOLERANCE:
            break

        # Far from the optimum the quadratic is a rough model, so a rough minimum of it will do.
        weighted_x = x * np.sqrt(costs * error_probabilities * (1 - error_probabilities))
        hessian = weighted_x @ weighted_x.T
        inner_tolerance = max(min(violation, 1) ** 2 / 10, TOLERANCE / 2)
        direction = _minimize_quadratic(hessian, gradient, w, inner_tolerance) - w
        margin_change = direction @ x

        # Halve the step until the objective does not rise.
        step = 1.0
        while True:
            trial_w = w + step * direction
            trial_margins = margins + step * margin_change
            trial_objective = _objective(trial_margins, signs, costs, trial_w)
            if trial_objective <= objective * (1 + LOSS_ROUNDING):
                break
            step /= 2
            if step <= SMALLEST_STEP:
                return w
        w = trial_w
        margins = trial_margins
        objective = trial_objective
    return w


@compiled
def _minimize_quadratic(hessian: np.ndarray, gradient: np.ndarray, start: np.ndarray, tolerance: float) -> np.ndarray:
    """Return the w that minimizes |w| + gradient.d + d' hessian d / 2, where d = w - start."""
    w = start.copy()
    slope = gradient.copy()  # of the quadratic at w
    for j in range(len(w)):
        hessian[j, j] = hessian[j, j] * (1 + RELATIVE_RIDGE) + ABSOLUTE_RIDGE

    for n_passes in range(1, MAX_PASSES):
        for j in range(len(w)):
            unpenalized = w[j] - slope[j] / hessian[j, j]
            soft_thresholded = np.sign(unpenalized) * max(abs(unpenalized) - 1 / hessian[j, j], 0.0)
            _set_weight(w, slope, hessian, j, soft_thresholded)
        if _violation(slope, w) <= tolerance:
            break
        if n_passes % PASSES_PER_JUMP == 0:  # correlated genes make coordinate descent crawl
            _jump(w, slope, hessian)
    return w


@compiled
def _jump(w: np.ndarray, slope: np.ndarray, hessian: np.ndarray) -> None:
    """Solve the quadratic exactly for the current signs, dropping each gene whose weight reaches zero on the way."""
    active = np.flatnonzero(w)
    if len(active) == 0:
        return
    inverse = np.linalg.inv(hessian[active][:, active])
    direction = -(inverse @ (slope[active] + np.sign(w[active])))

    for _ in range(len(active)):
        # Go the whole way, or as far as the first weight that would change its sign.
        step = 1.0
        dropped = -1
        for i, gene in enumerate(active):
            if w[gene] * direction[i] < 0 and -w[gene] / direction[i] < step:
                step = -w[gene] / direction[i]
                dropped = i
        for i, gene in enumerate(active):
            if i == dropped:
                _set_weight(w, slope, hessian, int(gene), 0.0)
            elif w[gene] != 0:
                _set_weight(w, slope, hessian, int(gene), w[gene] + step * direction[i])
        if dropped < 0 or inverse[dropped, dropped] <= 0:
            return

        for i in range(len(active)):
            direction[i] *= 1 - step
        _eliminate(inverse, direction, dropped)


@compiled
def _eliminate(inverse: np.ndarray, direction: np.ndarray, dropped: int) -> None:
    """Take one gene out of the inverse Hessian and the Newton direction, in place, without inverting again."""
    column = inverse[dropped].copy()
    pivot = direction[dropped] / column[dropped]
    for i in range(len(direction)):
        direction[i] -= pivot * column[i]
        for j in range(len(direction)):
            inverse[i, j] -= column[i] / column[dropped] * column[j]


@compiled
def _set_weight(w: np.ndarray, slope: np.ndarray, hessian: np.ndarray, gene: int, weight: float) -> None:
    """Change one weight, and keep the quadratic's slope up to date."""
    change = weight - w[gene]
    if change != 0:
        w[gene] = weight
        for j in range(len(w)):
            slope[j] += change * hessian[gene, j]


@compiled
def _violation(gradient: np.ndarray, w: np.ndarray) -> float:
    """Return the most by which any gene breaks its optimality condition."""
    worst = 0.0
    for j in range(len(w)):
        violation = abs(gradient[j]) - 1
        if w[j] != 0:
            violation = abs(gradient[j] + np.sign(w[j]))
        worst = max(worst, violation)
    return worst


@compiled
def _objective(margins: np.ndarray, signs: np.ndarray, costs: np.ndarray, w: np.ndarray) -> float:
    """Return the loss plus the penalty, given each sample's margin x.w."""
    total = 0.0
    for i in range(len(margins)):
        z = -signs[i] * margins[i]
        total += costs[i] * (max(z, 0.0) + np.log1p(np.exp(-abs(z))))  # log(1 + exp(z)), without overflow
    for weight in w:
        total += abs(weight)
    return total
