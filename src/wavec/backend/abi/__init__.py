"""What functions agree on: registers, frames, and the places of variables."""
