"""What may happen between passes: timing, printing and verifying. Its tools are imported only when asked for."""

from time import perf_counter

from wavec.errors import CompileError, InternalError
from wavec.ir.module import Function
from wavec.mir.function import MachineFunction
from wavec.native import Callable, final
from wavec.options import Options


@final
class Observer:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.is_active = options.verify or options.printed is not None or options.seconds is not None
        self.started = 0.0

    def before(self, name: str) -> None:
        self.options.running_pass = name
        if self.is_active:
            self.started = perf_counter()

    def time(self, name: str) -> None:
        seconds = self.options.seconds
        if seconds is not None:
            now = perf_counter()
            seconds[name] = seconds.get(name, 0.0) + now - self.started
            self.started = now

    def after_ir(self, name: str, function: Function) -> None:
        if not self.is_active:
            return
        self.time(name)
        if self.options.printed is not None:
            from wavec.ir.printer import print_function

            self.options.printed.append((name, function.name, print_function(function)))
        if self.options.verify:
            from wavec.ir.verifier import verify_function

            try:
                verify_function(function)
            except CompileError as error:
                raise InternalError(error.message) from error

    def after_machine(self, name: str, function: MachineFunction) -> None:
        if not self.is_active:
            return
        self.time(name)
        if self.options.printed is not None:
            from wavec.mir.printer import print_machine_function

            self.options.printed.append((name, function.name, print_machine_function(function)))
        if self.options.verify:
            from wavec.mir.verifier import verify_machine_function

            verify_machine_function(function)
        if self.options.verify and name in ("hazards", "hints"):
            from wavec.verify.static import check_function

            objections = check_function(function)
            if objections:
                raise InternalError(str(objections[0]))

    def run_machine_pass(self, name: str, run: Callable[[MachineFunction], None], function: MachineFunction) -> None:
        if self.options.verify and name == "allocate":
            from wavec.verify.allocation import check_allocation, record

            claims = record(function)
            run(function)
            check_allocation(function, claims)
        else:
            run(function)
        self.after_machine(name, function)
