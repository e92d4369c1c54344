"""What a function needs from whoever launches or calls it."""

from wavec.native import Final, final

# User SGPRs in the order that the hardware loads them, with their sizes in words.
USER_INPUTS: Final = (
    ("private_segment_buffer", 4),
    ("dispatch_ptr", 2),
    ("queue_ptr", 2),
    ("kernarg_segment_ptr", 2),
    ("dispatch_id", 2),
    ("flat_scratch_init", 2),
    ("private_segment_size", 1),
)
# One SGPR each, after the user SGPRs and any preloaded arguments.
SYSTEM_INPUTS: Final = (
    "workgroup_id_x",
    "workgroup_id_y",
    "workgroup_id_z",
    "workgroup_info",
    "private_segment_wavefront_offset",
)
PRELOADED: Final = "preloaded_arguments"  # for `input_register`


@final
class KernelArgument:
    def __init__(self, name: str, offset: int, size: int, kind: str) -> None:
        self.name = name
        self.offset = offset
        self.size = size
        self.kind = kind  # the metadata's .value_kind, such as global_buffer, by_value or hidden_block_count_x
        self.details: dict[str, str | int | bool] = {}  # its other metadata keys, such as address_space


@final
class FloatMode:
    def __init__(self) -> None:
        self.f32_denormals = 3  # as in the MODE register: bit 0 keeps inputs, bit 1 keeps results
        self.f16_f64_denormals = 3
        self.ieee = True
        self.dx10_clamp = True


@final
class Interface:
    def __init__(self) -> None:
        self.convention = "amdgpu_kernel"
        self.system = "amdhsa"  # the triple's third part, which decides where the scratch resource comes from
        self.mode = FloatMode()
        self.arguments: list[KernelArgument] = []
        self.kernarg_size = 0
        self.kernarg_align = 4
        self.preloaded_words = 0
        self.padded_sgprs = 0  # idle user SGPRs are added until there are so many inputs
        self.inputs: list[str] = []  # the enabled names of USER_INPUTS and SYSTEM_INPUTS
        self.workitem_ids = 1  # dimensions
        self.lds_size = 0
        self.max_workgroup_size = 1024
        self.required_workgroup_size: list[int] = []
        self.uniform_workgroup_size = False
        self.min_waves = 1  # per SIMD, from amdgpu-waves-per-eu
        self.max_waves = 0  # 0 for no limit
        self.max_vgprs = 0  # from amdgpu-num-vgpr; 0 for no limit
        self.max_sgprs = 0  # from amdgpu-num-sgpr, which counts VCC and the like
        self.pixel_inputs = 1  # of a pixel shader: the SPI_PS_INPUT_ENA bits
        self.allocated_pixel_inputs = 1  # the SPI_PS_INPUT_ADDR bits
        self.shader_sgprs = 0  # that a shader's arguments take, used or not
        self.shader_vgprs = 0
        # How a shader sets exec before all else.
        self.live_lanes = -1  # the SGPR that takes the starting mask, which is then widened to whole quads
        self.initial_lanes = -1  # a mask
        self.lane_count_input = -1  # the SGPR with the number of lanes to start with, in seven bits
        self.lane_count_shift = 0
        self.table_address_high = -1  # of PAL's global table; -1 if it is that of the code
        self.details: dict[str, str | int | list[int]] = {}  # a kernel's other metadata keys, such as language

    def first_free_sgpr(self) -> int:
        """In a shader: an even one, past its arguments, the wave's scratch offset and the scratch resource."""
        return max(6, (self.shader_sgprs + 2) & -2)

    def input_register(self, name: str) -> int:
        """The first SGPR of an enabled input; for "", the number of user SGPRs."""
        register = 0
        for user, size in USER_INPUTS:
            if user == name:
                return register
            if user in self.inputs:
                register += size
        if name == PRELOADED:
            return register
        register += self.preloaded_words
        if self.padded_sgprs:
            register = max(register, self.padded_sgprs - len([each for each in SYSTEM_INPUTS if each in self.inputs]))
        for system in SYSTEM_INPUTS:
            if name in (system, ""):
                break
            if system in self.inputs:
                register += 1
        return register
