"""The screen that offers a model when a run needs one and none is ready, as on a first run."""

import reflex as rx

from builder_app.models.local.names import LARGER, SMALL
from builder_app.ui.current_user import IS_ADMIN
from builder_app.ui.parts import icon
from builder_app.ui.run.launch_state import ProviderOffer, RunState
from builder_app.ui.run.status_icons import notice
from builder_app.ui.widgets.dialogs import close_button, dialog_footer, dialog_head
from builder_app.ui.widgets.find_local_servers import look_nearby


def model_offer() -> rx.Component:
    is_default = RunState.missing_model == SMALL.name
    may_choose = RunState.takes_another & IS_ADMIN
    return rx.el.div(
        dialog_head(
            "Choose a model for this run", "This workflow needs one, and none is ready yet."
        ),
        _option(
            "laptop",
            rx.cond(is_default, "A small model on this computer", RunState.missing_model),
            rx.cond(
                is_default,
                "SmolLM2 is free and private, but demo quality: it shows how a workflow runs, "
                "and its answers are often wrong. It is downloaded once, from Hugging Face.",
                "It is downloaded once, from Hugging Face, and then runs on this computer.",
            ),
            rx.cond(RunState.refusal, notice("error", RunState.refusal)),
            rx.cond(
                RunState.progress,
                rx.el.div(
                    rx.progress(value=RunState.percent, aria_label="Download"),
                    rx.el.span(RunState.progress, "…", class_name="run-hint"),
                    class_name="run-progress",
                ),
                rx.fragment(
                    rx.button(
                        icon("download", 14),
                        rx.cond(
                            is_default, f"Download ({SMALL.download}) and run", "Download and run"
                        ),
                        on_click=RunState.download,
                    ),
                    rx.cond(is_default & may_choose, _larger()),
                ),
            ),
        ),
        rx.cond(
            may_choose,
            _option(
                "server",
                "A model that you already run",
                "The one that you choose becomes your default model.",
                look_nearby("Run with it", RunState.use_found),
            ),
        ),
        _option(
            "key-round",
            "A stronger model, with your key",
            "OpenAI, Anthropic, Gemini, Azure, Bedrock and others, or a server of your own.",
            rx.foreach(RunState.offers, _offer),
            rx.button(
                rx.el.a("Add a key in Settings", href="/settings"),
                as_child=True,
                variant="surface",
                color_scheme="gray",
                on_click=RunState.dismiss,
            ),
        ),
        dialog_footer(close_button()),
        class_name="run-form",
    )


def _larger() -> rx.Component:
    return rx.el.div(
        rx.button(
            f"Download {LARGER.label} ({LARGER.download}) instead",
            variant="surface",
            on_click=RunState.use_larger,
        ),
        rx.el.p(f"{LARGER.about} It becomes your default model.", class_name="run-hint"),
        class_name="run-offer",
    )


def _option(
    icon_name: str, title: str | rx.Var[str], text: str | rx.Var[str], *actions: rx.Component
) -> rx.Component:
    return rx.el.section(
        icon(icon_name, 18),
        rx.el.div(rx.el.h2(title), rx.el.p(text, class_name="muted"), *actions),
        class_name="run-option",
    )


def _offer(offer: ProviderOffer) -> rx.Component:
    return rx.el.div(
        rx.button(
            f"Run with your {offer.label} key",
            variant="surface",
            on_click=RunState.use_key(offer.provider),
        ),
        rx.el.p(
            f"Found in {offer.variable}. Calls are billed to it, and {offer.model} "
            "becomes your default model.",
            class_name="run-hint",
        ),
        class_name="run-offer",
    )
