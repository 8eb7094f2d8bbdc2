"""The Settings page's markup."""

import reflex as rx

from builder_app.ui.navigation import app_bar
from builder_app.ui.parts import for_admins, icon, icon_button, page, sheet
from builder_app.ui.settings.download import DownloadState
from builder_app.ui.settings.parts import (
    PRESSED_BUTTON,
    heading,
    message,
    notice,
    plain_button,
    save_and_test,
    section,
    text_input,
)
from builder_app.ui.settings.providers import providers
from builder_app.ui.settings.retention import retention
from builder_app.ui.settings.state import (
    DEFAULT,
    DEFAULT_FIELD,
    PRICE_FIELDS,
    PRICES,
    PriceRow,
    SettingsState,
)


def settings() -> rx.Component:
    sections = rx.fragment(
        heading("General"),
        rx.cond(SettingsState.warning, message("warning", SettingsState.warning)),
        _default_model(),
        providers(),
        _local_model(),
        _prices(),
        retention(),
    )
    return page(
        app_bar(),
        sheet(for_admins(rx.cond(SettingsState.is_loaded, sections))),
    )


def _default_model() -> rx.Component:
    model = text_input(
        "model",
        id=DEFAULT_FIELD,
        aria_label="Default model",
        default_value=SettingsState.default_model,
        placeholder="local",
        list="suggested-models",
    )
    suggestions = rx.foreach(SettingsState.suggested_models, lambda name: rx.el.option(value=name))
    overridden = f"WAYLINE_MODEL is set to {SettingsState.overriding_model}, which wins over this."
    return section(
        "Default model",
        "For every node that names no model of its own. Write provider/model, or local.",
        rx.el.form(
            rx.el.div(model, *save_and_test(), class_name="settings-line"),
            rx.el.datalist(suggestions, id="suggested-models"),
            rx.cond(SettingsState.overriding_model, message("warning", overridden)),
            notice(DEFAULT),
            on_submit=lambda form: SettingsState.save_default(form, PRESSED_BUTTON),
            class_name="settings-form",
        ),
    )


def _local_model() -> rx.Component:
    state = DownloadState
    is_usual = state.local_model == "local"
    name = rx.el.div(
        rx.el.p(
            rx.cond(is_usual, "SmolLM2-360M-Instruct", state.local_model),
            class_name="settings-name",
        ),
        rx.el.p(
            rx.cond(
                state.is_downloading,
                state.stage,
                rx.cond(
                    is_usual, "724 MB, from Hugging Face. Demo quality.", "Chosen as the default."
                ),
            ),
            class_name="muted settings-detail",
        ),
        class_name="settings-grow",
    )
    action = rx.cond(
        state.is_local_ready,
        rx.el.span("Downloaded", data_standing="saved", class_name="settings-status"),
        rx.cond(
            state.is_downloading,
            plain_button("Cancel", on_click=state.cancel_download),
            plain_button(icon("download", 14), "Download", on_click=state.download),
        ),
    )
    progress = rx.progress(value=state.percent, size="1", aria_label="Download")
    return section(
        "Local model",
        "Runs on this machine, with no key. For better answers, set the default model to "
        "local/ and a GGUF file.",
        rx.el.div(
            rx.el.div(name, action, class_name="settings-line"),
            rx.cond(state.is_downloading, progress),
            rx.el.div(
                rx.cond(state.download_error, message("bad", state.download_error)), role="status"
            ),
            class_name="settings-form",
        ),
    )


def _prices() -> rx.Component:
    model_id, input_id, output_id = PRICE_FIELDS
    amount = {"input_mode": "decimal", "placeholder": "$0.00"}
    return section(
        "Prices",
        "Dollars for a million tokens. Most hosted models' prices are known already. "
        "Add any that is missing or wrong.",
        rx.el.div(
            *map(rx.el.span, ("Model", "Input", "Output")),
            aria_hidden="true",
            class_name="price price-head",
        ),
        rx.el.ul(rx.foreach(SettingsState.prices, _price)),
        rx.el.form(
            rx.el.div(
                text_input("model", id=model_id, aria_label="Model", placeholder="provider/model"),
                text_input("input", id=input_id, aria_label="Input price", **amount),
                text_input("output", id=output_id, aria_label="Output price", **amount),
                plain_button("Add", type="submit"),
                class_name="price",
            ),
            notice(PRICES),
            on_submit=SettingsState.save_price,
            class_name="settings-form",
        ),
    )


def _price(row: PriceRow) -> rx.Component:
    return rx.el.li(
        rx.el.span(row.model, class_name="settings-name"),
        rx.el.span(row.input),
        rx.el.span(row.output),
        icon_button(
            "x",
            f"Remove the price of {row.model}",
            14,
            on_click=SettingsState.remove_price(row.model),
        ),
        class_name="price price-row",
    )
