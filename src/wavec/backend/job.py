"""One function on its way from IR to machine IR."""

from __future__ import annotations

from typing import final

from wavec.backend.divergence import Route, find_divergence
from wavec.backend.expand.by_divergence import expand_by_divergence
from wavec.backend.expand.driver import expand
from wavec.backend.legalise.driver import legalise
from wavec.backend.linkage import Linkage
from wavec.backend.normalise import normalise
from wavec.backend.select.flow import select
from wavec.backend.variables import module_data
from wavec.ir.module import Function, Module
from wavec.mir.function import CALLABLE, KERNEL, SHADER, MachineFunction, MachineModule
from wavec.mir.interface import Interface
from wavec.optimise.simplify import combine
from wavec.options import HSA_TRIPLE, Options
from wavec.target import Target, numbers_in


def start_module(module: Module, options: Options) -> MachineModule:
    module.triple = options.triple or module.triple or HSA_TRIPLE
    output = MachineModule(options.chip, "amdgcn-" + module.triple.partition("-")[2])
    stated = module.flags.get("amdhsa_code_object_version", "")
    output.code_object_version = int(stated) // 100 if stated.isdecimal() else options.code_object_version or 6
    return output


def finish_module(module: Module, linkage: Linkage, output: MachineModule) -> None:
    output.functions.sort(key=lambda function: function.position)
    output.data = module_data(module, linkage.referenced)


@final
class Job:
    def __init__(self, module: Module, function: Function, options: Options, linkage: Linkage) -> None:
        self.linkage = linkage
        self.module = module
        self.function = function
        self.target = target = Target(function, options)
        self.route = Route(0)
        kind = KERNEL if function.is_kernel else SHADER if target.is_shader else CALLABLE
        self.output = output = MachineFunction(function.name, kind, options.chip, _interface(function, target))
        output.position, output.linkage, output.visibility = function.position, function.linkage, function.visibility

    def expand(self) -> None:
        expand(self.module, self.function, self.target)

    def normalise(self) -> None:
        normalise(self.function)

    def find_divergence(self) -> None:
        self.route = find_divergence(self.function, self.target)
        if expand_by_divergence(self.module, self.function, self.target):
            normalise(self.function)
            self.route = find_divergence(self.function, self.target)

    def legalise(self) -> None:
        legalise(self.module, self.function, self.output, self.target, self.linkage)

    def combine(self) -> None:
        combine(self.function, self.target)

    def select(self) -> None:
        select(self.function, self.route, self.output, self.target)


def _interface(function: Function, target: Target) -> Interface:
    interface = Interface()
    interface.convention = function.convention
    interface.mode = target.mode
    interface.max_workgroup_size = target.max_workgroup_size
    interface.required_workgroup_size = target.required_size
    interface.uniform_workgroup_size = function.attributes.has("uniform-work-group-size") and (
        function.attributes.get("uniform-work-group-size") != "false"
    )
    waves = [*numbers_in(function, "amdgpu-waves-per-eu"), 0, 0]
    interface.min_waves, interface.max_waves = max(1, waves[0]), waves[1]
    return interface
