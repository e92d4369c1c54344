"""What the name of an image intrinsic says about its arguments."""

from wavec.ir.values import Value
from wavec.native import Final, final

IMAGE_FAMILY: Final = "amdgcn.image."
# By the value of the `dim` field.
_DIMENSIONS: Final = ["1d", "2d", "3d", "cube", "1darray", "2darray", "2dmsaa", "2darraymsaa"]
_EXPLICIT_DETAIL: Final = ("l", "lz", "d", "cd")


@final
class ImageCall:
    """The arguments are: data, dmask (but for atomics), address, resource, sampler and unorm, tfe and lwe, policy."""

    def __init__(self, call: Value) -> None:
        words = call.text.removeprefix(IMAGE_FAMILY).split(".")
        self.words = [each for each in words if each not in _DIMENSIONS and each != "nortn"]
        self.kind = words[0]
        self.dim = max([_DIMENSIONS.index(each) for each in words if each in _DIMENSIONS], default=-1)
        self.is_ray = self.kind.startswith("bvh")
        self.has_sampler = self.kind in ("sample", "gather4", "getlod")
        self.data_count = 2 if "cmpswap" in words else 1 if self.kind in ("atomic", "store") else 0
        self.address = self.data_count + (0 if self.kind == "atomic" else 1)
        self.resource = len(call.args) - (1 if self.is_ray else 5 if self.has_sampler else 3)

    def scalar_arguments(self) -> list[int]:
        return [self.resource, self.resource + 1] if self.has_sampler else [self.resource]

    def takes_derivatives(self) -> bool:
        """Whether the hardware compares the coordinates of the four lanes of a quad."""
        return self.has_sampler and not any(each in _EXPLICIT_DETAIL for each in self.words)
