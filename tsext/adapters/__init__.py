"""What the adapters of both hosts share. Nothing here imports a host."""
