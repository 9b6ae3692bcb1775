"""The plugins that ship with tsext, one package and one entry point each."""
