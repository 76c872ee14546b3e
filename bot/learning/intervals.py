"""How far a share that was counted on few cases can be trusted."""

import math

Z_95 = 1.96


def wilson(hits: float, total: float, z: float = Z_95) -> tuple[float, float]:
    """The Wilson score interval of `hits` in `total`. With nothing counted, anything is possible."""
    if total <= 0:
        return 0, 1
    centre = hits + z * z / 2
    spread = z * math.sqrt(max(0, hits * (total - hits) / total) + z * z / 4)
    return max(0, (centre - spread) / (total + z * z)), min(1, (centre + spread) / (total + z * z))
