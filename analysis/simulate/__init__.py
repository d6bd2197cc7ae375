"""Simulated traditions with a known stemma, for examples, benchmarks and accuracy tests."""

from analysis.simulate.settings import Simulation
from analysis.simulate.stemma import Manuscript
from analysis.simulate.tradition import SimulatedTradition, simulate, simulate_example

__all__ = ["Manuscript", "SimulatedTradition", "Simulation", "simulate", "simulate_example"]
