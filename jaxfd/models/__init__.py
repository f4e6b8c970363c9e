"""Linen modules: the fast convolutions, the trunks, and the network that joins a trunk to its heads."""
