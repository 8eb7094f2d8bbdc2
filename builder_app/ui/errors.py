"""What the user sees when an event handler raises."""

import logging

import reflex as rx
from reflex.event import EventSpec

from builder_app.template.problems import Refusal

logger = logging.getLogger(__name__)


def show_error(exception: Exception) -> EventSpec:
    if isinstance(exception, Refusal):
        return rx.toast.error(str(exception), id="refusal")
    logger.error("An action in the browser failed.", exc_info=exception)
    details = "The details are in the terminal where Wayline is running."
    return rx.toast.error("That did not work.", description=details, id="fault")
