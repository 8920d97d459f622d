"""How the ATE studies name and draw their estimators."""

from dataclasses import replace

from sim.analysis.effect.looks import METHOD_LOOKS
from sim.report.looks import BLACK, BROWN, GREEN, OLIVE, RED, Look

BIAS_AXIS = "bias, in standard deviations of its estimate"

# A variant, such as `pessi_wald`, is drawn like its method but dotted.
_VARIANTS = {"wald": "Wald", "pooled": "pooled", "reweighted": "reweighted"}

LOOKS = {
    **METHOD_LOOKS,
    **{
        f"{name}_{suffix}": replace(look, label=f"{look.label} ({variant})", dashes=":")
        for name, look in METHOD_LOOKS.items()
        for suffix, variant in _VARIANTS.items()
    },
    "pretest": Look("Test, then pool", colour=BROWN, marker="x"),
    "soft_threshold": Look("Soft threshold", colour="#332288", marker="<"),
    "power_prior": Look("Normalised power prior", colour="#AA4499", marker="h"),
    "power_prior_fixed": Look("Fixed power prior", colour="#AA4499", marker="d", dashes=":"),
    "commensurate": Look("Commensurate prior", colour="#44AA99", marker=">"),
    "robust_map": Look("Robust MAP prior", colour=OLIVE, marker="p"),
    "sam": Look("SAM prior", colour="#882255", marker="+"),
    "prognostic": Look("Prognostic", colour="#117733", marker="*"),
    "prognostic_pessi": Look("Prognostic with Pessi", colour="#117733", marker="o", dashes=":"),
    "local_pessi": Look("Local Pessi", colour=BLACK, marker="^"),
    "local_pessi_unsplit": Look("Local Pessi (unsplit)", colour=BLACK, marker="v", dashes=":"),
    "edo_exogenous": Look("EDO (exogenous states)", colour=GREEN, marker="s"),
    "pessi_exogenous": Look("Pessi (exogenous states)", colour=RED, marker="o"),
    "oracle": Look("Oracle", colour=BLACK, dashes="--"),
    "naive": Look("Difference in means", colour=BROWN, marker="x"),
}
