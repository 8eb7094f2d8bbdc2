"""What a model's tokens cost. A price that is not known is None, never 0."""

from builder_app.models.endpoints import split_name
from builder_app.models.library import listing
from builder_app.models.local.names import is_local
from builder_app.models.settings import ModelSettings
from builder_app.services import ModelError, Price


def set_price(model: str, settings: ModelSettings) -> Price | None:
    """A price that is ours to say, and so wins over litellm's."""
    if price := settings.prices.get(model):
        return Price(price.input / 1_000_000, price.output / 1_000_000)
    return Price(0, 0) if is_local(model) else None


def listed_price(model: str) -> Price | None:
    try:
        listed = listing(*split_name(model))
        return Price(listed["input_cost_per_token"], listed["output_cost_per_token"])
    except (ModelError, KeyError):
        return None
