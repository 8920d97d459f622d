"""How the ATE studies name and draw their estimators."""

from dataclasses import replace

from sim.analysis.effect.looks import METHOD_LOOKS
from sim.report.looks import BLACK, BROWN, Look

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
    "oracle": Look("Oracle", colour=BLACK, dashes="--"),
    "naive": Look("Naive", colour=BROWN, marker="x"),
}
