"""The template of `tsext new --network`: a core, and the torch module beside it."""
