"""The shape of the control-flow graph, and where a wave's lanes part in it."""
