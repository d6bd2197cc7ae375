"""Presenter of median networks."""

from stemmaweb.figures.networks import draw_median_network
from stemmaweb.runs.presenters.networks import create_network_presenter

PRESENTER = create_network_presenter(draw_median_network, lambda result: len(result.divisions))
