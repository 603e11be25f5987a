"""Weighs Gaussian priors against the data, for a model linearised at its best fit.

With residuals r and Jacobian J at θ, the data say y = Jθ − r, with unit errors. A prior with
diagonal covariance S expects y to have covariance G = I + J S Jᵀ, so

    ln evidence = −(yᵀG⁻¹y + ln det G)/2,    mean = S Jᵀ G⁻¹ y,    covariance = S − S Jᵀ G⁻¹ J S.
"""

from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array

_BLOCK = 128  # priors handled at once, which bounds the memory
_ROUNDING = 1e-14
_FEW_ROWS = 24  # more are first compressed
_UNSEEN = 1e-3  # in σ, a direction of the data that no prior can move further


class Prior(NamedTuple):
    """Independent Gaussians. A parameter of zero width is pinned to its centre."""

    centre: Array
    widths: Array

    def scaled(self, parameters: Array) -> Array:
        """`parameters` in standard deviations from the centre."""
        shift = parameters - self.centre
        return np.divide(shift, self.widths, out=np.zeros_like(shift), where=self.widths > 0)

    def unscaled(self, scaled: Array) -> Array:
        return self.centre + self.widths * scaled


class Evidence:
    """The posterior over priors: each row of `variances`, with its prior ln probability.

    Attributes
    ----------
    weights
        Each prior's posterior probability.
    log_total
        ln evidence of them all together, without the errors' normalisation.
    mean, tension
        The parameters, and yᵀG⁻¹y, averaged with those weights. If the priors suit the data,
        the tension is a χ² with one degree of freedom a datum.
    """

    def __init__(
        self,
        jacobian: Array,
        residuals: Array,
        parameters: Array,
        variances: Array,
        log_weights: Array,
    ) -> None:
        self.variances = variances
        self.whole = self.jacobian, self.target = jacobian, jacobian @ parameters - residuals
        if len(residuals) > _FEW_ROWS:
            directions, sizes, _ = np.linalg.svd(jacobian * variances.max(axis=0) ** 0.5, False)
            seen = directions[:, sizes >= min(_UNSEEN, sizes[0])]
            self.jacobian, self.target = seen.T @ jacobian, self.target @ seen
        blocks = [self._weigh(variances[i : i + _BLOCK]) for i in range(0, len(variances), _BLOCK)]
        tensions, log_determinants, self.means = map(np.concatenate, zip(*blocks, strict=True))
        if len(residuals) > _FEW_ROWS:
            tensions += np.sum((self.whole[1] - seen @ self.target) ** 2)
        joint = log_weights - (tensions + log_determinants) / 2
        self.log_total = float(np.logaddexp.reduce(joint))
        self.weights = np.exp(joint - self.log_total)
        self.mean, self.tension = self.weights @ self.means, float(self.weights @ tensions)

    def _weigh(self, variances: Array) -> tuple[Array, Array, Array]:
        """yᵀG⁻¹y, ln det G and the mean, for each prior."""
        whitening = _whitening(self.jacobian, variances)
        white = whitening @ self.target
        log_determinants = -2 * np.log(np.diagonal(whitening, axis1=1, axis2=2)).sum(axis=1)
        means = variances * (np.einsum("hn,hnm->hm", white, whitening) @ self.jacobian)
        return (white**2).sum(axis=1), log_determinants, means

    def equivalent_prior(self) -> Prior:
        """One Gaussian under which the linear model's best fit is `mean`, for Gauss-Newton."""
        variances = self.weights @ self.variances
        pull = (self.target - self.jacobian @ self.mean) @ self.jacobian
        return Prior(self.mean - variances * pull, np.sqrt(variances))

    def surprises(self) -> Array:
        """How far each datum lies from what the prior and all the others predict, in σ."""
        jacobian, target = self.whole
        (whitening,) = _whitening(jacobian, (self.weights @ self.variances)[None])
        return whitening @ target @ whitening / np.linalg.norm(whitening, axis=0)

    def covariance(self) -> Array:
        """Of the parameters: the spread under each prior, plus that between the priors' means."""
        likely = np.flatnonzero(self.weights > 1e-4 * self.weights.max())
        total = np.zeros((self.mean.size, self.mean.size))
        for chosen in np.array_split(likely, -(-len(likely) // _BLOCK)):
            variances, roots = self.variances[chosen], np.sqrt(self.weights[chosen])[:, None]
            gains = _whitening(self.jacobian, variances) @ self.jacobian
            gains *= (roots * variances)[:, None, :]
            gains, shifts = gains.reshape(-1, len(total)), roots * (self.means[chosen] - self.mean)
            total += np.diag(self.weights[chosen] @ variances) - gains.T @ gains + shifts.T @ shifts
        return total / self.weights[likely].sum()


def _whitening(jacobian: Array, variances: Array) -> Array:
    """L⁻¹ for each prior, where L Lᵀ = G."""
    grams = (jacobian * variances[:, None, :]) @ jacobian.T
    diagonal = np.arange(len(jacobian))
    grams[:, diagonal, diagonal] = 1 + (1 + _ROUNDING) * grams[:, diagonal, diagonal]
    return np.linalg.inv(np.linalg.cholesky(grams))
